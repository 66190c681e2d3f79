"""The tables that follow from a benchmark's fits."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.benchmark import confirmation, metrics, scopes
from pytest_studies.benchmark.analysis import (
    BOOTSTRAP,
    PAIRED,
    WILSON,
    Analysis,
    MetricInterval,
    MetricRow,
    Place,
)
from pytest_studies.benchmark.lrdbench import contract
from pytest_studies.benchmark.lrdbench.contract import COLUMNS
from pytest_studies.benchmark.spec import GLOBAL, Metric, as_json

if TYPE_CHECKING:
    from pytest_studies.benchmark.gates import GateVerdict

Line = list[Any]
Table = tuple[Sequence[str], Iterable[Line]]
_CALIBRATION = ("coverage", "unconditional_coverage", "coverage_error", "ci_width")


def _about(metric: Metric, **more: Any) -> str:
    return as_json(({"nominal": metric.nominal} if metric.nominal else {}) | more)


class MetricTables:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._fits, self._spec = analysis, analysis.fits, analysis.spec

    def tables(self) -> Iterator[tuple[str, Table]]:
        """Each table's name, header and lines. The lines are made as they are read."""
        analysis, required = self._analysis, contract.required(self._spec)
        plain: dict[str, Iterable[Line]] = {
            "tables/per_stratum_metrics.csv": (
                [*self._line(row), row.mcse] for row in analysis.rows
            ),
            "tables/uncertainty_calibration.csv": self._calibration(),
            "tables/benchmark_uncertainty.csv": map(self._uncertainty, analysis.intervals),
            "raw/metrics.csv": self._scoped(None),
            "tables/estimator_disagreement.csv": self._scoped("estimators"),
            "tables/scale_window_sensitivity.csv": self._scoped("variants"),
            "tables/stress_metrics.csv": self._against("stress"),
            "tables/correction_metrics.csv": self._against("correction"),
            "tables/gates.csv": map(self._gate, analysis.gates),
            "raw/leaderboards.csv": self._raw_standings(),
        }
        if self._spec.confirmation:
            domains = confirmation.Domains(self._fits)
            plain["tables/exclusions.csv"] = confirmation.exclusions(self._fits)
            plain["tables/domains.csv"] = domains.summaries()
            plain["tables/contrasts.csv"] = domains.contrasts()
        yield from ((name, (COLUMNS[name], plain[name])) for name in plain if name in required)
        yield "tables/leaderboard.csv", self._leaderboard()
        yield from self._failures()

    def _stratum(self, place: Place) -> str:
        return self._fits.strata[place[0]][place[1]] if place else as_json(GLOBAL)

    def _line(self, row: MetricRow) -> Line:
        about = _about(
            row.metric,
            aggregation="mean_within_stratum" if row.place else "mean_over_strata",
            n_attempted=row.attempted,
            n_included=row.included,
            n_missing=row.attempted - row.included,
            **({"reason": row.reason} if row.reason else {}),
        )
        return [*_named(row), self._stratum(row.place), about]

    def _calibration(self) -> Iterator[Line]:
        for row in self._analysis.rows:
            if row.metric.name in _CALIBRATION:
                yield [*_named(row), row.metric.nominal, self._stratum(row.place)]

    def _uncertainty(self, each: MetricInterval) -> Line:
        how = {BOOTSTRAP: "bootstrap", PAIRED: "paired_bootstrap", WILSON: WILSON}[each.kind]
        how += "_within_stratum" if each.place else "_over_strata"
        draws = {} if each.kind == WILSON else {"n_bootstrap": self._spec.uncertainty.n_bootstrap}
        where = self._stratum(each.place), _about(each.metric, **draws)
        return [*_named(each), each.kind, how, each.level, each.low, each.high, *where]

    def _per_record(self, metric: Metric) -> Iterator[tuple[int, int, Line]]:
        """Each attempted record's id, estimator, metric, value and stratum."""
        fits, aggregate = self._fits, metric.kind.aggregate
        for series in metrics.series_of(fits, metric) if aggregate != "class" else ():
            # A ratio of means, or a spread, has no value on one record.
            values = series.value * (np.nan if aggregate in ("ratio", "spread") else 1)
            places = np.argwhere(series.attempted).tolist()
            for (p, v), value in zip(places, values[series.attempted].tolist(), strict=True):
                stratum = fits.strata[fits.cell_of[p]][v]
                yield p, v, [fits.ids[p, v], series.subject, metric.label, value, stratum]

    def _scoped(self, scope: str | None) -> Iterator[Line]:
        """Everything about the metrics of one scope, or of all."""

        def is_wanted(metric: Metric) -> bool:
            return scope in (None, metric.kind.scope)

        for metric in filter(is_wanted, self._spec.metrics):
            about = _about(metric)
            yield from (["per_series", *line, about] for _, _, line in self._per_record(metric))
        for row in self._analysis.rows:
            if is_wanted(row.metric):
                yield ["aggregate", None, *self._line(row)]
        for each in (each for each in self._analysis.intervals if is_wanted(each.metric)):
            limits = {"ci_low": each.low, "ci_high": each.high} if math.isfinite(each.low) else {}
            about = _about(each.metric, **limits, uncertainty_type=each.kind, ci_level=each.level)
            yield ["uncertainty", None, *_named(each), self._stratum(each.place), about]

    def _against(self, scope: str) -> Iterator[Line]:
        spec, fits = self._spec, self._fits
        for metric in (each for each in spec.metrics if each.kind.scope == scope):
            partners = scopes.partners(spec, metric)
            for p, v, line in self._per_record(metric):
                spoiled, corrected = spec.conditions[v].contamination, spec.conditions[v].correction
                partner = fits.ids.get((p, partners[v])) or fits.id_of(p, partners[v])
                if scope == "stress" and spoiled:
                    yield [*line, spoiled.name, partner, metric.nominal]
                elif corrected:
                    oracle = spec.conditions[partners[v]].correction
                    raw = fits.id_of(p, spec.index(spoiled, None)) if oracle else partner
                    of_oracle = (partner, oracle.name) if oracle else (None, None)
                    yield [*line, corrected.name, corrected.kind, corrected.target, raw, *of_oracle]

    def _gate(self, judged: GateVerdict) -> Line:
        gate, measure, places = judged.target.gate, judged.measure, judged.target.places
        stratum = as_json(GLOBAL | gate.where) if judged.is_global else self._stratum(places[0])
        return [
            *(gate.name, judged.target.subject, gate.metric, measure.value, stratum),
            *(
                measure.lower,
                measure.upper,
                *judged.limits,
                judged.verdict,
                gate.expect,
                judged.name,
            ),
        ]

    def _raw_standings(self) -> Iterator[Line]:
        for each in itertools.chain(*self._analysis.standings.values()):
            components = {k: None if math.isnan(v) else v for k, v in each.components.items()}
            yield [each.label, each.rank, each.score, as_json(components)]

    def _leaderboard(self) -> Table:
        boards, fixed = self._spec.leaderboards, COLUMNS["tables/leaderboard.csv"]
        names = list(dict.fromkeys(name for board in boards for name in board["weights"]))
        values, losses = (
            [f"{prefix}__{name}" for name in names] for prefix in ("metric", "ranked_on")
        )
        return [*fixed[:3], *values, *fixed[3:], *losses], (
            [
                *(each.label, each.rank, each.score, *map(each.components.get, names)),
                *(board, each.rank_low, each.rank_high, each.p_best, *map(each.losses.get, names)),
            ]
            for board, standings in self._analysis.standings.items()
            for each in standings
        )

    def _failures(self) -> Iterator[tuple[str, Table]]:
        """Two tables with a line for each estimator and cell: what is missing, and what is not."""
        fits, spec = self._fits, self._spec
        fitted, valid = fits.by_cell(fits.present), fits.by_cell(np.isfinite(fits.numbers[..., 0]))
        positions = {method.label: index for index, method in enumerate(spec.methods)}
        grouped: dict[tuple[str, tuple[int, int]], list[MetricRow]] = defaultdict(list)
        grouped |= {
            (label, (g, v)): [] for label in positions for g, v in np.argwhere(fitted).tolist()
        }
        for row in self._analysis.rows:
            if row.place:
                grouped[row.subject, row.place].append(row)
        strata = {place: fits.stratum(*place) for _, place in grouped}
        keys = sorted({key for stratum in strata.values() for key in stratum})
        columns = [metric.column for metric in spec.metrics if metric.kind.aggregate != "class"]
        counted, mapped = [], []
        for (subject, place), rows in grouped.items():
            start, parts = [subject, self._stratum(place)], [strata[place].get(key) for key in keys]
            total = sum(row.attempted for row in rows)
            missing = total - sum(row.included for row in rows)
            unsure = sum(row.attempted - row.included for row in rows if row.metric.kind.interval)
            tried = int(fitted[place]) if subject in positions else 0
            invalid = tried and tried - int(valid[place][positions[subject]])
            rates = invalid / tried if tried else None, missing / total if total else None
            counted.append([*start, total, missing, unsure, tried, invalid, *rates, *parts])
            values = {row.metric.column: row.value for row in rows}
            mapped.append([*start, *parts, *map(values.get, columns)])
        by_key, by_metric = [f"stratum__{k}" for k in keys], [f"metric__{c}" for c in columns]
        yield "tables/failures.csv", ([*COLUMNS["tables/failures.csv"], *by_key], counted)
        name = "tables/failure_map.csv"
        yield name, ([*COLUMNS[name], *by_key, *by_metric], mapped)


def _named(each: MetricRow | MetricInterval) -> Line:
    return [each.subject, each.metric.label, each.value]
