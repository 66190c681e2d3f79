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
