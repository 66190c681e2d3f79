"""Five 90% prediction intervals around a fitted line, three of them conformal."""

import math

import numpy as np
from scipy.special import stdtrit

from pytest_studies import Draw, Interval, Margins, StudyRecord, grid

ALPHA, NEW = 0.1, 50
#: Each has variance 1.
NOISE = {
    "normal": lambda rng, x: rng.normal(size=len(x)),
    "two_point": lambda rng, x: rng.choice([-1, 1], len(x)) * 0.99 + rng.normal(0, 0.141, len(x)),
    "growing": lambda rng, x: rng.normal(0, 3**0.5 * x),
}


def draw(rng, n, noise):
    """The outcomes of the new points are the truth, which no method sees."""
    x = rng.random(n + NEW)
    y = 1 + 2 * x + noise(rng, x)
    return Draw({"x": x[:n], "y": y[:n], "new": x[n:]}, truth={"outcomes": y[n:]})


def line(x, y):
    slope = (x - x.mean()) @ y / ((x - x.mean()) @ (x - x.mean()))
    return lambda at: y.mean() + slope * (at - x.mean())


def order_statistic(scores):
    """A new score is equally likely to fall in each of the len(scores) + 1 gaps."""
    return np.sort(scores, axis=0)[math.ceil((1 - ALPHA) * (len(scores) + 1)) - 1]


def split(data, quantile=order_statistic, spread=np.ones_like):
    """Fit on one half, and take a quantile of the other half's residuals."""
    (x, held_x), (y, held_y) = np.split(data["x"], 2), np.split(data["y"], 2)
    fitted = line(x, y)
    reach = quantile(abs(held_y - fitted(held_x)) / spread(held_x)) * spread(data["new"])
    return Interval(fitted(data["new"]) - reach, fitted(data["new"]) + reach)


def jackknife_plus(data):
    """Barber, Candès, Ramdas and Tibshirani (2021). A line's leave-one-out fits need no refit."""
    x, y, new = data["x"], data["y"], data["new"]
    fitted = line(x, y)
    left_out = (y - fitted(x)) / (1 - leverage(x, x, x))
    predicted = fitted(new) - left_out[:, None] * leverage(x, x[:, None], new)
    reach = abs(left_out)[:, None]
    return Interval(-order_statistic(reach - predicted), order_statistic(predicted + reach))


def leverage(x, first, second):
    return 1 / len(x) + (first - x.mean()) * (second - x.mean()) / (len(x) * x.var())


def normal_theory(data):
    x, y, new = data["x"], data["y"], data["new"]
    fitted = line(x, y)
    variance = ((y - fitted(x)) ** 2).sum() / (len(x) - 2) * (1 + leverage(x, new, new))
    reach = stdtrit(len(x) - 2, 1 - ALPHA / 2) * np.sqrt(variance)
    return Interval(fitted(new) - reach, fitted(new) + reach)


STUDY = StudyRecord(
    slug="conformal-prediction",
    scenarios=grid(draw, n=[20, 200], noise=NOISE),
    methods={
        "split": split,
        "split_scaled": lambda data: split(data, spread=lambda x: 0.1 + x),
        "jackknife_plus": jackknife_plus,
        "plain_quantile": lambda data: split(data, lambda scores: np.quantile(scores, 1 - ALPHA)),
        "normal_theory": normal_theory,
    },
    # Only these promise 90% under every law. The jackknife+ promises 80%.
    gate=["split", "split_scaled"],
    margins=Margins(alpha=ALPHA),
    replicates=800,
    seed=2005,
    document=["../../docs/studies/conformal-prediction.md", "../../docs/studies/index.md"],
    descriptions={"outcomes": "The outcomes of 50 new points."},
    limitations=[
        "Coverage is an average over samples and new points, and holds for no given x.",
        "The line is the true mean, and the points are independent.",
    ],
)
