"""zEpid's augmented inverse-probability-weighted estimator, against a plain one."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from pytest_studies import Estimate, PyReference, Scenario, StudyRecord

INTERCEPT, EFFECT = 2.0, 0.5


def draw(rng, n, slope):
    w = rng.standard_normal(n)
    a = (rng.random(n) < expit(0.4 * w)).astype(int)
    y = (rng.random(n) < expit(INTERCEPT + slope * w + EFFECT * a)).astype(int)
    return pd.DataFrame({"w": w, "a": a, "y": y})


def scenario(slope):
    """The truth is an integral over the normal covariate, by the trapezoid rule on a fine grid."""
    w = np.linspace(-10, 10, 2001)
    risk0, risk1 = (
        np.average(expit(INTERCEPT + slope * w + EFFECT * a), weights=np.exp(-w * w / 2))
        for a in (0, 1)
    )
    truth = {"risk_difference": risk1 - risk0, "risk_ratio": risk1 / risk0}
    return Scenario(partial(draw, slope=slope), truth)


def zepid_aiptw(data):
    # An optional package is imported in the fit, so that the study can be collected without it.
    from zepid.causal.doublyrobust import AIPTW

    model = AIPTW(data, exposure="a", outcome="y")
    model.exposure_model("w", print_results=False)
    model.outcome_model("a + w", print_results=False)
    model.fit()
    return {
        "risk_difference": Estimate(model.risk_difference, std_error=model.risk_difference_se),
        "risk_ratio": Estimate(model.risk_ratio, std_error=model.risk_ratio_se, scale="log"),
    }


def plain_aipw(data):
    from statsmodels.discrete.discrete_model import Logit

    w, a, y = (data[name].to_numpy() for name in "way")
    covariates = np.column_stack([np.ones(len(w)), w])
    treated = Logit(a, covariates).fit(disp=False).predict()
    *others, effect = Logit(y, np.column_stack([covariates, a])).fit(disp=False).params
    predicted = expit((covariates @ others)[:, None] + effect * np.arange(2))
    weights = np.column_stack([(1 - a) / (1 - treated), a / treated])
    scores = predicted + weights * (y[:, None] - predicted)
    risk0, risk1 = scores.mean(axis=0)

    def std_error(gradient):
        return (scores @ gradient).std(ddof=1) / np.sqrt(len(y))

    return {
        "risk_difference": Estimate(risk1 - risk0, std_error([-1, 1])),
        "risk_ratio": Estimate(risk1 / risk0, std_error([-1 / risk0, 1 / risk1]), scale="log"),
    }


OWNED = (
    "the maintainers of pytest-studies",
    "zEpid 0.9.1's influence function for the log risk ratio adds the two arms' centred "
    "predictions, where it should divide each by its arm's risk and subtract them.",
)

STUDY = StudyRecord(
    slug="zepid-aiptw",
    subject="zepid",
    scenarios={"weak_covariate": scenario(0.5), "strong_covariate": scenario(5.0)},
    fit=zepid_aiptw,
    n=500,
    replicates=1200,
    seed=1994,
    references=[PyReference("plain-aipw", plain_aipw)],
    optional_packages=["zepid"],
    publication_policy="reporting",
    red_cells={
        "truth[zepid-strong_covariate-risk_ratio]": OWNED,
        "paired[plain-aipw-strong_covariate-risk_ratio]": OWNED,
    },
    document=["../../docs/studies/zepid-aiptw.md", "../../docs/studies/index.md"],
    descriptions={
        "weak_covariate": "The outcome's logit has intercept 2, and slope 0.5 on the covariate.",
        "strong_covariate": "The outcome's logit has intercept 2, and slope 5 on the covariate.",
        "risk_difference": "The average effect of treatment on the risk.",
        "risk_ratio": "The marginal risk ratio, with inference on the log scale.",
    },
    limitations=[
        "Only zEpid 0.9.1 is studied, with a binary outcome, one covariate and both models right.",
        "There are no weights and no missing outcomes.",
    ],
)
