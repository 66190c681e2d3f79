"""Logistic regression with a rare exposure, where a few samples have no finite estimate."""

import numpy as np
import pandas as pd
from scipy.special import expit

from pytest_studies import RReference, Scenario, StudyRecord, from_statsmodels

LOG_ODDS_RATIO = 0.7


class Separation(Exception):
    """The exposure predicts the outcome perfectly, so the likelihood has no maximum."""


def draw(rng, n):
    exposed, age = (rng.random(n) < 0.035).astype(int), rng.standard_normal(n)
    chance = expit(-0.8 + LOG_ODDS_RATIO * exposed + 0.5 * age)
    return pd.DataFrame({"exposed": exposed, "age": age, "y": (rng.random(n) < chance).astype(int)})


def fit(data):
    from statsmodels.discrete.discrete_model import Logit

    # statsmodels only warns here, and returns a huge estimate.
    if len(np.unique(2 * data["exposed"] + data["y"])) < 4:
        raise Separation("a cell of the table of exposure by outcome is empty")
    result = Logit(data["y"], data[["exposed", "age"]].assign(intercept=1.0)).fit(disp=False)
    return from_statsmodels(result, {"log_odds_ratio": "exposed"})


STUDY = StudyRecord(
    slug="logit-separation",
    subject="statsmodels",
    scenarios={"rare_exposure": Scenario(draw, {"log_odds_ratio": LOG_ODDS_RATIO})},
    fit=fit,
    n=400,
    replicates=4000,
    seed=1984,
    references=[RReference("glm", "../../r/glm_logit.R")],
    recorded_errors=[Separation],
    # About 14 people are exposed, so about 0.2% of samples separate.
    failure_bound=0.01,
    document=["../../docs/studies/logit-separation.md", "../../docs/studies/index.md"],
    descriptions={
        "rare_exposure": (
            "About 14 of 400 people are exposed, and about half of those have the outcome."
        ),
        "log_odds_ratio": "The exposure's log odds ratio, given age.",
    },
    limitations=[
        "The published statistics describe the samples that did not separate.",
        "The accounting assumes that a lost estimate lies within the range of the others, though "
        "the maximum-likelihood estimate of a separated sample is infinite. The tipping point says "
        "how far that assumption can be stretched.",
        "Only separation by the exposure is looked for. Intervals are Wald intervals.",
    ],
)
