"""How the default verdicts judge exact textbook methods, and their mildly broken twins."""

import re
import sys
from collections import Counter

from measuring import PYTEST, ROOT, cost, project, row

SEEDS = 20


def panel():
    sys.path.append(str(ROOT / "tests"))
    from panel import ALPHAS, PANEL, verdict

    count = len(PANEL) * len(ALPHAS)
    declared = "import panel\nSTUDIES = panel.studies(panel.PANEL, panel.ALPHAS)"
    with project(panel_py=(ROOT / "tests/panel.py").read_text(), study_panel_py=declared) as folder:
        run = cost(*PYTEST, "-m", "study", "-n", "auto", "-rp", cwd=folder, statuses=(0, 1))
    passed = Counter(re.findall(r"^PASSED \S+::(exact|broken)-", run.output, re.M))
    judged = len(re.findall(r"^Verdicts: 1 ", run.output, re.M))
    yield row("Studies that reached a verdict", judged, 2 * count, judged == 2 * count)
    for which, target in (("exact", count), ("broken", 0)):
        found = f"{passed[which]} of {count}"
        yield row(f"As studies, {which} methods that pass", found, target, passed[which] == target)
    for which in ("exact", "broken"):
        passes = sum(
            verdict(name, alpha, which, seed, bootstrap_replicates=1000) == "pass"
            for name in PANEL
            for alpha in ALPHAS
            for seed in range(1, SEEDS + 1)
        )
        yield row(f"On {SEEDS} more seeds, {which} ones", f"{passes:,} of {SEEDS * count:,}")


def default_intervals():
    """The shipped benchmark of the long-memory pack's default intervals, with a gate on each cell."""
    import pandas as pd

    text = (ROOT / "studies/long-memory/benchmark_default-intervals.yaml").read_text()
    text = text.replace("replicates: 200", "replicates: 4000").replace(
        "scope: global", "scope: cell"
    )
    with project(benchmark_yaml=text) as folder:
        cost(*PYTEST, "benchmark.yaml", "-n", "auto", cwd=folder, statuses=(0, 1))
        gates = pd.read_csv(folder / "evidence/default-intervals/tables/gates.csv")
    for name, own in gates.groupby("estimator_name"):
        passed = own["verdict"] == "pass"
        measured = f"{own['value'].min():.3f} to {own['value'].max():.3f}; {passed.sum()} of {len(own)} gates pass"
        yield row(f"Coverage of {name}'s default interval", measured, "0.92 to 0.98", passed.all())
        yield from (row("", f"{each.item}: {each.value:.4f}") for each in own[~passed].itertuples())
