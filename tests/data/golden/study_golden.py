from functools import partial

import numpy as np

from pytest_studies import Cell, Estimate, Margins, PyReference, Scenario, StudyRecord, cells


def draw(rng, n, shift=0.0):
    return rng.exponential(1.0, n) + shift + np.random.normal(0, 0.01, n)


def fit(x, rng, scale=1.0):
    if x[0] > 4:
        raise FloatingPointError("a large first value")
    mean, se = x.mean() + rng.normal(0, 0.001), scale * x.std(ddof=1) / np.sqrt(len(x))
    return {
        "mean": Estimate(mean, se, df=len(x) - 1, extra={"largest": x.max()}),
        "ratio": Estimate(mean, se / mean if x[1] < 4 else np.nan, scale="log"),
    }


def ends_alone(x):
    half = 2 * x.std(ddof=1) / np.sqrt(len(x))
    return dict.fromkeys(("mean", "ratio"), Estimate(x.mean(), ci=x.mean() + np.r_[-half, half]))


ONE = {"scenario": "plain", "estimand": "mean"}
STUDY = StudyRecord(
    slug="golden",
    scenarios={
        "plain": Scenario(draw, {"mean": 1.0, "ratio": 1.0}),
        "shifted": Scenario(partial(draw, shift=1.0), {"mean": 2.0, "ratio": 2.0}, n=25),
    },
    fit=fit,
    references=[PyReference("ends", ends_alone, scenarios=["plain"])],
    cells=[
        *cells.calibration(**ONE),
        Cell("power", "a", replicates=30, **ONE),
        Cell("bootstrap_coverage", "b", fit=ends_alone, n=20, **ONE),
    ],
    n=40,
    replicates=80,
    seed=7,
    failure_bound=0.05,
    margins=Margins(bootstrap_replicates=200),
)
