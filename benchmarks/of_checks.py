"""What the checks of every pull request cost."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import PYTEST, ROOT, cost, project, row
from playwright.sync_api import sync_playwright

from pytest_studies import judge

#: The commit of version 0.1.0.
RELEASE = "3092545"
SMALL = """
    from pytest_studies import Estimate, Scenario, StudyRecord

    STUDY = StudyRecord(
        slug="mean-{index}", scenarios={{"a": Scenario(lambda rng, n: rng.standard_normal(n), {{"mean": 0}})}},
        fit=lambda x: {{"mean": Estimate(x.mean(), std_error=0.1)}}, n=100, replicates=2000, seed={index},
    )
"""
CASES = """
    import sys
    import time
    from pathlib import Path
    from pytest_studies.study import model
    from pytest_studies.study.differential.cases import Specimen
    from pytest_studies.study.published import Published

    specimens = [Specimen.of(Published.open(s)) for s in model.under(Path(sys.argv[1])) if s.cells]
    began, count = time.process_time(), 0
    for specimen in specimens:
        for family in specimen.plan.rules:
            for case in specimen.standard_cases(family):
                specimen.require_agreement(family, case)
                count += 1
    print(count, time.process_time() - began)
"""


def start():
    with project(test_nothing_py="def test_sum(): assert 1 + 1 == 2") as folder:
        pairs = [
            [cost(*PYTEST, *flags, cwd=folder).wall for flags in ((), ("-p", "no:studies"))]
            for _ in range(30)
        ]
    loaded, bare = map(min, zip(*pairs, strict=True))
    added = loaded / bare - 1
    yield row(
        "Added to a pytest run with no studies",
        f"{added:.1%} of {bare:.2f} s",
        "under 10%",
        added < 0.1,
    )


def starter():
    """Each version runs its own starter, in the same environment."""

    def seconds(source):
        with project() as folder:
            python = "env", f"PYTHONPATH={source}", sys.executable
            cost(*python, "-c", "from pytest_studies.cli import main; main()", "init", folder)
            return cost(*python, *PYTEST[1:], "-m", "study", cwd=folder).wall

    with project() as old:
        cost("git", "archive", "--output", old / "source.tar", RELEASE, "src")
        shutil.unpack_archive(old / "source.tar", old)
        cost(sys.executable, "-m", "compileall", "-q", old)
        pairs = [[seconds(each / "src") for each in (ROOT, old)] for _ in range(7)]
    now, then = map(min, zip(*pairs, strict=True))
    found = f"{now / then:.2f} ({now:.1f} and {then:.1f} s)"
    yield row("The starter study to its page, over version 0.1.0's", found, 0.5, now <= then / 2)


def fast_tier():
    studies = sorted(ROOT.glob("studies/*/study_*.py"))
    parts = {f"the {len(studies)} studies": studies, "those and the YAML kinds": ["studies"]}
    jobs = {
        (f"{name}, {state}", limit): (*PYTEST, "-m", "fast", *flags, *paths)
        for name, paths in parts.items()
        for state, flags, limit in (("no cache", ["--study-fresh"], 5), ("a second run", [], 2))
    }
    commands = (sys.executable, "-c", "import pytest, statsmodels.api"), *jobs.values()
    rounds = [[cost(*command).cpu for command in commands] for _ in range(5)]
    floor, *ours = map(min, zip(*rounds, strict=True))
    for (name, limit), cpu in zip(jobs, ours, strict=True):
        yield row(
            f"The fast tier of {name}, over importing pytest and statsmodels",
            f"{cpu / floor:.1f} ({cpu:.1f} and {floor:.1f} CPU-s)",
            limit,
            cpu <= limit * floor,
        )
    with project(**{f"study_{i:02}_py": SMALL.format(index=i) for i in range(50)}) as folder:
        cost(*PYTEST, "-m", "study", "-n", "auto", cwd=folder)
        files = sorted(folder.glob("study_*.py"))
        few, half, all_ = (
            cost(*PYTEST, "-m", "fast", *files[:n], cwd=folder).wall for n in (2, 26, 50)
        )
    ratio = (all_ - half) / (half - few)
    measured = f"{ratio:.2f} ({all_:.1f} s for 50)"
    yield row("Fast tier: studies 27 to 50 over 3 to 26", measured, "about 1", ratio < 1.25)


def differential():
    with project(cases_py=CASES) as folder:
        count, seconds = map(
            float, cost(sys.executable, folder / "cases.py", ROOT / "studies").output.split()
        )
    each = seconds / count
    yield row(
        "A differential case", f"{each:.4f} CPU-s ({count:.0f} cases)", "at most 0.03", each <= 0.03
    )
    wall = cost(*PYTEST, "-m", "differential", "-n", 2, "studies").wall
    yield row(
        "The differential of all studies, on two cores", f"{wall:.0f} s", "under 60", wall < 60
    )


def large_page():
    """Four methods in 500 scenarios, of which about a third are red."""
    levels = {"n": range(10, 110, 5), "skew": range(25), "method": list("abcd"), "rep": range(400)}
    rows = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    spread = 1 + (rows["method"] == "a") * rows["skew"] / rows["n"]
    rows = rows.assign(b=np.random.default_rng(0).normal(0, spread), se=1.0)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        path.write_text(judge(rows, truth=0, by=["n", "skew"]).html())
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(path.as_uri())
        page.screenshot()
        seconds, size = time.perf_counter() - began, path.stat().st_size / 1e6
    found, met = f"{size:.1f} MB, {seconds:.1f} s", size < 5 and seconds < 2
    yield row("A page of 2,000 cells: its size, and opening it", found, "under 5, and 2", met)
