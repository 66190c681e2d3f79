"""Fitting one estimator to records, with its intervals. This runs in the fit process."""

from __future__ import annotations

import json
import math
import reprlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from pytest_studies.benchmark import draws, functions
from pytest_studies.benchmark.records import Record
from pytest_studies.benchmark.spec import Contender, Spec
from pytest_studies.runtime import rbridge, seeds

LEAST_DRAWS = 5
_NUMBERS = ("point", "stderr", "ci_low", "ci_high")


@dataclass
class Fit:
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


class Estimation:
    """`calling` is told before each call of the estimator, which restarts its timeout."""

    def __init__(
        self, spec: Spec, method: Contender, model: Any, calling: Callable[[], None]
    ) -> None:
        self._spec, self._method, self._model, self._calling = spec, method, model, calling
        self._function = functions.PartFunction.of(method)
        #: One that draws random numbers sees one series at a time, so that batches cannot matter.
        self.batched = method.batched and "rng" not in self._function.wants
        self._slope, self._offset = spec.conversion(method.returns, method.target)
        self._sensitivity = any(each.name == "preprocessing_sensitivity" for each in spec.metrics)

    def _call(self, x: np.ndarray, seed: int) -> dict[str, Any]:
        """The answer for rows of series, with each number as an array on the target's scale."""
        method = self._method
        self._calling()
        given = functions.read_only(x if method.batched else x[0])
        began = time.perf_counter()
        answer = self._function(given, seed, model=self._model and self._model["model"])
        seconds = time.perf_counter() - began
        if method.r:
            extras = {
                k: v[0]
                for k, v in answer.items()
                if len(v) == 1 and k not in (*_NUMBERS, method.r_field)
            }
            if method.r_field not in answer and "point" not in answer:
                raise KeyError(
                    f"its list has no {method.r_field!r}, only {list(answer)}: set r_field"
                )
            answer = answer | {
                "point": answer.get(method.r_field, answer.get("point")),
                "diagnostics": extras,
            }
        answer = dict(answer) if isinstance(answer, Mapping) else {"point": answer}
        if answer.get("point") is None:
            raise TypeError(f"it gave no point: {reprlib.repr(answer.get('point', answer))}")
        for name in (name for name in _NUMBERS if answer.get(name) is not None):
            values = np.asarray(answer[name], dtype=float).ravel()
            if len(values) != len(x) and (name == "point" or len(values) != 1):
                raise ValueError(f"it gave {len(values)} values of {name} for {len(x)} series")
            if name == "point" and self._model:
                values = np.clip(values, *self._model["target_range"])
            answer[name] = np.broadcast_to(
                self._slope * values + self._offset * (name != "stderr"), len(x)
            )
        return answer | {"seconds": seconds / len(x)}

    def fit(self, records: Sequence[Record]) -> list[Fit]:
        """Fit records of one length in one batch. An error of the estimator passes through."""
        x = np.array([draws.series(self._method, record) for record in records])
        answer = self._call(x, records[0].seed)
        fits = [self._read(answer, row) for row in range(len(x))]
        if self._sensitivity:
            eps = self._spec.sensitivity_eps
            moved = self._points(x * (1 + eps), records[0].seed, lenient=len(x) == 1)
            for fit, point in zip(fits, moved, strict=True):
                fit.preprocessing_sensitivity = float(abs(point - fit.point) / eps)
        wanted = [
            (r, f) for r, f in zip(records, fits, strict=True) if r.wants_intervals and not f.reason
        ]
        if self._method.settings["ci_method"] == "normal":
            for _, fit in wanted:
                self._normal(fit)
        elif self._method.settings["n_bootstrap"]:
            self._bootstrap(wanted, lenient=len(x) == 1)
        for record, fit in zip(records, fits, strict=True):
            fit.limits = [
                each for each in fit.limits if record.wants_intervals and np.isfinite(each).all()
            ]
        return fits

    def _read(self, answer: Mapping[str, Any], row: int) -> Fit:
        point, stderr, low, high = (
            math.nan if answer.get(n) is None else float(answer[n][row]) for n in _NUMBERS
        )
        estimand = self._spec.estimand(self._method.target)
        if not math.isfinite(point):
            return Fit(
                runtime=answer["seconds"], reason=f"insufficient_signal_for_{self._method.name}"
            )
        if estimand.is_class and not 0 <= point <= 1:
            return Fit(runtime=answer["seconds"], reason="score_outside_unit_interval")
        fit = Fit(point, stderr if 0 <= stderr < math.inf else math.nan, answer["seconds"])
        fit.limits = [[0.95, low, high]] if low <= high else []
        masks = answer.get("warnings") or {}
        masks = (
            masks
            if isinstance(masks, Mapping)
            else dict.fromkeys(np.atleast_1d(masks).tolist(), True)
        )
        fit.warnings = [
            str(name)
            for name, mask in masks.items()
            if np.broadcast_to(mask, len(answer["point"]))[row]
        ]
        if nominal := self._spec.estimand(self._spec.scale_of(estimand.name)).nominal:
            if not nominal[0] < estimand.slope * point + estimand.offset < nominal[1]:
                fit.warnings.append(nominal[2])
        for name, value in dict(answer.get("diagnostics") or {}).items():
            per_row = self._method.batched and np.ndim(value) and len(value) == len(answer["point"])
            fit.diagnostics[str(name)] = _plain(value[row] if per_row else value)
        return fit

    def _points(self, x: np.ndarray, seed: int, *, lenient: bool) -> np.ndarray:
        """If `lenient`, a row on which the estimator raises is NaN."""
        if len(x) == 1 or self.batched:
            try:
                return self._call(x, seed)["point"]
            except (Exception, SystemExit):
                if not lenient:
                    raise
                if len(x) == 1:
                    return np.full(1, np.nan)
        return np.concatenate(
            [
                self._points(row[None], seeds.seed(seed, i), lenient=lenient)
                for i, row in enumerate(x)
            ]
        )

    def _normal(self, fit: Fit) -> None:
        reaches = {
            level: NormalDist().inv_cdf((1 + level) / 2) * fit.stderr
            for level in self._method.settings["ci_levels"]
        }
        fit.limits = [
            [level, fit.point - reach, fit.point + reach] for level, reach in reaches.items()
        ]

    def _bootstrap(self, wanted: Sequence[tuple[Record, Fit]], *, lenient: bool) -> None:
        if not wanted:
            return
        models = []

        def batches() -> Iterator[np.ndarray]:
            for record, _ in wanted:
                model, own = draws.resampled(self._method, record)
                models.append(model)
                yield from own

        seed = wanted[0][0].seed
        points = [
            self._points(x, seeds.seed(seed, "draws", i), lenient=lenient)
            for i, x in enumerate(_packed(batches()))
        ]
        for (_, fit), model, own in zip(
            wanted, models, np.concatenate(points).reshape(len(wanted), -1), strict=True
        ):
            self._limits(fit, own, model)

    def _limits(self, fit: Fit, points: np.ndarray, model: tuple[str, float] | None) -> None:
        settings, strict = self._method.settings, self._spec.confirmation is not None
        finite, centre = points[np.isfinite(points)], fit.point
        fit.draws, fit.limits = points.tolist() if strict else [], []
        if len(finite) < len(points):
            fit.warnings.append("bootstrap_draws_discarded")
        if len(finite) < max(LEAST_DRAWS, len(points) * strict):
            return
        fit.instability = float(finite.std())
        fit.stderr = fit.instability if math.isnan(fit.stderr) else fit.stderr
        if model:
            slope, offset = self._spec.conversion(model[0], self._method.target)
            fit.diagnostics["model_value"] = centre = float(slope * model[1] + offset)
        for level in settings["ci_levels"]:
            low, high = np.quantile(finite, [(1 - level) / 2, (1 + level) / 2]).tolist()
            if settings["ci_method"] != "block_percentile":
                low, high = fit.point - (high - centre), fit.point - (low - centre)
            fit.limits.append([level, low, high])


def _packed(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Small batches of draws, joined across records up to the size of one call."""
    held: list[np.ndarray] = []
    for batch in batches:
        if held and sum(each.size for each in held) + batch.size > draws.BATCH_VALUES:
            yield np.concatenate(held)
            held = []
        held.append(batch)
    yield np.concatenate(held)


def failure(error: BaseException) -> Fit:
    kind, text = type(error).__name__, str(error)
    if isinstance(error, rbridge.RError):
        kind, text = error.condition, error.message
    return Fit(reason=f"exception:{kind}:{' '.join(text.split())[:300]}")
