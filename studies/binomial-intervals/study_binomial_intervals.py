"""Five intervals for a proportion, as compared by Brown, Cai and DasGupta (2001)."""

import numpy as np
from scipy.special import betaincinv, ndtri

from pytest_studies import Estimate, StudyRecord, grid

Z = ndtri(0.975)


def draw(rng, n, p):
    return rng.random(n) < p


def wald(x, n):
    share = x.mean()
    half = Z * np.sqrt(share * (1 - share) / n)
    return Estimate(share, ci=(share - half, share + half))


def wilson(x, n):
    share, size = x.mean(), n + Z**2
    centre = (x.sum() + Z**2 / 2) / size
    half = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) / size
    return Estimate(share, ci=(centre - half, centre + half))


def agresti_coull(x, n):
    size = n + Z**2
    centre = (x.sum() + Z**2 / 2) / size
    half = Z * np.sqrt(centre * (1 - centre) / size)
    return Estimate(x.mean(), ci=(centre - half, centre + half))


def beta_interval(x, n, below, above):
    """Quantiles of two beta laws. With no successes or no failures, that end is the boundary."""
    k = x.sum()
    lower = betaincinv(k + below, n - k + above, 0.025) if k > 0 else 0.0
    upper = betaincinv(k + above, n - k + below, 0.975) if k < n else 1.0
    return Estimate(x.mean(), ci=(lower, upper))


STUDY = StudyRecord(
    slug="binomial-intervals",
    scenarios=grid(draw, truth=lambda p: {"p": p}, n=[20, 40, 100], p=[0.05, 0.2, 0.5]),
    methods={
        "wald": wald,
        "wilson": wilson,
        "agresti_coull": agresti_coull,
        "jeffreys": lambda x, n: beta_interval(x, n, 0.5, 0.5),
        "clopper_pearson": lambda x, n: beta_interval(x, n, 0, 1),
    },
    # Only this one promises to cover at every n and p. The others are what is being measured.
    gate=["clopper_pearson"],
    conservative=True,
    replicates=2000,
    seed=2001,
    document=["../../docs/studies/binomial-intervals.md", "../../docs/studies/index.md"],
    descriptions={"p": "The chance of a success."},
    limitations=[
        "Coverage swings with small changes of n and p, and nine cells do not show those swings.",
        "The study is conservative, so no method is red for covering too often.",
        "Intervals are not cut back to lie between 0 and 1, which changes only their widths.",
    ],
)
