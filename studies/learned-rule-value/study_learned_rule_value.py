"""The value of a treatment rule that is learned from the sample, and so differs in each one."""

from functools import partial

import numpy as np
from scipy.special import ndtr

from pytest_studies import Amendment, Cell, Draw, Estimate, Scenario, StudyRecord, cells
from pytest_studies.rules import Bias, Clause, Rule, above, within

#: The intercept, then the slopes on six standard normal covariates.
BASELINE = np.array([1.0, 0.5, 0.0, 0.3, 0.0, 0.0, 0.0])
BENEFIT = np.array([0.1, 0.3, -0.2, 0.0, 0.0, 0.0, 0.0])


def draw(rng, n):
    """A trial that treats each person with probability one half."""
    x = np.column_stack([np.ones(n), rng.standard_normal((n, len(BASELINE) - 1))])
    a = rng.integers(0, 2, n)
    sample = {"x": x, "a": a, "y": x @ BASELINE + a * (x @ BENEFIT) + rng.standard_normal(n)}
    untreated, treated = learn(**sample)
    return Draw(sample, truth={"value": true_value(treated - untreated)})


def learn(x, a, y):
    """Each arm's regression, on the first half. The rule treats where the second predicts more."""
    learning = np.arange(len(y)) < len(y) // 2
    return (
        np.linalg.lstsq(x[rows], y[rows], rcond=None)[0]
        for rows in (learning & (a == 0), learning & (a == 1))
    )


def true_value(rule):
    """The mean outcome when those with x @ rule > 0 are treated, from the normal's partial mean."""
    spread = np.linalg.norm(rule[1:])
    z = rule[0] / spread
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return BASELINE[0] + BENEFIT[0] * ndtr(z) + BENEFIT[1:] @ rule[1:] / spread * density


def fit(sample, split=True):
    """Learn the rule on one half, and estimate its value on the other by augmented weighting."""
    x, a, y = sample["x"], sample["a"], sample["y"]
    learning = np.arange(len(y)) < len(y) // 2
    untreated, treated = learn(x, a, y)
    advised = x @ (treated - untreated) > 0
    predicted = np.where(advised, x @ treated, x @ untreated)
    scores = (predicted + 2 * (a == advised) * (y - predicted))[~learning if split else learning]
    std_error = scores.std(ddof=1) / np.sqrt(len(scores))
    return {"value": Estimate(scores.mean(), std_error=std_error)}


STUDY = StudyRecord(
    slug="learned-rule-value",
    subject="split-sample",
    scenarios={"trial": Scenario(draw)},
    fit=fit,
    n=400,
    replicates=2000,
    seed=2016,
    amendments=[
        Amendment("The law gives each sample's truth, where the fit gave it. No row changes.")
    ],
    cells=[
        *cells.calibration(replicates=4000),
        *cells.root_n_rate(sizes=(200, 800, 3200)),
        Cell("sample_splitting", "held_out"),
        Cell("sample_splitting", "reused", role="control", fit=partial(fit, split=False)),
    ],
    rules={
        "sample_splitting": Rule(
            [
                Clause("unbiased", Bias(), within(-0.25, 0.25)),
                Clause("optimistic", Bias(), above(0.25), role="control"),
            ],
            group="family",
        )
    },
    document=["../../docs/studies/learned-rule-value.md", "../../docs/studies/index.md"],
    descriptions={
        "trial": "A randomized trial in which two of six covariates modify the effect.",
        "value": "The mean outcome under the rule that this sample's first half learned.",
        "interval_calibration": "Standard errors are right to 7%.",
        "correctly_specified": "The estimator as it is.",
        "root_n_and_efficiency": "Inference is valid at each of three sample sizes.",
        **{f"n_{n}": f"The estimator at n = {n}." for n in (200, 800, 3200)},
        "sample_splitting": "It is the split that removes the optimism.",
        "held_out": "The rule is valued on the other half.",
        "reused": "The rule is valued on the half that learned it, which must flatter it.",
    },
    limitations=[
        "The target is the learned rule's value, which is below that of the best rule.",
        "The propensity is known, the learner is linear, and the sample is split once.",
    ],
    comparator_survey={
        "any": "None was sought: it would have to learn this very rule from the same half."
    },
)
