"""Simulation-based calibration of four posteriors for a regression on two correlated predictors."""

import numpy as np

from pytest_studies import Draw, Posterior, StudyRecord, grid

DRAWS, SWEEPS = 99, 60


def quantities(slopes, x, y):
    """A slope, and a quantity that depends on the data too (Modrák and others, 2025)."""
    return {"slope": slopes[..., 0], "log_likelihood": -((y - slopes @ x.T) ** 2).sum(axis=-1) / 2}


def draw(rng, n, correlation):
    """The slopes' prior and the errors are standard normal."""
    slopes, x = rng.normal(size=2), rng.normal(size=(n, 2))
    x[:, 1] = correlation * x[:, 0] + np.sqrt(1 - correlation**2) * x[:, 1]
    y = x @ slopes + rng.normal(size=n)
    return Draw({"x": x, "y": y}, truth=quantities(slopes, x, y))


def exact(precision, pull, rng):
    root = np.linalg.cholesky(np.linalg.inv(precision))
    return np.linalg.solve(precision, pull) + rng.normal(size=(DRAWS, 2)) @ root.T


def gibbs(precision, pull, rng):
    """Each draw is the end of a chain of its own, so they are independent."""
    slopes = np.zeros((2, DRAWS))
    for at in [0, 1] * SWEEPS:
        centre = (pull[at] - precision[0, 1] * slopes[1 - at]) / precision[at, at]
        slopes[at] = rng.normal(centre, precision[at, at] ** -0.5)
    return slopes.T


def mean_field(precision, pull, rng):
    """The variational posterior in which the slopes are independent."""
    return rng.normal(np.linalg.solve(precision, pull), np.diag(precision) ** -0.5, (DRAWS, 2))


def prior(precision, pull, rng):
    return rng.normal(size=(DRAWS, 2))


def method(sampler):
    def fit(data, rng):
        x, y = data["x"], data["y"]
        slopes = sampler(np.eye(2) + x.T @ x, x.T @ y, rng)
        return {name: Posterior(each) for name, each in quantities(slopes, x, y).items()}

    return fit


STUDY = StudyRecord(
    slug="posterior-calibration",
    scenarios=grid(draw, n=[20], correlation=[0, 0.9]),
    methods={each.__name__: method(each) for each in (exact, gibbs, mean_field, prior)},
    # The other two are known to be wrong, and show what it takes to see that.
    gate=["exact", "gibbs"],
    replicates=1200,
    seed=2018,
    document=["../../docs/studies/posterior-calibration.md", "../../docs/studies/index.md"],
    descriptions={
        "slope": "The first predictor's slope.",
        "log_likelihood": "The log-likelihood of the sample, less its constant.",
    },
    limitations=[
        "The model is conjugate and its posterior is normal, so no sampler meets a hard shape.",
        "Calibration is an average over the prior, and holds for no given slope.",
    ],
)
