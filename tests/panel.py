"""Exact textbook methods, each with a mildly broken twin.

A method takes samples along the last axis, so that it serves one replicate or a whole table. It
returns the fields of an `Estimate`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special, stats

ALPHAS = (0.1, 0.05, 0.01)
REPLICATES = 4000


@dataclass(frozen=True)
class Method:
    #: Takes a generator and a shape, which ends in the sample size.
    draw: Callable
    n: int
    #: None where each answer gives its own.
    truth: float | None
    exact: Callable
    broken: Callable
    #: For a discrete method whose textbook claim is "at least the nominal coverage".
    conservative: bool = False


def normal(rng, shape):
    return rng.normal(1, 2, shape)


def tails(alpha):
    return alpha / 2, 1 - alpha / 2


def scaled(method, factor):
    """The method with its interval and its SE too short, or too long, by a factor."""

    def broken(x, alpha):
        answer = method(x, alpha)
        value = answer["value"]
        if "ci" in answer and answer.get("scale") == "log":
            answer["ci"] = [value * (end / value) ** factor for end in answer["ci"]]
        elif "ci" in answer:
            answer["ci"] = [value + factor * (end - value) for end in answer["ci"]]
        return answer | {k: factor * answer[k] for k in answer.keys() & {"std_error"}}

    return broken


def z_known_sd(x, alpha, shift=0.0):
    se = np.full(x.shape[:-1], 2 / np.sqrt(x.shape[-1]))
    return {"value": x.mean(-1) + shift * se, "std_error": se}


def student(x, alpha, ddof=1):
    n = x.shape[-1]
    return {"value": x.mean(-1), "std_error": x.std(-1, ddof=ddof) / np.sqrt(n), "df": n - 1}


def student_interval(x, alpha, df=None):
    own = student(x, alpha)
    half = special.stdtrit(df or own["df"], 1 - alpha / 2) * own["std_error"]
    return {"value": own["value"], "ci": [own["value"] - half, own["value"] + half]}


def pooled(x, alpha, divisor=5):
    first, second = x[..., :3], x[..., 3:]
    variance = (3 * first.var(-1) + 4 * second.var(-1)) / divisor
    se = np.sqrt(variance * (1 / 3 + 1 / 4))
    return {"value": first.mean(-1) - second.mean(-1), "std_error": se, "df": 5}


def draw_pairs(rng, shape):
    half = (*shape[:-1], shape[-1] // 2)
    return np.tile(0.75 * rng.standard_normal(half), 2) + rng.standard_normal(shape)


def paired(x, alpha, as_pairs=True):
    first, second = np.split(x, 2, axis=-1)
    unpaired = np.sqrt((first.var(-1, ddof=1) + second.var(-1, ddof=1)) / first.shape[-1])
    return student(first - second, alpha) | ({} if as_pairs else {"std_error": unpaired})


def slope(x, alpha, lost=2):
    n = x.shape[-1]
    t = np.arange(n) - (n - 1) / 2
    y = x + 0.5 * t
    value = y @ t / (t @ t)
    residual = n * y.var(-1) - value**2 * (t @ t)
    return {"value": value, "std_error": np.sqrt(residual / (n - lost) / (t @ t)), "df": n - 2}


def prediction(x, alpha, df=5):
    past = x[..., 1:]
    se = past.std(-1, ddof=1) * np.sqrt(1 + 1 / past.shape[-1])
    return {"value": past.mean(-1), "std_error": se, "df": df, "truth": x[..., 0]}


def gamma_pivot(value, shape, alpha):
    """For an unbiased estimate that is its truth times a gamma variable of mean 1."""
    ends = [value * shape / special.gammaincinv(shape, q) for q in tails(alpha)[::-1]]
    return {"value": value, "ci": ends}


def wald(value, se, alpha):
    return {"value": value, "ci": [value + special.ndtri(q) * se for q in tails(alpha)]}


def variance(x, alpha):
    return gamma_pivot(x.var(-1, ddof=1), (x.shape[-1] - 1) / 2, alpha)


def wald_variance(x, alpha):
    return wald(x.var(-1, ddof=1), x.var(-1, ddof=1) * np.sqrt(2 / (x.shape[-1] - 1)), alpha)


def standard_deviation(x, alpha):
    own = variance(x, alpha)
    return {"value": np.sqrt(own["value"]), "ci": list(np.sqrt(own["ci"])), "scale": "log"}


def variance_ratio(x, alpha):
    first, second = np.split(x, 2, axis=-1)
    ratio, df = 4 * first.var(-1) / second.var(-1), first.shape[-1] - 1
    ends = [ratio * special.fdtri(df, df, q) for q in tails(alpha)]
    return {"value": ratio, "ci": ends, "scale": "log"}


def gamma_mean(x, alpha, shape=1.0):
    return gamma_pivot(x.mean(-1), shape * x.shape[-1], alpha)


def wald_exponential(x, alpha):
    return wald(x.mean(-1), x.mean(-1) / np.sqrt(x.shape[-1]), alpha)


def exponential_rate(x, alpha, lost=1):
    n, total = x.shape[-1], x.sum(-1)
    ends = [special.gammaincinv(n, q) / total for q in tails(alpha)]
    return {"value": (n - lost) / total, "ci": ends}


def garwood(x, alpha):
    count, n, (low, high) = x.sum(-1), x.shape[-1], tails(alpha)
    lower = np.where(count, special.gammaincinv(np.maximum(count, 1), low), 0)
    return {"value": count / n, "ci": [lower / n, special.gammaincinv(count + 1, high) / n]}


def wald_poisson(x, alpha):
    return {"value": x.mean(-1), "std_error": np.sqrt(x.mean(-1) / x.shape[-1])}


def clopper_pearson(x, alpha):
    k, n, (low, high) = x.sum(-1), x.shape[-1], tails(alpha)
    lower = np.where(k, special.betaincinv(np.maximum(k, 1), n - k + 1, low), 0)
    upper = np.where(k < n, special.betaincinv(k + 1, np.maximum(n - k, 1), high), 1)
    return {"value": k / n, "ci": [lower, upper]}


def wald_binomial(x, alpha):
    return {"value": x.mean(-1), "std_error": x.std(-1) / np.sqrt(x.shape[-1])}


def order_statistics(x, alpha, share=0.5, inward=0):
    low, high = stats.binom.ppf(tails(alpha), x.shape[-1], share).astype(int)
    ordered = np.sort(x, axis=-1)
    ends = [ordered[..., low - 1 + inward], ordered[..., high - inward]]
    return {"value": np.quantile(x, share, axis=-1, method="median_unbiased"), "ci": ends}


def uniform_end(x, alpha, more=0):
    n, largest = x.shape[-1], x.max(-1)
    return {"value": largest * (n + 1) / n, "ci": [largest, largest / alpha ** (1 / (n + more))]}


def from_prior(prior, likelihood):
    """A law whose first value is the parameter, and whose others are the data."""

    def draw(rng, shape):
        theta = prior(rng, (*shape[:-1], 1))
        data = likelihood(rng, theta, (*shape[:-1], shape[-1] - 1))
        return np.concatenate([theta, data], axis=-1)

    return draw


def posterior(x, mean, sd, quantile, alpha):
    ends = [quantile(q) for q in tails(alpha)]
    return {"value": mean, "std_error": sd + 0 * mean, "ci": ends, "truth": x[..., 0]}


def normal_posterior(x, alpha, prior_precision=1):
    n = x.shape[-1] - 1
    mean, sd = x[..., 1:].sum(-1) / (n + 1), 1 / np.sqrt(n + prior_precision)
    return posterior(x, mean, sd, lambda q: mean + sd * special.ndtri(q), alpha)


def gamma_posterior(x, alpha, weight=1.0):
    a, b = 0.5 + weight * x[..., 1:].sum(-1), 0.5 + weight * (x.shape[-1] - 1)
    return posterior(x, a / b, np.sqrt(a) / b, lambda q: special.gammaincinv(a, q) / b, alpha)


def beta_posterior(x, alpha, weight=1.0):
    a, b = (2 + weight * each.sum(-1) for each in (x[..., 1:], 1 - x[..., 1:]))
    sd = np.sqrt(a * b / (a + b + 1)) / (a + b)
    return posterior(x, a / (a + b), sd, partial(special.betaincinv, a, b), alpha)


def law(name, *parameters):
    return lambda rng, shape: 1.0 * getattr(rng, name)(*parameters, shape)


TOP_DECILE = partial(order_statistics, share=0.9)
HALF_SHAPE = partial(gamma_mean, shape=0.5)
PANEL = {
    "z": Method(normal, 10, 1, z_known_sd, partial(z_known_sd, shift=0.3)),
    "t-3": Method(normal, 3, 1, student, partial(student, ddof=0)),
    "t-30": Method(normal, 30, 1, student, scaled(student, 1.15)),
    "t-interval-2": Method(normal, 2, 1, student_interval, partial(student_interval, df=2)),
    "t-interval-5": Method(normal, 5, 1, student_interval, partial(student_interval, df=1e9)),
    "pooled-t": Method(normal, 7, 0, pooled, partial(pooled, divisor=7)),
    "paired-t": Method(draw_pairs, 16, 0, paired, partial(paired, as_pairs=False)),
    "slope": Method(normal, 7, 0.5, slope, partial(slope, lost=0)),
    "prediction": Method(normal, 7, None, prediction, partial(prediction, df=1e9)),
    "variance": Method(normal, 12, 4, variance, wald_variance),
    "sd": Method(normal, 25, 2, standard_deviation, scaled(standard_deviation, 0.85)),
    "variance-ratio": Method(normal, 12, 4, variance_ratio, scaled(variance_ratio, 0.8)),
    "exponential-mean": Method(law("exponential", 2), 5, 2, gamma_mean, wald_exponential),
    "gamma-mean": Method(law("gamma", 0.5, 2), 4, 1, HALF_SHAPE, gamma_mean),
    "exponential-rate": Method(
        law("exponential", 2), 10, 0.5, exponential_rate, partial(exponential_rate, lost=0)
    ),
    "poisson-rate": Method(law("poisson", 5), 20, 5, garwood, scaled(garwood, 0.8)),
    "poisson-rare": Method(law("poisson", 0.3), 10, 0.3, garwood, wald_poisson, True),
    "binomial": Method(
        law("binomial", 1, 0.3), 200, 0.3, clopper_pearson, scaled(clopper_pearson, 0.75)
    ),
    "binomial-rare": Method(
        law("binomial", 1, 0.05), 30, 0.05, clopper_pearson, wald_binomial, True
    ),
    "median-skewed": Method(
        law("lognormal", 0, 1), 101, 1, order_statistics, partial(order_statistics, inward=3)
    ),
    "median-cauchy": Method(
        law("standard_cauchy"), 15, 0, order_statistics, partial(order_statistics, inward=2), True
    ),
    "top-decile": Method(
        law("exponential", 1), 400, np.log(10), TOP_DECILE, partial(TOP_DECILE, inward=4)
    ),
    "uniform-end": Method(law("uniform", 0, 3), 10, 3, uniform_end, partial(uniform_end, more=4)),
    "normal-posterior": Method(
        from_prior(law("normal", 0, 1), lambda rng, theta, shape: rng.normal(theta, 1, shape)),
        3,
        None,
        normal_posterior,
        partial(normal_posterior, prior_precision=0),
    ),
    "gamma-posterior": Method(
        from_prior(law("gamma", 0.5, 2), lambda rng, theta, shape: rng.poisson(theta, shape)),
        11,
        None,
        gamma_posterior,
        partial(gamma_posterior, weight=1.5),
    ),
    "beta-posterior": Method(
        from_prior(law("beta", 2, 2), lambda rng, theta, shape: rng.binomial(1, theta, shape)),
        11,
        None,
        beta_posterior,
        partial(beta_posterior, weight=1.5),
    ),
}


def studies(names, alphas, **margins):
    """For each method and alpha, a study of it and one of its twin, on the same samples."""
    from pytest_studies import Estimate, Margins, Scenario, StudyRecord

    def study(name, alpha, which):
        method = PANEL[name]
        return StudyRecord(
            slug=f"{which}-{name}-{100 * alpha:g}",
            scenarios={name: Scenario(lambda rng, n: method.draw(rng, (n,)), {"it": method.truth})},
            fit=lambda x: {"it": Estimate(**getattr(method, which)(x, alpha))},
            n=method.n,
            replicates=REPLICATES,
            seed=1,
            margins=Margins(alpha=alpha, **margins),
            conservative=method.conservative,
            truth_varies_by_replicate=method.truth is None,
        )

    return [study(n, a, which) for n in names for a in alphas for which in ("exact", "broken")]


def verdict(name, alpha, which, seed, **margins):
    """The outcome of one method, or of its twin, on a table of samples that is drawn at once."""
    import pandas as pd

    from pytest_studies import Margins
    from pytest_studies.judging import outside
    from pytest_studies.judging.terms import Terms

    method = PANEL[name]
    samples = method.draw(np.random.default_rng([seed, *name.encode()]), (REPLICATES, method.n))
    answer = {"truth": method.truth} | getattr(method, which)(samples, alpha)
    answer |= zip(("ci_lower", "ci_upper"), answer.pop("ci", ()), strict=False)
    table = pd.DataFrame(answer).rename(columns={"value": "estimate", "scale": "inference_scale"})
    terms = Terms(
        margins=Margins(alpha=alpha, **margins),
        conservative=method.conservative,
        truth_varies=method.truth is None,
    )
    return outside.judge_table(table, terms).verdicts[0].outcome
