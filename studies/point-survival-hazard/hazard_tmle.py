"""The per-horizon hazard TMLE of Moore and van der Laan (2009), for discrete covariates.

Equal rows are collapsed into counts, so the cost hardly depends on the sample size. Arrays are
indexed by [cause], covariate stratum, arm and visit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

_MOST_STEPS = 100


class NotConverged(Exception):
    """A regression or the targeting loop did not settle."""


@dataclass(frozen=True)
class Counts:
    """`rows[k, s, a, t]` people left at visit t + 1, by censoring (k = 0) or by cause k."""

    rows: np.ndarray
    covariates: np.ndarray

    @classmethod
    def of(cls, data, visits, causes):
        w1, w2, a, time, event = (data[c].to_numpy() for c in ("W1", "W2", "A", "time", "event"))
        levels = w2.max() + 1
        codes, stratum = np.unique(w1 * levels + w2, return_inverse=True)
        shape = (causes + 1, len(codes), 2, visits)
        cells = np.ravel_multi_index((event, stratum, a, time - 1), shape)
        rows = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)
        return cls(rows, np.column_stack(np.divmod(codes, levels)))

    def until(self, horizon):
        """The counts had the study ended at this visit."""
        rows = self.rows[..., :horizon].copy()
        rows[0, ..., -1] += self.rows[..., horizon:].sum(axis=(0, 3))
        return Counts(rows, self.covariates)

    @property
    def events(self):
        return self.rows[1:]

    @property
    def at_risk(self):
        return self.rows.sum(axis=0)[..., ::-1].cumsum(axis=-1)[..., ::-1]

    @property
    def strata(self):
        return self.rows.sum(axis=(0, 2, 3))


def _newton_step(design, successes, trials, linear):
    p = expit(linear)
    information = (design.T * (trials * p * (1 - p))) @ design
    return np.linalg.lstsq(information, design.T @ (successes - trials * p), rcond=None)[0]


def _regress(successes, trials, terms):
    """Fitted probabilities of a logistic regression on counts. `terms=None` is saturated."""
    if terms is None or not successes.any():
        return successes / np.maximum(trials, 1)
    design = np.column_stack([np.broadcast_to(t, trials.shape).ravel() for t in (1.0, *terms)])
    linear = np.full(trials.size, logit(successes.sum() / trials.sum()))
    for _ in range(_MOST_STEPS):
        step = _newton_step(design, successes.ravel(), trials.ravel(), linear)
        linear += design @ step
        if abs(step).max() < 1e-9:
            return expit(linear).reshape(trials.shape)
    raise NotConverged("a logistic regression did not converge")


def fit_hazards(counts, model):
    """Each cause's hazard on visit and treatment, and on the covariates if "main_terms"."""
    terms = [np.arange(counts.rows.shape[-1]), np.arange(2)[:, None]]
    if model == "main_terms":
        terms += list(counts.covariates.T[:, :, None, None])
    return np.array([_regress(events, counts.at_risk, terms) for events in counts.events])


def fit_weights(counts, model):
    """1 / (g(a | W) G(t | a, W)), from "main_terms", "saturated" or "intercept" models."""
    w = counts.covariates.T
    treatment_terms, dropout_terms = {
        "main_terms": (list(w), [np.arange(2), *w[:, :, None]]),
        "saturated": (None, None),
        "intercept": ([], []),
    }[model]
    treated = _regress(counts.at_risk[:, 1, 0], counts.strata, treatment_terms)
    # Those censored at the last visit completed the study.
    dropped = counts.rows[0, ..., :-1].sum(axis=-1)
    dropout = _regress(dropped, dropped + counts.at_risk[..., 1:].sum(axis=-1), dropout_terms)
    staying = (1 - dropout)[..., None] ** np.arange(counts.rows.shape[-1])
    return 1 / np.maximum(np.column_stack([1 - treated, treated])[..., None] * staying, 1e-3)


def _clever(hazards, weights):
    """The risks [j, s, a] at the last visit, and the clever covariates [j, k, s, a, t]."""
    survival = np.cumprod(1 - hazards.sum(axis=0), axis=-1)
    before = np.concatenate([np.ones_like(survival[..., :1]), survival[..., :-1]], axis=-1)
    incidence = np.cumsum(hazards * before, axis=-1)
    later = (incidence[..., -1:] - incidence) / survival
    same_cause = np.eye(len(hazards))[:, :, None, None, None]
    return incidence[..., -1], weights * (same_cause - later[:, None])


@dataclass(frozen=True)
class Fit:
    """For each cause: the two arms' risks and their difference."""

    estimates: np.ndarray
    initial: np.ndarray
    std_errors: np.ndarray


def target(counts, hazards, weights):
    """Fluctuate the hazards, at least once, until every influence function's mean is below 1/n."""
    n, shares = counts.strata.sum(), counts.strata / counts.strata.sum()
    events, at_risk, hazards, initial = counts.events, counts.at_risk, hazards.copy(), None
    for steps in range(_MOST_STEPS):
        risks, clever = _clever(hazards, weights)
        estimates = np.einsum("jsa,s->ja", risks, shares)
        initial = estimates if initial is None else initial
        scores = np.einsum("jksat,ksat->ja", clever, events - at_risk * hazards) / n
        if steps and abs(scores).max() < 1 / n:
            errors = _std_errors(counts, hazards, clever, risks - estimates[:, None])
            return Fit(estimates @ _CONTRASTS, initial @ _CONTRASTS, errors)
        for k, a in np.ndindex(len(hazards), 2):
            design = clever[:, k, :, a].reshape(len(hazards), -1).T
            linear = logit(hazards[k, :, a]).ravel()
            step = _newton_step(design, events[k, :, a].ravel(), at_risk[:, a].ravel(), linear)
            hazards[k, :, a] = expit(linear + design @ step).reshape(-1, hazards.shape[-1])
    raise NotConverged("the targeting loop did not converge")


_CONTRASTS = np.array([[1, 0, -1], [0, 1, 1]])


def _std_errors(counts, hazards, clever, centred_risks):
    """From the influence function of each distinct row [j, k, s, a, t], weighted by its count."""
    expected = np.einsum("jksat,ksat->jsat", clever, hazards).cumsum(axis=-1)
    observed = np.pad(clever, [(0, 0), (1, 0), (0, 0), (0, 0), (0, 0)])
    residual = (observed - expected[:, None])[..., None] * _CONTRASTS[:, None, :]
    influence = residual + (centred_risks @ _CONTRASTS)[:, None, :, None, None, :]
    n = counts.rows.sum()
    return np.sqrt(np.einsum("jksatc,ksat->jc", influence**2, counts.rows)) / n
