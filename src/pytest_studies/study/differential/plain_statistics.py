"""Each statistic, written again in the plainest way.

This shares no statistics code with the engine, and must not: it gathers each resample row by
row where the engine multiplies counts, and takes its quantiles from `scipy.stats`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import optimize, stats

from pytest_studies.runtime import seeds

Interval = tuple[float, float, float]
Stream = tuple[str, str]


@dataclass(frozen=True, eq=False)
class PlainCell:
    key: tuple[str, str]
    n: float
    bound: float | None
    ids: np.ndarray
    columns: dict[str, np.ndarray]
    truth_error: float = 0.0

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns.get(name, np.full(len(self.ids), np.nan))

    def keeping(self, ids: np.ndarray) -> PlainCell:
        kept = np.isin(self.ids, ids)
        if kept.all():
            return self
        columns = {name: values[kept] for name, values in self.columns.items()}
        return PlainCell(self.key, self.n, self.bound, self.ids[kept], columns, self.truth_error)


@dataclass(frozen=True)
class _Resamples:
    """Moments of the sample (element 0) and of each resample."""

    mean: np.ndarray
    sd: np.ndarray
    se: np.ndarray


class PlainStatistics:
    def __init__(self, seed: int, level: float, draws: int) -> None:
        self._seed, self._level, self._draws = seed, level, draws
        self._indices = functools.lru_cache(8)(self._draw)
        self._gathered = functools.lru_cache(64)(self._gather)
        self._rate = functools.cache(self._clopper_pearson)

    def _draw(self, stream: tuple[str, str], m: int) -> np.ndarray:
        rng = np.random.default_rng(seeds.seed(self._seed, "bootstrap", *stream))
        return np.array([np.arange(m), *(rng.integers(0, m, m) for _ in range(self._draws))])

    def _resampled(self, cell: PlainCell, stream: Stream) -> _Resamples:
        return self._gathered(cell["error"].tobytes(), cell["std_error"].tobytes(), stream)

    def _gather(self, error_bytes: bytes, se_bytes: bytes, stream: Stream) -> _Resamples:
        errors, ses = np.frombuffer(error_bytes), np.frombuffer(se_bytes)
        indices, moments = self._indices(stream, len(errors)), []
        # Squares leave the range of a float long before the values do.
        unit = abs(errors).max() or 1
        for rows in np.array_split(indices, 1 + indices.size // 30_000):
            e = errors[rows] / unit
            moments.append(
                [unit * e.mean(axis=1), unit * e.std(axis=1, ddof=1), ses[rows].mean(axis=1)]
            )
        return _Resamples(*np.hstack(moments))

    def _clopper_pearson(self, hits: float, m: int) -> Interval:
        tail = (1 - self._level) / 2
        lower = stats.beta.ppf(tail, hits, m - hits + 1) if hits else 0
        return hits / m, lower, stats.beta.isf(tail, hits + 1, m - hits) if hits != m else 1

    def _percentile(self, values: np.ndarray, *, one_sided: bool = False) -> Interval:
        tail = (1 - self._level) / (1 if one_sided else 2)
        finite = values[1:][np.isfinite(values[1:])]
        lower, upper = np.percentile(
            finite if len(finite) else [np.nan], [100 * tail, 100 - 100 * tail]
        )
        return values[0], lower, upper

    def _student(self, values: np.ndarray, unit: float = 1) -> Interval:
        sd, m = values.std(ddof=1) if np.ptp(values) else np.float64(0), len(values)
        half, mean = stats.t.isf((1 - self._level) / 2, m - 1) * sd / math.sqrt(m), values.mean()
        return mean / unit, (mean - half) / unit, (mean + half) / unit

    def _in_sds(self, values: np.ndarray) -> Interval:
        unit = _steady_sd(values)
        value, *ends = self._student(values, unit)
        if np.ptp(values):
            z = (values - values.mean()) / values.std(ddof=1)
            (_, both), (_, square) = np.cov(z, z**2)
            far = np.interp(np.mean(z**3), (-0.01, 0.01), (-1, 1)) * math.sqrt(
                max(_unseen_square(z) - 16, 0)
            )
            for at, side in enumerate((-1, 1)):
                in_sds = unit / values.std(ddof=1)
                b, m = ends[at] * in_sds, len(z)
                extra = side * max(side * (far - b * far**2 / 2), 0) if side * far > 0 else 0
                variance = max(1 - b * both + b * b * square / 4, 1) + extra**2 / m
                ends[at] = value + (ends[at] - value) * math.sqrt(variance) + extra / m / in_sds
        return value, ends[0], ends[1]

    def _distance(self, values: np.ndarray, unit: float) -> Interval:
        """The interval of the size of a mean."""
        mean, lower, upper = self._student(values, unit)
        return abs(mean), max(lower, -upper, 0), max(upper, -lower)

    def _ratio(self, ses: np.ndarray | None, errors: np.ndarray | None, power: int = 1) -> Interval:
        """The power mean of the SEs over the errors' SD."""
        ratio: Any = np.float64(1)
        pulls: Any = 0
        floor: Any = 0
        if errors is not None:
            unit = float(abs(errors).max())
            e, m = errors / unit, len(errors)
            z = (e - e.mean()) / e.std()
            ratio, pulls = ratio / (unit * e.std(ddof=1) * bool(np.ptp(e))), z**2 - 1
            floor = _unseen_square(z)
        if ses is not None:
            unit = float(abs(ses).max()) or 1
            s, m = (ses / unit) ** power, len(ses)
            ratio, pulls = (
                ratio * unit * s.mean() ** (1 / power),
                pulls - 2 / power * (s / s.mean() - 1),
            )
        if ratio == 0 or not np.isfinite(ratio):
            return ratio, ratio, ratio

        def quantile(share: float, extra: float) -> float:
            mean, variance = 1 + extra / m, (np.sum(pulls**2) + extra**2) / m**2
            if variance < 1e-24:
                return mean
            return float(stats.gamma.ppf(share, mean**2 / variance, scale=variance / mean))

        def unseen(values: Any) -> float:
            third = sorted(values.tolist())[-3:][0]
            return float(third * max(np.mean(values.clip(max=third) ** 2) / 2, 1))

        tail = (1 - self._level) / 2
        high = quantile(1 - tail, max(unseen(pulls), floor))
        low = min(quantile(tail, 0), 1 / quantile(1 - tail, max(unseen(-pulls), 0)))
        return ratio, ratio / np.sqrt(high), ratio / np.sqrt(low)

    def _se_ratio(self, statistic: Any, cell: PlainCell, power: int) -> Interval:
        ses = cell["implied_se" if getattr(statistic, "implied", False) else "std_error"]
        return self._ratio(ses, cell["error"], power)

    def rms_ratio(self, statistic: Any, cell: PlainCell) -> Interval:
        """An SE ratio with the root mean square SE in place of the mean."""
        with np.errstate(all="ignore"):
            return self._se_ratio(statistic, cell, 2)

    def _betting(self, values: np.ndarray) -> Interval:
        m, stakes = len(values), [0.5 / math.sqrt(len(values))]
        while stakes[-1] < 0.999:
            stakes.append(min(2 * stakes[-1], 0.999))

        def least(x: np.ndarray) -> float:
            low, high = 0.0, x.mean()
            for _ in range(45):
                mean = (low + high) / 2
                capital = np.mean([np.exp(np.log(1 - c + c * x / mean).sum()) for c in stakes])
                low, high = (mean, high) if capital >= 2 / (1 - self._level) else (low, mean)
            return low

        return values.sum() / m, least(values), 1 - least(1 - values)

    def measure(self, statistic: Any, cells: Sequence[PlainCell]) -> Interval:
        """The value and the interval. A statistic is read only for its class name and fields."""
        with np.errstate(all="ignore"):
            if statistic.shape == "pair":
                ids = np.intersect1d(cells[0].ids, cells[1].ids)
                found = self._of_pair(statistic, cells[0].keeping(ids), cells[1].keeping(ids))
            elif statistic.shape == "ladder":
                found = self._of_ladder(statistic, cells)
            else:
                found = self._of_cell(statistic, cells[0])
        value, lower, upper = np.broadcast_to(found, 3)
        return value, lower, upper

    def _of_cell(self, statistic: Any, cell: PlainCell) -> Interval | float:
        e, m = cell["error"], len(cell.ids)
        column = cell[f"extra:{getattr(statistic, 'column', '')}"]
        match type(statistic).__name__:
            case "Bias":
                values = column if statistic.column else e
                mean, low, high = (
                    self._in_sds(values) if statistic.standardized else self._student(values)
                )
                if statistic.column or not cell.truth_error:
                    return mean, low, high
                unit = _steady_sd(values) if statistic.standardized else 1
                more = (stats.norm.isf((1 - self._level) / 2) * cell.truth_error / unit) ** 2
                return (
                    mean,
                    mean - np.sqrt((mean - low) ** 2 + more),
                    mean + np.sqrt((high - mean) ** 2 + more),
                )
            case "Coverage":
                return self._rate(cell["covered"].sum(), m)
            case "RejectionRate":
                return self._rate(cell["rejected"].sum(), m)
            case "OverCoverage":
                rate, lower, _ = self._rate(cell["covered"].sum(), m)
                return rate if np.median(cell["implied_se"]) > 2 * _steady_sd(e) else lower
            case "SERatioPoint" | "SERatio":
                return self._se_ratio(statistic, cell, 1)
            case "Efficiency":
                factor = math.sqrt(cell.n) / (cell.bound or math.nan)
                if statistic.of == "reported":
                    value, lower, upper = factor * np.array(self._ratio(cell["std_error"], None))
                else:
                    value, upper, lower = factor / np.array(self._ratio(None, e))
                return value, lower, upper
            case "ColumnMean":
                if set(column) <= {0, 1}:
                    return self._rate(column.sum(), m)
                if not statistic.share:
                    return self._student(column)
                return self._betting(column) if 0 <= min(column) <= max(column) <= 1 else math.nan
            case "Uniformity":
                found = stats.ks_1samp(column, stats.uniform.cdf, method="asymp").statistic
                reach = math.sqrt(-math.log((1 - self._level) / 2) / (2 * m))
                return found, max(found - reach, 0), found + reach
            case "ColumnMaximum":
                return cast("tuple[float, float, float] | float", max(column.max(), -column.min()))
        return cast(
            "tuple[float, float, float] | float",
            statistic.function(
                {k.removeprefix("extra:"): v.copy() for k, v in cell.columns.items()}
            ),
        )

    def _of_pair(self, statistic: Any, first: PlainCell, second: PlainCell) -> Interval | float:
        e1, e0 = first["error"], second["error"]
        match type(statistic).__name__:
            case "CoverageGain":
                level = self._level if statistic.one_sided else (1 + self._level) / 2
                return _tango(first["covered"], second["covered"], level)
            case "Displacement":
                return self._distance(e0 - e1, _steady_sd(e1))
        r1, r0 = self._resampled(first, first.key), self._resampled(second, first.key)
        if type(statistic).__name__ == "RMSERatio":
            shrink = 1 - 1 / len(e1)
            mse1, mse0 = (r.mean**2 + shrink * r.sd**2 for r in (r1, r0))
            return self._percentile(np.sqrt(mse1 / mse0))
        if type(statistic).__name__ == "SpreadRatio":
            return self._percentile(r1.sd / r0.sd, one_sided=True)
        return self._percentile(r0.se / r0.sd - r1.se / r1.sd)

    def _of_ladder(self, statistic: Any, cells: Sequence[PlainCell]) -> Interval | float:
        if type(statistic).__name__ == "BiasBound":
            first, last = cells[0]["error"], cells[-1]["error"]
            fences = np.median(first) + 10 * _steady_sd(first) * np.array([-1, 1])
            small, tamed, large = (
                abs(e.mean()) + 2 * stats.sem(e) for e in (first, first.clip(*fences), last)
            )
            unit = min(small, tamed) if statistic.relative else 1
            _, lower, upper = self._distance(last, unit)
            return large / unit, lower, max(upper, large / unit)
        rungs = [self._resampled(cell, cell.key) for cell in cells]
        if type(statistic).__name__ == "BiasGrowth":
            return self._percentile(rungs[-1].mean / rungs[-1].sd - rungs[0].mean / rungs[0].sd)
        x = np.log([cell.n for cell in cells])[:, None]
        y = np.log(
            [
                {"empirical_sd": r.sd, "reported_se": r.se, "bias": abs(r.mean)}[statistic.of]
                for r in rungs
            ]
        )
        return self._percentile(((x - x.mean()) * (y - y.mean(axis=0))).mean(axis=0) / x.var())


