"""Summing a metric up by cell and over cells, on the records and on resamples of their parents.

Along the first axis of every result, element 0 is the statistic itself, and the others are draws.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.metrics import Series
from pytest_studies.judging import measures, spreads
from pytest_studies.judging.measures import Replicates
from pytest_studies.runtime import seeds


def finite_mean(
    values: np.ndarray, axis: int | tuple[int, ...], weights: np.ndarray | float = 1.0
) -> np.ndarray:
    kept = np.isfinite(values) * weights
    with np.errstate(all="ignore"):
        return (np.where(kept > 0, values, 0) * kept).sum(axis) / kept.sum(axis)


def spread(draws: np.ndarray) -> np.ndarray:
    """The SD of the finite draws."""
    return np.sqrt(finite_mean((draws[1:] - finite_mean(draws[1:], 0)) ** 2, 0))


def percentiles(draws: np.ndarray, level: float) -> np.ndarray:
    """The equal-tailed limits of the finite draws, interpolated linearly."""
    ordered = np.sort(np.where(np.isfinite(draws[1:]), draws[1:], np.nan), axis=0)
    tails = np.reshape([(1 - level) / 2, (1 + level) / 2], (2, *[1] * (draws.ndim - 1)))
    position = tails * np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
    below, above = (
        np.take_along_axis(ordered, at(position).astype(int), axis=0) for at in (np.floor, np.ceil)
    )
    return np.asarray(below + position % 1 * (above - below))


class Resamples:
    """Root parents are drawn with replacement within each cell, and their descendants go with them.

    Observed series have no replicates, so there it is the series that are drawn.
    """

    def __init__(self, fits: Fits, draws: int) -> None:
        self.fits, self.spec, self.draws = fits, fits.spec, draws
        self._remembered: dict[int, np.ndarray] = {}

    def _draw(self, size: int, label: str) -> np.ndarray:
        rng = seeds.stream(
            self.spec.uncertainty.seed or 0, "resample", self.spec.manifest_id, label
        )
        counts = np.ones((self.draws + 1, size), np.uint8)
        for row in counts[1:]:
            row[:] = np.bincount(rng.integers(0, size, size), minlength=size)
        return counts

    def counts(self, g: int) -> np.ndarray:
        """How often each draw takes each parent of a cell."""
        cell = self.spec.cells[g]
        if cell.replicates == 1:
            return np.ones((self.draws + 1, 1), np.uint8)
        if g not in self._remembered:
            self._remembered[g] = self._draw(cell.replicates, cell.key)
        return self._remembered[g]

    @cached_property
    def cell_weights(self) -> np.ndarray | float:
        if not self.spec.observational:
            return 1.0
        order = np.argsort(
            np.argsort([cell.series["record_id"] for cell in self.spec.cells if cell.series])
        )
        return self._draw(len(order), "series")[:, order, None]

    def means(self, values: np.ndarray) -> np.ndarray:
        """The mean of the values that are not missing, by draw, cell and condition."""
        starts, conditions = self.spec.starts, values.shape[1]
        if self.spec.observational:
            return np.broadcast_to(values, (self.draws + 1, *values.shape))
        both = np.hstack([np.nan_to_num(values), ~np.isnan(values)])
        means = np.full((self.draws + 1, len(starts) - 1, conditions), np.nan)
        for g in np.flatnonzero(self.fits.by_cell(both[:, conditions:]).any(axis=1)).tolist():
            counts, block = self.counts(g), both[starts[g] : starts[g + 1]]
            parts = np.array_split(counts, 1 + counts.size // 2**22)
            sums = np.vstack([part.astype(float) @ block for part in parts])
            with np.errstate(invalid="ignore"):
                means[:, g] = sums[:, :conditions] / sums[:, conditions:]
        return means


@dataclass(frozen=True)
class _Weighted(Replicates):
    """A cell's answers on many resamples at once. `counts` is by draw and replicate."""

    counts: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.counts @ values / self.counts.sum(axis=1))

    def root_mean_square(self, values: np.ndarray) -> np.ndarray:
        unit = spreads.magnitude(values)
        return unit * np.sqrt(self.mean((values / unit) ** 2))

    def sd(self, values: np.ndarray) -> np.ndarray:
        centred, size = values - values.mean(), self.counts.sum(axis=1)
        total = self.root_mean_square(centred)
        share = 1 - (self.mean(centred) / total) ** 2
        return np.where(total > 0, total * np.sqrt(np.maximum(share, 0) * size / (size - 1)), 0)


