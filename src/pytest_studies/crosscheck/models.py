"""Putting R's models in the terms of Python's, with the bounds within which they must agree."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from pytest_studies.crosscheck import terms
from pytest_studies.crosscheck.answers import PRECISION, Model, Returned, name_of


@dataclass
class Aligned:
    """The two sides' statistics under the same names."""

    python: dict[str, float]
    r: dict[str, float]
    #: For a model's statistic, the largest gap that is only its fitting's rounding.
    bounds: dict[str, float] = field(default_factory=dict)
    #: For a model's statistic, what is known to set the two fits apart.
    causes: dict[str, str] = field(default_factory=dict)


def aligned(python: Returned, r: Returned) -> Aligned:
    found, ours, theirs = Aligned({}, {}), dict(python.models), dict(r.models)
    for key in python.models.keys() & r.models.keys():
        ours[key], theirs[key], cause = _in_common(python.models[key], r.models[key])
        found.bounds |= _bounds(key, ours[key], theirs[key])
        for side in (ours, theirs) if cause else ():
            found.causes |= dict.fromkeys(Returned(models={key: side[key]}).statistics(), cause)
    found.python = replace(python, models=ours).statistics()
    found.r = replace(r, models=theirs).statistics()
    return found


def _in_common(python: Model, r: Model) -> tuple[Model, Model, str]:
    """The two under Python's spellings, less what only one language's models can tell."""
    ours, theirs = dict(python.parts), {}
    for part, values in r.parts.items():
        spelled = terms.of_models(ours.get(part, ()), values)
        theirs[part] = {spelled.get(term, term): value for term, value in values.items()}
    if any(len(side.get("variance", ())) == 1 for side in (ours, theirs)):
        for side in (side for side in (ours, theirs) if "variance" in side):
            side["variance"] = {"Residual": side["variance"]["Residual"]}
    shared = [name for name in python.facts if name in r.facts]
    first, second = (
        replace(model, parts=parts, facts={name: model.facts[name] for name in shared})
        for model, parts in ((python, ours), (r, theirs))
    )
    return first, second, _cause(first, second)


def _cause(python: Model, r: Model) -> str:
    ours, theirs = (next(iter(model.parts.values())) for model in (python, r))
    only = [t for t in ours if t not in theirs], [t for t in theirs if t not in ours]
    causes = list(terms.other_references(*only))
    if python.facts.get("n") != r.facts.get("n"):
        causes.append(f"Python fitted {python.facts['n']:.0f} rows, and R {r.facts['n']:.0f}")
    if python.facts.get("reml") != r.facts.get("reml"):
        causes.append(f"only {'Python' if python.facts['reml'] else 'R'} used REML")
    return "; ".join(causes)


def _bounds(key: str, python: Model, r: Model) -> dict[str, float]:
    if "std_error" not in python.parts or "std_error" not in r.parts:
        return {}
    precision = max(PRECISION[python.fitted], PRECISION[r.fitted])
    ours, theirs = python.parts["std_error"], r.parts["std_error"]
    errors = {term: min(ours[term], theirs[term]) for term in ours if term in theirs}
    errors = {term: error for term, error in errors.items() if 0 < error < math.inf}
    # In a large sample a correction such as n/(n-k) is as small as an optimizer's last digits.
    # Unlike them, it moves every standard error by the same known factor.
    logs = [math.log(ours[term] / theirs[term]) for term in errors]
    n = python.facts.get("n", 0)
    factors = (
        sign * math.log(n / (n - k)) / 2 for k in (1, len(ours)) for sign in (1, -1) if n > k
    )
    is_corrected = any(all(abs(log / factor - 1) < 0.05 for log in logs) for factor in factors)
    of_estimates = min(precision, PRECISION["iterative"])
    of_errors = PRECISION["direct"] if is_corrected else precision
    bounds = {}
    for term, error in errors.items():
        bounds[name_of(key, "estimate", term)] = of_estimates * error
        # A perfect fit's standard errors are the rounding of its estimates.
        rounding = 1e-14 * abs(python.parts["estimate"][term])
        bounds[name_of(key, "std_error", term)] = max(of_errors * error, rounding)
    for term, error in python.variance_errors.items():
        bounds[name_of(key, "variance", term)] = precision * error
    return bounds
