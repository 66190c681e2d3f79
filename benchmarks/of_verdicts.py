"""All truth and paired verdicts of a large table, beside SciPy's bootstrap cell by cell."""

import sys
import time

from measuring import cost, row

ESTIMANDS, REPLICATES, DRAWS = 17, 1600, 10_000


def verdicts():
    ours, theirs = (cost(sys.executable, __file__, who) for who in ("ours", "scipy"))
    seconds, peer = float(ours.output), float(theirs.output)
    yield row("Verdicts of 54,400 rows", f"{seconds:.2f} CPU-s", "under 1", seconds < 1)
    yield row(
        "Their memory", f"{ours.mib * 2**20 / 1e6:.0f} MB", "under 300", ours.mib * 2**20 < 300e6
    )
    yield row("`scipy.stats.bootstrap` over ours", f"{peer / seconds:.0f}x ({peer:.1f} CPU-s)")


def _table():
    import numpy as np
    import pandas as pd

    rng, parts = np.random.default_rng(0), []
    for estimand in range(ESTIMANDS):
        shared = rng.standard_normal(REPLICATES)
        for name in ("subject", "reference"):
            columns = {
                "estimate": shared + 0.01 * rng.standard_normal(REPLICATES),
                "std_error": rng.uniform(0.9, 1.1, REPLICATES),
            }
            parts.append(pd.DataFrame(columns).assign(implementation=name, estimand=f"e{estimand}"))
    return pd.concat(parts, ignore_index=True)


def _ours(table):
    from pytest_studies import judge

    began = time.process_time()
    judged = judge(table, truth=0, subject="subject", references=["reference"])
    assert len(judged.performance_tests) + len(judged.equivalence) == 3 * ESTIMANDS
    return time.process_time() - began


def _scipy(table):
    """Only the three bootstrapped legs, and with percentile intervals, so it does less."""
    from scipy import stats

    def ratio(x, s, axis):
        return s.mean(axis) / x.std(axis, ddof=1)

    def rmse(x1, x0, axis):
        return ((x1**2).mean(axis) / (x0**2).mean(axis)) ** 0.5

    def excess(x1, s1, x0, s0, axis):
        return abs(ratio(x1, s1, axis) - 1) - abs(ratio(x0, s0, axis) - 1)

    began = time.process_time()
    for _, pair in table.groupby("estimand"):
        one, zero = (
            part[["estimate", "std_error"]].to_numpy().T
            for _, part in pair.groupby("implementation")
        )
        for data, statistic in (
            (one, ratio),
            (zero, ratio),
            ((one[0], zero[0]), rmse),
            ((*one, *zero), excess),
        ):
            stats.bootstrap(
                tuple(data),
                statistic,
                paired=True,
                n_resamples=DRAWS,
                batch=500,
                method="percentile",
            )
    return time.process_time() - began


if __name__ == "__main__":
    print({"ours": _ours, "scipy": _scipy}[sys.argv[1]](_table()))
