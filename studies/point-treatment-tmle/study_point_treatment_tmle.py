"""A point-treatment TMLE against its truth, and against R's tmle on the same folds."""

from functools import partial

import numpy as np
import pandas as pd
import point_tmle
from scipy.special import expit

from pytest_studies import RReference, Scenario, StudyRecord

FOLDS = 5


def outcome(a, w1, w2, curvature):
    return expit(-1.0 + 0.7 * a + 0.5 * w1 + 0.6 * w2 + curvature * (a - 0.5) * w2**2)


def draw(rng, n, curvature):
    w1, w2 = rng.integers(0, 2, n), rng.uniform(-2, 2, n)
    a = (rng.random(n) < expit(-0.3 + 0.5 * w1 + 0.4 * w2)).astype(int)
    y = (rng.random(n) < outcome(a, w1, w2, curvature)).astype(int)
    # The folds are part of the sample, so both implementations use the same ones.
    return pd.DataFrame({"W1": w1, "W2": w2, "A": a, "Y": y, "fold": rng.permutation(n) % FOLDS})


def scenario(curvature):
    """The truth is a Gauss-Legendre integral over W2, exact to rounding."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    means = [
        sum(weights @ outcome(a, w1, 2 * nodes, curvature) for w1 in (0, 1)) / 4 for a in (0, 1)
    ]
    return Scenario(partial(draw, curvature=curvature), point_tmle.contrasts(*means))


STUDY = StudyRecord(
    slug="point-treatment-tmle",
    subject="glm-tmle",
    scenarios={"both_right": scenario(0.0), "outcome_wrong": scenario(0.5)},
    fit=point_tmle.fit,
    n=800,
    replicates=1200,
    seed=2006,
    references=[
        RReference(
            "tmle",
            "../../r/tmle_binary.R",
            packages={"tmle": "2.1.1"},
            args={"propensity_bound": point_tmle.PROPENSITY_BOUND},
        )
    ],
    document=["../../docs/studies/point-treatment-tmle.md", "../../docs/studies/index.md"],
    descriptions={
        "both_right": "The outcome and the treatment both follow the fitted main-terms models.",
        "outcome_wrong": "The outcome has a curved interaction that its model lacks.",
        "mean0": "The chance of the outcome had nobody been treated.",
        "mean1": "The chance of the outcome had everybody been treated.",
        "difference": "The risk difference.",
        "risk_ratio": "The marginal risk ratio, with inference on the log scale.",
        "odds_ratio": "The marginal odds ratio, with inference on the log scale.",
    },
    limitations=[
        "The outcome and the treatment are binary, and both models are main-terms GLMs.",
        "R's tmle is given out-of-fold predictions from R's glm, so its own fitting is "
        "not compared.",
        "There are no weights, clusters, missing outcomes or near violations of positivity.",
    ],
)