class Aggregate:
    """One series by cell, and over any set of cells."""

    def __init__(self, series: Series, resamples: Resamples) -> None:
        self.series, self._resamples, self._kind = series, resamples, series.metric.kind.aggregate
        fits = resamples.fits
        self.attempted, self.included, self.unscored = (
            fits.by_cell(each).astype(int)
            for each in (series.attempted, series.included, series.unscored)
        )
        #: The cells that have a row.
        self.listed = self.attempted + self.unscored > 0

    @cached_property
    def _means(self) -> list[np.ndarray]:
        series, parts = self.series, [self.series.value]
        if self._kind == "ratio":
            parts.append(series.source.partner(series.source.size) + 0 * series.value)
        return [self._resamples.means(each) for each in parts]

    @cached_property
    def _spreads(self) -> tuple[np.ndarray, np.ndarray]:
        """A measure of whole cells: its draws, and its Monte Carlo error."""
        series, resamples, starts = self.series, self._resamples, self._resamples.spec.starts
        draws = np.full((resamples.draws + 1, *self.included.shape), np.nan)
        errors, measure = draws[0].copy(), measures.SPREADS[series.metric.name]
        for g, v in np.argwhere(self.included > 1).tolist():
            kept = np.flatnonzero(series.included[starts[g] : starts[g + 1], v])
            columns = (getattr(series.source, each.name) for each in fields(Replicates))
            own = [each[starts[g] + kept, v] for each in columns]
            with np.errstate(all="ignore"):
                draws[:, g, v] = measure(_Weighted(*own, resamples.counts(g)[:, kept] * 1.0))[0]  # type: ignore[call-arg]
                draws[0, g, v], errors[g, v] = measure(Replicates(*own))
        return draws, errors

    def _ratio(self, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.where(
                bottom > self.series.metric.options["denominator_epsilon"], top / bottom, np.nan
            )

    @cached_property
    def cells(self) -> np.ndarray:
        if self._kind == "ratio":
            return self._ratio(*self._means)
        if self._kind == "spread":
            return self._spreads[0]
        (mean,) = self._means
        if self._kind == "distance":
            return abs(mean - (self.series.metric.nominal or 0))
        return np.sqrt(mean) if self._kind == "rmse" else mean

    def over(self, chosen: np.ndarray | None = None, *, centre: float | None = None) -> np.ndarray:
        """The equal-weight mean of the chosen cells, or of their distances from a `centre`."""
        chosen = self.listed if chosen is None else chosen
        if self._kind == "class":
            return self._of_classes(chosen)
        weights = chosen * self._resamples.cell_weights
        if self._kind == "ratio":
            return self._ratio(*(finite_mean(each, (1, 2), weights) for each in self._means))
        return finite_mean(
            self.cells if centre is None else abs(self.cells - centre), (1, 2), weights
        )

    def _of_classes(self, chosen: np.ndarray) -> np.ndarray:
        series, resamples = self.series, self._resamples
        parents, conditions = np.nonzero(series.included & chosen[resamples.fits.cell_of])
        scores = series.value[parents, conditions]
        positive = series.source.truth[parents, conditions] == 1
        counts = np.hstack([resamples.counts(g) for g in range(len(resamples.spec.cells))])
        levels, ranks = np.unique(scores, return_inverse=True)
        threshold = series.metric.options.get("threshold")
        called = levels >= (0.5 if threshold is None else threshold)
        found = np.empty(len(counts))
        with np.errstate(invalid="ignore"):
            for draw, weights in enumerate(counts):
                ones, zeros = (
                    np.bincount(ranks, weights[parents] * side, len(levels))
                    for side in (positive, ~positive)
                )
                ones, zeros = ones / ones.sum(), zeros / zeros.sum()
                found[draw] = {
                    "roc_auc": ones @ (zeros.cumsum() - zeros / 2),
                    "true_positive_rate": ones @ called,
                    "false_positive_rate": zeros @ called,
                    "balanced_accuracy": (ones @ called + zeros @ ~called) / 2,
                }[series.metric.name]
        return found if len(levels) else found * np.nan

    @cached_property
    def cell_mcse(self) -> np.ndarray:
        fits, count = self._resamples.fits, self.included
        if self._resamples.spec.observational or self._kind == "class":
            return np.full(count.shape, np.nan)
        if self._kind == "spread":
            return self._spreads[1]
        mean = self._means[0][0]
        squares = fits.by_cell(np.nan_to_num(self.series.value - mean[fits.cell_of]) ** 2)
        with np.errstate(all="ignore"):
            error = np.sqrt(squares / (count - (self._kind != "rate")) / count)
            if self._kind == "rmse":
                error = np.where(error == 0, 0, error / (2 * np.sqrt(mean)))
        return np.where(
            count < 2, np.nan, spread(self.cells) if self._kind in ("ratio", "distance") else error
        )

    def faults(self) -> np.ndarray:
        """How often the estimator failed, in each draw. Every cell counts equally."""
        resamples, faults = self._resamples, self.series.faults
        if not faults.any():
            return np.zeros(resamples.draws + 1)
        means = resamples.means(np.where(resamples.fits.present, faults, np.nan))
        return finite_mean(means, (1, 2), resamples.cell_weights)

    def mcse(self, draws: np.ndarray) -> float:
        """Of a statistic over cells. One cell with a single value leaves it unknown."""
        alone = (self.included == 1).any() or self._resamples.spec.observational
        return math.nan if alone else float(spread(draws))
