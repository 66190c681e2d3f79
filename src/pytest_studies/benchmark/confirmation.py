"""The tables of a confirmation: its exclusions, its domains and its contrasts."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_studies.benchmark import analysis, metrics
from pytest_studies.benchmark.aggregates import Aggregate, Resamples, percentiles
from pytest_studies.benchmark.fits import Fits

Line = list[Any]


def exclusions(fits: Fits) -> Iterator[Line]:
    """Each invalid fit, which takes its parent out of every error and drift."""
    for (p, v, e), (reason, *_) in sorted(fits.remarks.items()):
        if reason:
            stratum = fits.strata[fits.cell_of[p]][v]
            yield [
                fits.id_of(p, 0),
                fits.ids[p, v],
                fits.spec.methods[e].label,
                reason,
                stratum,
            ]


class Domains:
    """Sets of cells that share a stratum value, under one condition at a time."""

    def __init__(self, fits: Fits) -> None:
        spec = fits.spec
        assert spec.confirmation
        self._fits, self._settings = fits, spec.confirmation
        self._resamples = Resamples(fits, self._settings.summary_draws)
        shape = len(spec.cells), len(spec.conditions)
        self._chosen: dict[tuple[str, str, str], np.ndarray] = defaultdict(
            lambda: np.zeros(shape, bool)
        )
        for key in self._settings.domains:
            for g, v in np.ndindex(shape):
                if key in (stratum := fits.stratum(g, v)):
                    self._chosen[key, str(stratum[key]), spec.condition_names[v] or "clean"][
                        g, v
                    ] = True

    def _lines(
        self, names: Line, first: Aggregate, second: Aggregate | None = None
    ) -> Iterator[Line]:
        metric = first.series.metric
        for domain, cells in self._chosen.items():
            if not (chosen := cells & (first.attempted > 0)).any():
                continue
            draws = first.over(chosen) - (second.over(chosen) if second else 0)
            counts = first.included[chosen]
            value = float(draws[0]) if counts.all() else math.nan
            for level in self._fits.spec.uncertainty.ci_levels:
                limits = percentiles(draws, level).tolist() if counts.min() > 1 else [math.nan] * 2
                yield [
                    *names,
                    metric.label,
                    value,
                    metric.nominal,
                    *domain,
                    level,
                    *limits,
                    len(counts),
                    int(counts.sum()),
                ]

    def summaries(self) -> Iterator[Line]:
        for metric in self._fits.spec.metrics:
            for series in metrics.series_of(self._fits, metric):
                yield from self._lines([series.subject], Aggregate(series, self._resamples))

    def contrasts(self) -> Iterator[Line]:
        for each in self._settings.contrasts:
            for metric in (m for m in self._fits.spec.metrics if m.label == each.metric):
                (a,), (b,) = (
                    metrics.series_of(self._fits, metric, side) for side in (each.a, each.b)
                )
                yield from self._lines(
                    [each.name, each.a, each.b],
                    *analysis.on_common_records(a, b, self._resamples),
                )
