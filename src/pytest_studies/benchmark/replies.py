"""Reading what an estimator returned."""

from __future__ import annotations

import difflib
import json
import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_studies.answers.batches import Fields
from pytest_studies.answers.unpacking import is_answer
from pytest_studies.answers.values import unmasked
from pytest_studies.benchmark.spec import Contender, Spec

_NUMBERS = ("point", "stderr", "ci_low", "ci_high")
#: Keys that are surely meant as one of those.
_MEANT = {
    **dict.fromkeys(("se", "std_error", "std_err", "standard_error", "sem"), "stderr"),
    **dict.fromkeys(
        ("lower", "low", "lo", "ci_lower", "conf_low", "lwr", "ci", "interval"), "ci_low"
    ),
    **dict.fromkeys(("upper", "high", "hi", "ci_upper", "conf_high", "upr"), "ci_high"),
}
#: The start of the reason of a fit whose answer contradicts itself.
INVALID = "invalid_result:"
#: Flags of a fit whose own interval is at odds with the manifest, and what to say of each.
OWN_KEPT, OWN_AT_95 = "own_interval_kept", "own_interval_taken_as_95"
CONFLICTS = {
    OWN_KEPT: "gives its own interval, which is kept at the level 0.95 in place of the one that "
    "n_bootstrap or ci_method asks for",
    OWN_AT_95: "gives its own interval, which is taken to be at the level 0.95, and none at its "
    "other ci_levels",
}


@dataclass
class Fitted:
    """One estimate on the scale of the target. It is valid if its point is finite."""

    point: float = math.nan
    stderr: float = math.nan
    runtime: float = math.nan
    instability: float = math.nan
    preprocessing_sensitivity: float = math.nan
    #: Rows of level, lower limit and upper limit.
    limits: list[list[float]] = field(default_factory=list)
    reason: str = ""
    warnings: list[str] = field(default_factory=list)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    draws: list[float] = field(default_factory=list)


def _plain(value: Any) -> Any:
    """Diagnostics as strict JSON."""
    text = json.dumps(
        value, default=lambda each: each.tolist() if hasattr(each, "tolist") else str(each)
    )
    return json.loads(text, parse_constant=lambda _: None)


def _from_r(answer: Mapping[str, Any], name: str) -> dict[str, Any]:
    if name not in answer and "point" not in answer:
        raise KeyError(f"its list has no {name!r}, only {list(answer)}: set r_field")
    extras = {k: v[0] for k, v in answer.items() if len(v) == 1 and k not in (*_NUMBERS, name)}
    return {**answer, "point": answer.get(name, answer.get("point")), "diagnostics": extras}


def _refuse_misspelt(answer: Mapping[Any, Any]) -> None:
    for key in map(str, answer.keys() - {*_NUMBERS, "diagnostics", "warnings"}):
        close = difflib.get_close_matches(key.casefold(), _NUMBERS, 1, 0.8)
        if (meant := _MEANT.get(key.casefold(), "".join(close))) and meant not in answer:
            raise ValueError(
                f"it gave {key!r}, which is not read: the keys are {', '.join(_NUMBERS)}"
            )


class Reply:
    """The answer to `count` samples. A trained model's points are kept within its `reach`."""

    def __init__(
        self, spec: Spec, method: Contender, answer: Any, count: int, seconds: float, reach: Any
    ) -> None:
        self._spec, self._method, self._count, self._seconds = spec, method, count, seconds
        if method.r:
            answer = _from_r(answer, method.r_field)
        elif isinstance(answer, Mapping):
            _refuse_misspelt(answer)
        elif is_answer(answer):
            raise TypeError(
                f"it gave a study's {type(answer).__name__}. In a benchmark, return a number or a "
                f"dict with any of the keys {', '.join(_NUMBERS)}"
            )
        self._answer = answer = answer if isinstance(answer, Mapping) else {"point": answer}
        if answer.get("point") is None:
            raise TypeError(f"it gave no point: {reprlib.repr(answer.get('point', answer))}")
        if (answer.get("ci_low") is None) != (answer.get("ci_high") is None):
            raise ValueError("it gave only one of ci_low and ci_high")
        slope, offset = spec.conversion(method.returns, method.target)
        #: Each number that it gave, as an array on the target's scale.
        self.numbers: dict[str, np.ndarray] = {}
        for name in (name for name in _NUMBERS if answer.get(name) is not None):
            values = np.asarray(unmasked(answer[name]), dtype=float).ravel()
            if len(values) != count and (name == "point" or len(values) != 1):
                raise ValueError(f"it gave {len(values)} values of {name} for {count} samples")
            values = np.clip(values, *reach) if reach and name == "point" else values
            self.numbers[name] = np.broadcast_to(
                slope * values + offset * (name != "stderr"), count
            )

    @property
    def fields(self) -> Fields:
        return [(name, each[:, None]) for name, each in self.numbers.items()]

    def fitted(self, row: int) -> Fitted:
        spec, method = self._spec, self._method
        point, stderr, low, high = (
            float(self.numbers[name][row]) if name in self.numbers else math.nan
            for name in _NUMBERS
        )
        estimand = spec.estimand(method.target)
        faults = {
            f"insufficient_signal_for_{method.name}": not math.isfinite(point),
            "score_outside_unit_interval": estimand.is_class and not 0 <= point <= 1,
            f"{INVALID}ci_low is above ci_high": low > high,
            f"{INVALID}stderr is negative": stderr < 0,
        }
        for reason in filter(faults.get, faults):
            return Fitted(runtime=self._seconds, reason=reason)
        fit = Fitted(point, stderr if stderr < math.inf else math.nan, self._seconds)
        fit.limits = [[0.95, low, high]] if math.isfinite(high - low) else []
        masks = self._answer.get("warnings") or {}
        if not isinstance(masks, Mapping):
            masks = dict.fromkeys(np.atleast_1d(masks).tolist(), True)
        fit.warnings = [
            str(k) for k, mask in masks.items() if np.broadcast_to(mask, self._count)[row]
        ]
        if nominal := spec.estimand(spec.scale_of(estimand.name)).nominal:
            if not nominal[0] < estimand.slope * point + estimand.offset < nominal[1]:
                fit.warnings.append(nominal[2])
        for name, value in dict(self._answer.get("diagnostics") or {}).items():
            per_row = method.batched and np.ndim(value) and len(value) == self._count
            fit.diagnostics[str(name)] = _plain(value[row] if per_row else value)
        return fit
