"""Cross-checks beside crossverify, and benchmarks beside lrdbench."""

import shutil
import sys
import timeit

from measuring import PYTEST, ROOT, cost, project, row

PEERS = ROOT / ".environment" / "peers"
MANIFESTS = ROOT / "tests" / "data" / "benchmarks"
# crossverify takes no model or table, so both sides give the coefficients one by one.
AS_NUMBERS = [
    ("vote.py", '"fit": fit', '**dict(zip("abcdefghij", [*fit.params, *fit.bse]))'),
    ("vote.R", "cv_emit(list(", "cv_emit(c("),
    (
        "vote.R",
        "fit = fit,\n  voters = voters",
        "setNames(coef(summary(fit))[1:10], letters[1:10])",
    ),
    ("crosscheck_election-vote.yaml", "fit.estimate[selfLR]", "b"),
]


def _peer(name):
    """The peer's command, in an environment that shares our NumPy, pandas and R."""
    if not (PEERS / "bin" / name).exists():
        cost(sys.executable, "-m", "venv", "--system-site-packages", PEERS)
        cost(PEERS / "bin" / "pip", "install", "crossverify==0.1.1", "lrdbench==2.0.0")
    return PEERS / "bin" / name


def crosschecks():
    peer, projects = _peer("crossverify"), []
    with project() as folder:
        for index in range(10):
            copy = folder / f"vote{index}"
            shutil.copytree(
                ROOT / "studies" / "election-vote",
                copy,
                ignore=shutil.ignore_patterns(".*", "evidence"),
            )
            for name, old, new in AS_NUMBERS:
                (copy / name).write_text((copy / name).read_text().replace(old, new))
            lines = next(copy.glob("*.yaml")).read_text().splitlines(keepends=True)
            # The one key that crossverify lacks is left out on both sides.
            (copy / "project.yaml").write_text(
                "".join(x for x in lines if "group_checks" not in x and "sum_to_n" not in x)
            )
            projects.append(copy / "project.yaml")
        pairs = [
            (
                cost(peer, "--project", each, "--out", "out", cwd=folder).wall,
                cost(*PYTEST, each, cwd=folder).wall,
            )
            for each in projects
        ]
        ten = cost(*PYTEST, *projects, cwd=folder, repeats=3).wall
    walls, singly = zip(*pairs, strict=True)
    for what, ours, peers, limit in (
        ("One cross-check", min(singly), min(walls), 1),
        ("Ten", ten, sum(walls), 0.5),
    ):
        measured = f"{ours / peers:.2f} ({ours:.1f} and {peers:.1f} s)"
        yield row(f"{what} over crossverify", measured, limit, ours <= limit * peers)


def long_memory():
    import numpy as np

    from pytest_studies.lrd import generators

    for name, seconds, factor in (("baseline_bootstrap", 5, 25), ("baseline", 2.5, 10)):
        with project() as folder:
            manifest = shutil.copy(MANIFESTS / f"{name}.yaml", folder)
            ours = cost(*PYTEST, manifest, "--study-fresh", cwd=folder, repeats=3)
            ratio = cost(_peer("lrdbench"), "run", manifest, cwd=folder).cpu / ours.cpu
        yield row(
            f"`{name}.yaml`",
            f"{ours.cpu:.1f} CPU-s, {ours.mib:.0f} MiB",
            f"under {seconds}, and 500",
            ours.cpu < seconds and ours.mib < 500,
        )
        yield row(
            "lrdbench's CPU time over that",
            f"{ratio:.1f}",
            f"at least {factor}",
            ratio >= factor,
        )
    rng = np.random.default_rng(0)
    first = 1000 * timeit.timeit(lambda: generators.fgn(rng, 8192, 0.7), number=1)
    yield row("A first fGn series of 8192 points", f"{first:.1f} ms", "under 50", first < 50)
