"""Fitting one estimator to records, with its intervals. This runs in the fit process."""

from __future__ import annotations

import dataclasses
import itertools
import math
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from pytest_studies.answers.batches import require_unmixed
from pytest_studies.benchmark import draws, functions, samples
from pytest_studies.benchmark.records import Record
from pytest_studies.benchmark.replies import OWN_AT_95, OWN_KEPT, Fitted, Reply
from pytest_studies.benchmark.spec import DEFAULT_SETTINGS, Contender, Spec
from pytest_studies.engine import batching
from pytest_studies.engine.design import Ingredients, Method
from pytest_studies.errors import Misbatched
from pytest_studies.runtime import seeds

LEAST_DRAWS = 5


class Estimation(Method):
    """`saved` is a trained estimator's model."""

    def __init__(self, spec: Spec, declared: Contender, saved: bytes | None) -> None:
        self.name, self.in_r = declared.label, bool(declared.r)
        self._spec, self._declared, self._saved = spec, declared, saved
        self._sensitivity = any(each.name == "preprocessing_sensitivity" for each in spec.metrics)
        self._draws_at_random = False
        self._calling: Callable[[], None] = lambda: None

    def ingredients(self) -> Ingredients:
        spec, own = self._spec, self._declared
        names = own.target, own.returns, spec.scale_of(own.target)
        settings = [
            [
                getattr(own, name)
                for name in ("target", "returns", "r_field", "batched", "works_on")
            ],
            own.settings,
            own.described.get("given"),
            self._sensitivity and spec.sensitivity_eps,
            [dataclasses.asdict(spec.estimand(name)) for name in names],
        ]
        return functions.ingredients([own], settings, [draws.resampler_of(own), self._saved])

    @cached_property
    def function(self) -> functions.PartFunction:
        return functions.PartFunction.of(self._declared)

    @cached_property
    def _method(self) -> Contender:
        """It as declared, with what its function says: its own settings, and if it is batched."""
        own = self._declared
        taken = own.described.get("given", {}).keys() & self.function.wants
        defaults: Any = {k: v for k, v in DEFAULT_SETTINGS.items() if k in taken}
        batched = own.batched or bool(self.function.batched)
        return dataclasses.replace(own, settings=own.settings | defaults, batched=batched)

    @cached_property
    def _model(self) -> Any:
        return self._saved and pickle.loads(self._saved)

    @property
    def _is_batched(self) -> bool:
        """One that draws random numbers sees one sample at a time, so batches cannot matter."""
        return self._method.batched and not (self._draws_at_random or "rng" in self.function.wants)

    def batches(self, records: Sequence[Any]) -> Iterator[Sequence[Record]]:
        def kind(record: Record) -> object:
            return getattr(record.data, "shape", None), record.representation

        for _, alike in itertools.groupby(records, kind):
            same = list(alike)
            size = max(1, batching.BATCH_VALUES // same[0].size) if self._is_batched else 1
            yield from (same[start : start + size] for start in range(0, len(same), size))

    def fit(self, records: Sequence[Any], calling: Callable[[], None]) -> list[Fitted]:
        self._calling = calling
        return self._fit(records)

    def _call(self, x: np.ndarray, seed: int) -> Reply:
        """The answer for samples along the first axis."""
        method, model = self._method, self._model
        if method.batched and x.dtype.hasobject:
            given = batching.stacked(list(x))
        else:
            given = samples.read_only(x if method.batched else x[0])
        is_watched = len(x) > 1 and bool(method.python)
        self._calling()
        began = time.perf_counter()
        answer = self.function(given, seed, model=model and model["model"])
        seconds = (time.perf_counter() - began) / len(x)
        if is_watched and seeds.globals_moved(seed):
            self._draws_at_random = True
            raise RuntimeError(
                "its batch drew from a global generator, so each sample is fitted alone"
            )
        reply = Reply(self._spec, method, answer, len(x), seconds, model and model["target_range"])
        if is_watched:
            require_unmixed(reply.fields, lambda at: self._call(x[at : at + 1], seed).fields)
        return reply

    def _fit(self, records: Sequence[Record]) -> list[Fitted]:
        """Fit records of one shape in one batch. An error of the estimator passes through."""
        x = samples.stacked([draws.series(self._method, record) for record in records])
        reply, lenient = self._call(x, records[0].seed), len(x) == 1
        fits = [reply.fitted(row) for row in range(len(x))]
        if self._sensitivity:
            eps = self._spec.sensitivity_eps
            moved = self._points(x * (1 + eps), records[0].seed, lenient=lenient)
            for fit, point in zip(fits, moved, strict=True):
                fit.preprocessing_sensitivity = float(abs(point - fit.point) / eps)
        own = [fit.limits for fit in fits]
        wanted = {
            r: f for r, f in zip(records, fits, strict=True) if r.wants_intervals and not f.reason
        }
        for fit in fits:
            fit.limits = []
        settings = self._method.settings
        if settings["n_bootstrap"] and settings["ci_method"] != "normal":
            self._bootstrap(wanted, lenient=lenient)
        elif settings["ci_method"] == "normal" or self._has_no_intervals_of_ours:
            for fit in wanted.values():
                fit.limits = _normal(fit, settings["ci_levels"])
        for record, fit, limits in zip(records, fits, own, strict=True):
            if record in wanted:
                self._keep_own(fit, limits)
        return fits

    @cached_property
    def _has_no_intervals_of_ours(self) -> bool:
        """Otherwise an `n_bootstrap` of 0 has turned its default intervals off."""
        component = functions.component_of(self._method)
        return not (component and component.n_bootstrap)

    def _keep_own(self, fit: Fitted, own: list[list[float]]) -> None:
        """An estimator's own interval is its 95% one, whatever else the manifest asks for."""
        levels = self._method.settings["ci_levels"]
        fit.limits = [each for each in fit.limits if np.isfinite(each).all()]
        if own:
            fit.limits = [*own, *(each for each in fit.limits if each[0] != own[0][0])]
            fit.warnings += [OWN_KEPT] * self._method.has_intervals
            fit.warnings += [OWN_AT_95] * (not {each[0] for each in fit.limits}.issuperset(levels))

    def _points(self, x: np.ndarray, seed: int, *, lenient: bool) -> np.ndarray:
        """If `lenient`, a sample on which the estimator raises is NaN."""
        if len(x) == 1 or self._is_batched:
            try:
                return self._call(x, seed).numbers["point"]
            except (Exception, SystemExit) as error:
                if not lenient or isinstance(error, Misbatched):
                    raise
                if len(x) == 1:
                    return np.full(1, np.nan)
        rows = (x[at : at + 1] for at in range(len(x)))
        return np.concatenate(
            [self._points(row, seeds.seed(seed, i), lenient=lenient) for i, row in enumerate(rows)]
        )

    def _bootstrap(self, wanted: Mapping[Record, Fitted], *, lenient: bool) -> None:
        if not wanted:
            return
        models = []

        def batches() -> Iterator[np.ndarray]:
            for record in wanted:
                model, own = draws.resampled(self._method, record)
                models.append(model)
                yield from own

        seed = next(iter(wanted)).seed
        points = [
            self._points(x, seeds.seed(seed, "draws", i), lenient=lenient)
            for i, x in enumerate(_packed(batches()) if len(wanted) > 1 else batches())
        ]
        by_record = np.concatenate(points).reshape(len(wanted), -1)
        for fit, model, own in zip(wanted.values(), models, by_record, strict=True):
            self._limits(fit, own, model)

    def _limits(self, fit: Fitted, points: np.ndarray, model: tuple[str, float] | None) -> None:
        settings, strict = self._method.settings, self._spec.confirmation is not None
        finite, centre = points[np.isfinite(points)], fit.point
        fit.draws = points.tolist() if strict else []
        if len(finite) < len(points):
            fit.warnings.append("bootstrap_draws_discarded")
        if len(finite) < max(LEAST_DRAWS, len(points) * strict):
            return
        fit.instability = float(finite.std())
        fit.stderr = fit.instability if math.isnan(fit.stderr) else fit.stderr
        if model:
            slope, offset = self._spec.conversion(model[0], self._method.target)
            fit.diagnostics["model_value"] = centre = float(slope * model[1] + offset)
        rule: Any = getattr(draws.resampler_of(self._method), "quantiles", "linear")
        for level in settings["ci_levels"]:
            low, high = np.quantile(
                finite, [(1 - level) / 2, (1 + level) / 2], method=rule
            ).tolist()
            if settings["ci_method"] != "block_percentile":
                low, high = fit.point - (high - centre), fit.point - (low - centre)
            fit.limits.append([level, low, high])


def _normal(fit: Fitted, levels: Iterable[float]) -> list[list[float]]:
    reaches = {level: NormalDist().inv_cdf((1 + level) / 2) * fit.stderr for level in levels}
    return [[level, fit.point - reach, fit.point + reach] for level, reach in reaches.items()]


def _packed(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Small batches of draws, joined across records up to the size of one call."""
    held: list[np.ndarray] = []
    for batch in batches:
        if held and sum(each.size for each in held) + batch.size > batching.BATCH_VALUES:
            yield np.concatenate(held)
            held = []
        held.append(batch)
    yield np.concatenate(held)
