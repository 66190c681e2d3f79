"""The tables that follow from a benchmark's fits."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.benchmark import confirmation, metrics, scopes
from pytest_studies.benchmark.analysis import Analysis, MetricInterval, MetricRow, Place
from pytest_studies.benchmark.lrdbench import contract
from pytest_studies.benchmark.spec import GLOBAL, Metric, as_json

if TYPE_CHECKING:
    from pytest_studies.benchmark.gates import GateVerdict

Line = list[Any]
Table = tuple[Sequence[str], Iterable[Line]]
_CALIBRATION = ("coverage", "unconditional_coverage", "coverage_error", "ci_width")


class MetricTables:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._fits, self._spec = analysis, analysis.fits, analysis.spec

    def tables(self) -> Iterator[tuple[str, Table]]:
        """Each table's name, header and lines. The lines are made as they are read."""
        analysis = self._analysis
        plain: dict[str, Iterable[Line]] = {
            "tables/per_stratum_metrics.csv": (
                [*self._aggregate(row), row.mcse] for row in analysis.rows
            ),
            "tables/uncertainty_calibration.csv": (
                [
                    row.subject,
                    row.metric.label,
                    row.value,
                    row.metric.nominal,
                    self._stratum(row.place),
                ]
                for row in analysis.rows
                if row.metric.name in _CALIBRATION
            ),
            "tables/benchmark_uncertainty.csv": map(self._uncertainty, analysis.intervals),
            "raw/metrics.csv": self._scoped(lambda _: True),
            "tables/estimator_disagreement.csv": self._scoped(
                lambda each: each.kind.scope == "estimators"
            ),
            "tables/scale_window_sensitivity.csv": self._scoped(
                lambda each: each.kind.scope == "variants"
            ),
            "tables/stress_metrics.csv": self._against("stress"),
            "tables/correction_metrics.csv": self._against("correction"),
            "tables/gates.csv": map(self._gate, analysis.gates),
            "raw/leaderboards.csv": (
                [
                    each.label,
                    each.rank,
                    each.score,
                    as_json({k: None if math.isnan(v) else v for k, v in each.components.items()}),
                ]
                for board in analysis.standings.values()
                for each in board
            ),
        }
        if self._spec.confirmation:
            domains = confirmation.Domains(self._fits)
            plain["tables/exclusions.csv"] = confirmation.exclusions(self._fits)
            plain |= {
                "tables/domains.csv": domains.summaries(),
                "tables/contrasts.csv": domains.contrasts(),
            }
        required = contract.required(self._spec)
        yield from (
            (name, (contract.COLUMNS[name], lines))
            for name, lines in plain.items()
            if name in required
        )
        yield "tables/leaderboard.csv", self._leaderboard()
        yield from self._failures()

    def _stratum(self, place: Place) -> str:
        return self._fits.strata[place[0]][place[1]] if place else as_json(GLOBAL)

    def _aggregate(self, row: MetricRow) -> Line:
        metadata = {
            "aggregation": "mean_within_stratum" if row.place else "mean_over_strata",
            "n_attempted": row.attempted,
            "n_included": row.included,
            "n_missing": row.attempted - row.included,
            **({"reason": row.reason} if row.reason else {}),
        }
        return [
            row.subject,
            row.metric.label,
            row.value,
            self._stratum(row.place),
            as_json(_about(row.metric) | metadata),
        ]

    def _uncertainty(self, each: MetricInterval) -> Line:
        how = {
            "aggregate_bootstrap": "bootstrap",
            "paired_bootstrap_difference": "paired_bootstrap",
        }.get(each.kind, each.kind)
        about = (
            {"n_bootstrap": self._spec.uncertainty["n_bootstrap"]} if each.kind != "wilson" else {}
        )
        return [
            *(each.subject, each.metric.label, each.value, each.kind),
            f"{how}_within_stratum" if each.place else f"{how}_over_strata",
            *(
                each.level,
                each.low,
                each.high,
                self._stratum(each.place),
                as_json(_about(each.metric) | about),
            ),
        ]

    def _per_record(self, metric: Metric) -> Iterator[tuple[int, int, Line]]:
        """Each attempted record's id, estimator, metric, value and stratum."""
        fits = self._fits
        for series in metrics.series_of(fits, metric) if metric.kind.aggregate != "class" else ():
            # A ratio of means, or a spread, has no value on one record.
            values = series.value * (np.nan if metric.kind.aggregate in ("ratio", "spread") else 1)
            for (p, v), value in zip(
                np.argwhere(series.attempted).tolist(),
                values[series.attempted].tolist(),
                strict=True,
            ):
                yield (
                    p,
                    v,
                    [
                        fits.ids[p, v],
                        series.subject,
                        metric.label,
                        value,
                        fits.strata[fits.cell_of[p]][v],
                    ],
                )

    def _scoped(self, wanted: Callable[[Metric], bool]) -> Iterator[Line]:
        for metric in filter(wanted, self._spec.metrics):
            about = as_json(_about(metric))
            yield from (["per_series", *line, about] for _, _, line in self._per_record(metric))
        yield from (
            ["aggregate", None, *self._aggregate(row)]
            for row in self._analysis.rows
            if wanted(row.metric)
        )
        for each in (each for each in self._analysis.intervals if wanted(each.metric)):
            limits = {"ci_low": each.low, "ci_high": each.high} if math.isfinite(each.low) else {}
            about = as_json(
                _about(each.metric)
                | limits
                | {"uncertainty_type": each.kind, "ci_level": each.level}
            )
            yield [
                "uncertainty",
                None,
                each.subject,
                each.metric.label,
                each.value,
                self._stratum(each.place),
                about,
            ]

    def _against(self, scope: str) -> Iterator[Line]:
        spec, fits = self._spec, self._fits
        for metric in (each for each in spec.metrics if each.kind.scope == scope):
            partners = scopes.partners(spec, metric)
            for p, v, line in self._per_record(metric):
                spoiled = spec.conditions[v].contamination
                corrected = spec.conditions[v].correction
                partner = fits.ids.get((p, partners[v])) or fits.id_of(p, partners[v])
                if scope == "stress" and spoiled:
                    yield [*line, spoiled.name, partner, metric.nominal]
                elif corrected:
                    oracle = spec.conditions[partners[v]].correction
                    raw = fits.id_of(p, spec.index(spoiled, None)) if oracle else partner
                    yield [
                        *line,
                        corrected.name,
                        corrected.kind,
                        corrected.target,
                        raw,
                        oracle and partner,
                        oracle and oracle.name,
                    ]

    def _gate(self, judged: GateVerdict) -> Line:
        gate, measure = judged.target.gate, judged.measure
        stratum = (
            as_json(GLOBAL | gate["where"])
            if judged.is_global
            else self._stratum(judged.target.places[0])
        )
        return [
            *(
                gate["name"],
                judged.target.subject,
                gate["metric"],
                measure.value,
                stratum,
                measure.lower,
                measure.upper,
            ),
            *(*judged.limits, judged.verdict, gate["expect"], judged.name),
        ]

    def _leaderboard(self) -> Table:
        names = list(
            dict.fromkeys(name for board in self._spec.leaderboards for name in board["weights"])
        )
        fixed = contract.COLUMNS["tables/leaderboard.csv"]
        header = [
            *fixed[:3],
            *(f"metric__{name}" for name in names),
            *fixed[3:],
            *(f"ranked_on__{name}" for name in names),
        ]
        lines = (
            [
                *(each.label, each.rank, each.score, *map(each.components.get, names)),
                *(board, each.rank_low, each.rank_high, each.p_best, *map(each.losses.get, names)),
            ]
            for board, standings in self._analysis.standings.items()
            for each in standings
        )
        return header, lines

    def _failures(self) -> Iterator[tuple[str, Table]]:
        fits, spec = self._fits, self._spec
        fitted = fits.by_cell(fits.present)
        valid = fits.by_cell(np.isfinite(fits.numbers[..., 0]))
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

        def counts(subject: str, place: tuple[int, int], rows: list[MetricRow]) -> Line:
            total = sum(row.attempted for row in rows)
            missing = [row.attempted - row.included for row in rows]
            uncertain = sum(
                count for count, row in zip(missing, rows, strict=True) if row.metric.kind.interval
            )
            fits = int(fitted[place]) if subject in positions else 0
            invalid = fits and fits - int(valid[place][positions[subject]])
            return [
                total,
                sum(missing),
                uncertain,
                fits,
                invalid,
                invalid / fits if fits else None,
                sum(missing) / total if total else None,
            ]

        def lines(*, as_map: bool) -> Iterator[Line]:
            for (subject, place), rows in grouped.items():
                start = [subject, self._stratum(place)]
                parts = [strata[place].get(key) for key in keys]
                values = {row.metric.column: row.value for row in rows}
                yield (
                    [*start, *parts, *map(values.get, columns)]
                    if as_map
                    else [*start, *counts(subject, place, rows), *parts]
                )

        by_key = [f"stratum__{key}" for key in keys]
        yield (
            "tables/failures.csv",
            ([*contract.COLUMNS["tables/failures.csv"], *by_key], lines(as_map=False)),
        )
        header = [
            *contract.COLUMNS["tables/failure_map.csv"],
            *by_key,
            *(f"metric__{name}" for name in columns),
        ]
        yield "tables/failure_map.csv", (header, lines(as_map=True))


def _about(metric: Metric) -> dict[str, Any]:
    return {"nominal": metric.nominal} if metric.nominal else {}
