"""What one replicate costs, at default settings, beside SimDesign and a plain loop."""

import sys

from measuring import PYTEST, cost, project, row

STUDY = """
    import numpy as np
    from pytest_studies import Estimate, Scenario, StudyRecord, batched

    def plain(x):
        return Estimate(x.mean(), std_error=x.std(ddof=1) / np.sqrt(len(x)))

    @batched
    def stacked(x):
        return Estimate(x.mean(axis=1), std_error=x.std(axis=1, ddof=1) / np.sqrt(x.shape[1]))

    STUDY = StudyRecord(
        slug="trivial", scenarios={{"normal": Scenario(lambda rng, n: rng.standard_normal(n), 0)}},
        fit={fit}, n=100, replicates={replicates}, seed=1,
    )
"""
SIMDESIGN = """
    suppressMessages(library(SimDesign))
    invisible(runSimulation(
      createDesign(n = 100), as.integer(commandArgs(TRUE)),
      generate = function(condition, fixed_objects) rnorm(condition$n),
      analyse = function(condition, dat, fixed_objects) {
        half <- 1.96 * sd(dat) / sqrt(length(dat))
        c(mean = mean(dat), lower = mean(dat) - half, upper = mean(dat) + half)
      },
      summarise = function(condition, results, fixed_objects) c(bias = bias(results$mean, 0)),
      seed = 1, save = FALSE, verbose = FALSE, progress = FALSE
    ))
"""
STUDENT = """
    import time
    import numpy as np
    from scipy import stats
    from pytest_studies import Scenario, StudyRecord, batched, run

    def draw(rng, n):
        return rng.normal(0, 1, n), rng.normal(0, 1, n)

    fit = batched(lambda groups: stats.ttest_ind(*groups, axis=1))
    study = StudyRecord(slug="t", scenarios={"a": Scenario(draw, "null")}, fit=fit, n=50, replicates=20_000, seed=1)
    began, rng = time.process_time(), np.random.default_rng(1)
    np.mean([stats.ttest_ind(*draw(rng, 50)).pvalue < 0.05 for _ in range(20_000)])
    middle = time.process_time()
    assert run(study).passed
    print(middle - began, time.process_time() - middle)
"""
SMALL, LARGE = 10_000, 110_000


def _seconds(fit, replicates):
    with project(study_trivial_py=STUDY.format(**locals()), peer_R=SIMDESIGN) as folder:
        command = (*PYTEST, "-m", "study") if fit else ("Rscript", "peer.R", replicates)
        return cost(*command, cwd=folder).cpu


def replicate():
    """Through pytest, with the verdict, the evidence and the page. Two sizes cancel start-up."""
    fits = (None, "plain", "stacked")
    rounds = [[[_seconds(fit, n) for n in (SMALL, LARGE)] for fit in fits] for _ in range(3)]
    theirs, *ours = (
        [min(each) for each in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)
    )
    for own, name, limit in zip(ours, ("plain", "batched"), (0.5, 0.25), strict=True):
        each, peers = (1e6 * (large - small) / (LARGE - SMALL) for small, large in (own, theirs))
        found = f"{each / peers:.2f} ({each:.0f} and {peers:.0f} µs)"
        yield row(f"A {name} replicate over SimDesign's", found, limit, each <= limit * peers)
        whole = " and ".join(f"{a / b:.2f}" for a, b in zip(own, theirs, strict=True))
        yield row(f"A whole run of {SMALL:,}, and of {LARGE:,}", whole)


def student():
    with project(both_py=STUDENT) as folder:
        outputs = (cost(sys.executable, "both.py", cwd=folder).output for _ in range(3))
        pairs = [map(float, each.splitlines()[-1].split()) for each in outputs]
    loop, ours = map(min, zip(*pairs, strict=True))
    found = f"{ours / loop:.3f} ({ours:.2f} and {loop:.1f} CPU-s)"
    yield row("`ttest_ind`, batched, over a plain loop of it", found, 0.1, ours <= 0.1 * loop)
