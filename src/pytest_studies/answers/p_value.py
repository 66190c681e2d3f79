"""The answer of a test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.deferred import special
from pytest_studies.errors import StudyError, one_of, wrong
from pytest_studies.judging import kind_statistics as shared
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.kinds import NO_TRUTH, Aspect, Columns, Kind, Promise
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import at_least

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HYPOTHESES = ("alternative", "null")
#: One less a distribution function is 0 for any p-value under this.
_UNDERFLOW = 1e-15


@dataclass(slots=True)
class PValue:
    """A test's p-value. Its truth is "null" or "alternative".

    Under the null it must reject no more often than `alpha`, and under the alternative at least
    as often as `Margins.power`, if that is declared. A SciPy test result can stand for it.

    Parameters
    ----------
    p
        A number from 0 to 1.

    Examples
    --------
    >>> from scipy import stats
    >>> from pytest_studies import assert_valid
    >>> def z_test(x):
    ...     return PValue(2 * stats.norm.sf(abs(x.sum()) / len(x) ** 0.5))
    >>> assert_valid(z_test, draw=lambda rng, n: rng.normal(size=n), truth="null", n=9).passed
    True
    """

    p: Any


class OfPValue(Kind):
    answer = PValue
    columns = ("p_value", "null", "rejected")
    telltales = ("p_value",)
    truths = "'null' or 'alternative'"
    needs_truth = True
    headline = ("rejection_rate",)
    compared = "p_value"
    picture = (
        "p-value",
        "The share of p-values up to each level, less that level. Under the null, a valid test "
        "does not rise above the grey band, and an exact one stays in it.",
    )

    def accepts(self, truth: Any, *, is_drawn: bool) -> bool:
        return isinstance(truth, str) and truth in HYPOTHESES

    def converted(self, value: Any) -> Any:
        """SciPy and statsmodels spell it in the first way, and other libraries in the others."""
        names = (each for each in ("pvalue", "p_value", "pval") if hasattr(value, each))
        return next((PValue(getattr(value, name)) for name in names), None)

    def from_r(self, columns: Mapping[str, Any]) -> Any:
        if "p.value" in columns and "method" in columns:
            return PValue(columns["p.value"])
        is_alone = "p_value" in columns and not columns.keys() & {"estimate", "rejected"}
        return PValue(columns["p_value"]) if is_alone else None

    def row(self, answer: PValue, truth: Any, seed: Sequence[int]) -> dict[str, float]:
        p = values.number("the p-value", answer.p)
        if p < 0 or p > 1 + 1e-12:
            raise wrong("the p-value", p, "from 0 to 1")
        return {"p_value": min(p, 1), **({} if truth is NO_TRUTH else {"null": truth == "null"})}

    def derived(self, rows: Columns, margins: Margins, seed: int) -> dict[str, np.ndarray]:
        p = rows("p_value")
        values.require_all("a p-value", p, (p >= 0) & (p <= 1), "from 0 to 1")
        return {"rejected": _rejects(p, margins.alpha)}

    def stated(self, truth: Any) -> dict[str, float]:
        word = str(truth).strip().casefold()
        one_of("the truth of a p-value", word, HYPOTHESES)
        return {"null": word == "null"}

    def in_a_cell(self, rows: Columns) -> dict[str, np.ndarray]:
        """Under the null, a test covers when it does not reject."""
        covered = np.where(rows("null") == 1, 1 - rows("rejected"), np.nan)
        return {"rejected": rows("rejected"), "covered": covered, "p": rows("p_value")}

    def clauses(self, rows: Columns, claim: Promise) -> Iterable[Clause]:
        null, power = rows("null"), claim.margins.power
        if null.min() != null.max():
            raise StudyError(
                "a p-value's truth must be 'null' in every replicate of a scenario, or "
                "'alternative' in every one. For a mixture of the two, give Discoveries"
            )
        if null[0]:
            size = shared.size(claim.margins)
            yield from filter(None, [size.for_conservative() if claim.conservative else size])
            yield from [shared.uniformity("p_value")] * claim.calibrated
        elif power is not None:
            meanings = "The test misses this effect too often.", ""
            yield Clause(
                "power", shared.Mean("rejected", "power", meanings, share=True), at_least(power)
            )

    def means(self, rows: Columns, margins: Margins) -> dict[str, np.ndarray]:
        others = {
            f"rejection_rate_at_{at:.2f}": _rejects(rows("p_value"), at) for at in (0.01, 0.1)
        }
        return {"rejection_rate": rows("rejected"), **others}

    def oddness(self, rows: Columns) -> np.ndarray:
        return np.where(rows("null") == 0, rows("p_value"), -rows("p_value"))

    def aspects(self, first: Columns, second: Columns) -> list[Aspect]:
        """Each is read as the size of a normal statistic, whose unit is a standard error."""
        p = np.array([first("p_value"), second("p_value")])
        z = special.ndtri(p.clip(1e-300) / 2)
        gap = np.where((p.min(axis=0) == 0) & (p.max(axis=0) < _UNDERFLOW), 0, abs(z[0] - z[1]))
        return [Aspect("p-value", ("p_value",), gap, gap / 0.25)]

    def plot(self, rows: Columns, margins: Margins, axes: Axes) -> None:
        shared.plot_ecdf(rows("p_value"), margins.confidence_level, axes)
        axes.set_xlabel("p-value")


def _rejects(p: np.ndarray, level: float) -> np.ndarray:
    """A permutation test's p-value may be the level itself, up to rounding."""
    return np.asarray(p <= level * (1 + 1e-12), float)
