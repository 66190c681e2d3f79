"""A TMLE of a binary outcome, on cross-fitted statsmodels GLMs."""

import numpy as np
from scipy.special import expit, logit

from pytest_studies import Estimate

#: The bounds of R's tmle on the outcome predictions, and the one given to it for the propensity.
OUTCOME_BOUND, PROPENSITY_BOUND = 0.0005, 0.01


def _logistic(response, design, offset=None):
    # Imported here, so that collecting the study stays quick.
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    return GLM(response, design, families.Binomial(), offset=offset).fit().params


def _nuisances(a, y, covariates, folds):
    """Out-of-fold predictions: the outcome under each arm, and the chance of each arm."""
    outcome, treated = np.empty((len(y), 2)), np.empty(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        *others, effect = _logistic(y[~held], np.column_stack([covariates, a])[~held])
        outcome[held] = expit((covariates[held] @ others)[:, None] + effect * np.arange(2))
        treated[held] = expit(covariates[held] @ _logistic(a[~held], covariates[~held]))
    chances = np.maximum(np.column_stack([1 - treated, treated]), PROPENSITY_BOUND)
    return np.clip(outcome, OUTCOME_BOUND, 1 - OUTCOME_BOUND), chances


def _estimands(mean0, mean1):
    """Each estimand's value, its inference scale, and its gradient on that scale."""
    odds0, odds1 = mean0 / (1 - mean0), mean1 / (1 - mean1)
    return {
        "mean0": (mean0, "identity", [1, 0]),
        "mean1": (mean1, "identity", [0, 1]),
        "difference": (mean1 - mean0, "identity", [-1, 1]),
        "risk_ratio": (mean1 / mean0, "log", [-1 / mean0, 1 / mean1]),
        "odds_ratio": (odds1 / odds0, "log", [-odds0 / mean0**2, odds1 / mean1**2]),
    }


def contrasts(mean0, mean1):
    return {name: value for name, (value, _, _) in _estimands(mean0, mean1).items()}


def fit(data):
    a, y, folds = (data[name].to_numpy() for name in ("A", "Y", "fold"))
    covariates = np.column_stack([np.ones(len(y)), data["W1"], data["W2"]])
    initial, chances = _nuisances(a, y, covariates, folds)
    received = np.column_stack([1 - a, a])
    clever = received / chances
    epsilon = _logistic(y, clever, offset=logit((initial * received).sum(axis=1)))
    targeted = expit(logit(initial) + epsilon / chances)
    means = targeted.mean(axis=0)
    influence = clever * (y[:, None] - targeted) + targeted - means
    untargeted = contrasts(*initial.mean(axis=0))
    return {
        name: Estimate(
            value,
            std_error=(influence @ gradient).std(ddof=1) / np.sqrt(len(y)),
            scale=scale,
            initial=untargeted[name],
        )
        for name, (value, scale, gradient) in _estimands(*means).items()
    }
