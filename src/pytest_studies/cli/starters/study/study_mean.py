"""Is the sample mean unbiased, and does its usual interval cover, when the data are skewed?"""

import numpy as np

from pytest_studies import Estimate, Scenario, StudyRecord


def draw(rng, n):
    """One sample. All its randomness comes from `rng`."""
    return rng.exponential(2.0, n)


def fit(x):
    """The estimator under test: one Estimate for each estimand."""
    return {"mean": Estimate(x.mean(), std_error=x.std(ddof=1) / np.sqrt(len(x)))}


STUDY = StudyRecord(
    slug="sample-mean",
    scenarios={"skewed": Scenario(draw, truth={"mean": 2.0})},
    fit=fit,
    n=500,
    replicates="auto",  # It stops when the verdict is known.
    seed=1,
)