def _unseen_square(z: np.ndarray) -> float:
    m, skewness, kurtosis = len(z), float(np.mean(z**3)), float(np.mean(z**4))
    return min(6 + m * skewness**2 / 3 + m * max(kurtosis - 3, 0) ** 2 / 12, 12 * kurtosis, 130)


def _steady_sd(values: np.ndarray) -> float:
    sd = values.std(ddof=1) if np.ptp(values) else np.float64(0)
    for tail, normal_range in ((25, 1.349), (1, 4.653)):
        low, high = np.percentile(values, [tail, 100 - tail])
        if not math.isclose(low, high, rel_tol=1e-12):
            return float(min(sd, 2 * (high - low) / normal_range))
    return sd


def _tango(first: np.ndarray, second: np.ndarray, level: float) -> Interval | float:
    m, b, c = len(first), np.sum(first * (1 - second)), np.sum(second * (1 - first))
    if np.isnan(b + c):
        return math.nan

    def bound(z: float) -> float:
        def distance(delta: float) -> float:
            h = (2 * m - b + c) * delta - b - c
            q = max(np.roots([2 * m, h, -c * delta * (1 - delta)]).real)
            return float(
                b - c - m * delta - z * math.sqrt(max(m * (2 * q + delta * (1 - delta)), 0))
            )

        edge, point = -math.copysign(1, z), (b - c) / m
        inner = point + 1e-12 * edge
        return edge if point == edge else optimize.brentq(distance, inner, edge)

    return (b - c) / m, bound(stats.norm.ppf(level)), bound(-stats.norm.ppf(level))
