"""An interval or a band, with no point estimate."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.errors import StudyError
from pytest_studies.judging import kind_statistics as shared
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.kinds import NO_TRUTH, Aspect, Columns, Kind, Promise, over, sketch
from pytest_studies.judging.margins import Margins

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SKETCH = ("sketch_1", "sketch_2", "sketch_3", "sketch_4")
_SHOWN = 100


@dataclass(slots=True)
class Interval:
    """A confidence or prediction interval, or with arrays a band. An end may be infinite.

    Its truth is a number, or an array of the same shape. A replicate's coverage is the share of
    its points that are covered or, if it is `simultaneous`, whether all are. SciPy's
    confidence-interval object can stand for it.

    Parameters
    ----------
    lower, upper
        Numbers, or for a band arrays.
    simultaneous
        Whether a band promises to cover all its points at once.

    Examples
    --------
    >>> from pytest_studies import Draw, assert_valid
    >>> def draw(rng, n):
    ...     return Draw(rng.random(n), truth=rng.random())
    >>> assert_valid(lambda x: Interval(x.min(), x.max()), draw=draw, n=39).passed
    True
    """

    lower: Any
    upper: Any
    simultaneous: bool = False


def _of_points(lower: np.ndarray, upper: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(invalid="ignore"):
        width = np.where(lower == upper, 0, upper - lower)
        outside = np.maximum(np.maximum(lower - truth, truth - upper), 0)
    return {
        "infinite_share": np.where(np.isnan(width), np.nan, np.isinf(width)),
        "covered_share": np.where(np.isnan(outside), np.nan, outside == 0),
        "width": np.where(np.isinf(width), np.nan, width),
        "miss_distance": np.where(np.isinf(width), np.nan, outside),
    }


def _require_in_order(lower: np.ndarray, upper: np.ndarray) -> None:
    for at in np.flatnonzero(lower > upper):
        raise StudyError(f"the lower end {lower.flat[at]} is above the upper end {upper.flat[at]}")


class OfInterval(Kind):
    answer = Interval
    columns = (
        *("infinite_share", "covered_share", "ci_lower", "ci_upper", "covered", "width"),
        *("miss_distance", "points", *_SKETCH),
    )
    telltales = ("ci_lower", "ci_upper")
    truths = "a number or an array of numbers"
    holds_arrays = needs_truth = True
    headline = ("mean_width",)
    compared = "width"
    picture = (
        "interval",
        "The first intervals, less their truth, with the misses in orange. For a band, the share "
        "of its points that each replicate covers. The dashed line is the nominal coverage.",
    )

    def accepts(self, truth: Any, *, is_drawn: bool) -> bool:
        return values.is_number(truth) or np.asarray(truth).dtype.kind in "iuf"

    def converted(self, value: Any) -> Any:
        # A bootstrap's result holds one, where a test's result has a method of that name.
        value = getattr(value, "confidence_interval", value)
        is_one = isinstance(value, tuple) and hasattr(value, "low") and hasattr(value, "high")
        return Interval(value.low, value.high) if is_one else None

    def from_r(self, columns: Mapping[str, Any]) -> Any:
        for ends in (self.telltales, ("lower", "upper")):
            if columns.keys() >= set(ends) and "estimate" not in columns:
                lower, upper = (np.squeeze(columns[end]) for end in ends)
                return Interval(lower, upper, bool(np.all(columns.get("simultaneous", False))))
        return None

    def row(self, answer: Interval, truth: Any, seed: Sequence[int]) -> dict[str, float]:
        lower = values.array("its lower end", values.aligned(answer.lower, truth))
        upper = values.array("its upper end", values.aligned(answer.upper, truth))
        shape = max(lower.shape, upper.shape, key=len) if truth is NO_TRUTH else np.shape(truth)
        # One interval may serve every point, as a tolerance interval does.
        for end, name in ((lower, "its lower end"), (upper, "its upper end")):
            if end.size > 1:
                values.require_shape(name, end, shape)
        lower, upper = (
            np.broadcast_to(e if e.size > 1 else e.item(), shape) for e in (lower, upper)
        )
        _require_in_order(lower, upper)
        if not shape:
            return {"ci_lower": float(lower), "ci_upper": float(upper)}
        found = _of_points(
            lower, upper, np.full(shape, np.nan if truth is NO_TRUTH else truth, float)
        )
        is_finite, ends = ~np.isnan(found["width"]), np.array([lower, upper])
        row = {name: found[name].mean() for name in ("infinite_share", "covered_share")}
        row |= {
            name: found[name][is_finite].mean()
            for name in ("width", "miss_distance")
            if is_finite.any()
        }
        if answer.simultaneous:
            row["covered_share"] = np.floor(row["covered_share"])
        sketched = sketch(np.where(np.isinf(ends), 0, ends), len(_SKETCH))
        return row | {"points": lower.size} | dict(zip(_SKETCH, sketched, strict=True))

    def derived(self, rows: Columns, margins: Margins, seed: int) -> dict[str, np.ndarray]:
        """A lone interval is stored as its ends, so that it serves under another truth too."""
        lower, upper, is_band = rows("ci_lower"), rows("ci_upper"), ~np.isnan(rows("points"))
        _require_in_order(lower, upper)
        found = _of_points(lower, upper, rows("truth"))
        found = {name: np.where(is_band, rows(name), each) for name, each in found.items()}
        return found | {"covered": np.where(is_band, np.nan, found["covered_share"])}

    def in_a_cell(self, rows: Columns) -> dict[str, np.ndarray]:
        return {name: rows(name) for name in ("covered", "covered_share")}

    def clauses(self, rows: Columns, claim: Promise) -> Iterable[Clause]:
        return shared.coverage("covered_share", claim, "The intervals miss the truth too often.")

    def means(self, rows: Columns, margins: Margins) -> dict[str, np.ndarray]:
        """The width, and the interval score of Gneiting and Raftery (2007), are of finite ones."""
        return {
            "coverage": rows("covered_share"),
            "mean_width": rows("width"),
            "interval_score": rows("width") + 2 / margins.alpha * rows("miss_distance"),
            "infinite_share": rows("infinite_share"),
        }

    def oddness(self, rows: Columns) -> np.ndarray:
        return np.nan_to_num(rows("miss_distance"))

    def aspects(self, first: Columns, second: Columns) -> list[Aspect]:
        """A quarter of the width stands in for a standard error."""

        def apart(name: str) -> np.ndarray:
            one, other = first(name), second(name)
            is_same = (one == other) | (np.isnan(one) & np.isnan(other))
            return np.where(is_same, 0, np.nan_to_num(abs(one - other), nan=np.inf, posinf=np.inf))

        points, width = (
            np.nan_to_num(first("points"), nan=0.5),
            np.fmin(first("width"), second("width")),
        )
        sketched = np.sqrt(np.mean([apart(name) ** 2 for name in _SKETCH], axis=0))
        gap = np.maximum.reduce([apart("ci_lower"), apart("ci_upper"), sketched])
        gap[(apart("infinite_share") > 0) | (apart("points") > 0)] = np.inf
        # A one-sided interval has no width, so the spread of its finite end stands in.
        ends = np.nan_to_num(
            [first(name) for name in (*self.telltales, _SKETCH[0])], posinf=0, neginf=0
        )
        width = np.where(width > 0, width, 4 * ends.sum(axis=0).std())
        shown = ("ci_lower", "ci_upper") if np.isnan(first("points")).all() else ("width",)
        name = "interval" if shown[1:] else "band, here given by its mean width,"
        return [
            Aspect(name, shown, over(gap, width / 4), over(gap / np.sqrt(2 * points), width / 10))
        ]

    def plot(self, rows: Columns, margins: Margins, axes: Axes) -> None:
        if not np.isnan(rows("points")).all():
            axes.hist(rows("covered_share"), 40, range=(0, 1))
            axes.axvline(1 - margins.alpha, color="black", linewidth=0.7, linestyle="--")
            axes.set(xlabel="share covered", ylabel="replicates")
            return
        ends = np.array([rows("ci_lower") - rows("truth"), rows("ci_upper") - rows("truth")])[
            :, :_SHOWN
        ]
        reach = 1.2 * abs(ends[np.isfinite(ends)]).max(initial=0) or 1
        low, high = ends.clip(-reach, reach)
        colours = ["C0" if each else "C1" for each in rows("covered_share")[:_SHOWN]]
        axes.vlines(np.arange(ends.shape[1]), low, high, colours, linewidth=0.6)
        axes.axhline(0, color="black", linewidth=0.7)
        axes.set(xlabel="replicate", ylabel="interval less the truth", ylim=(-reach, reach))
