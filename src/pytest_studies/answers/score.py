"""Any number by which a fit is scored, such as a loss."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.judging import kind_statistics as shared
from pytest_studies.judging import spreads
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.kinds import Aspect, Columns, Kind, Promise, over
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Region

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(slots=True)
class Score:
    """A loss, or any other number. Its truth is a region in which its mean must lie, or None.

    Parameters
    ----------
    value
        This replicate's number.

    Examples
    --------
    >>> from pytest_studies import assert_valid, rules
    >>> def loss(x):
    ...     return Score(np.median(x) ** 2)
    >>> small = rules.at_most(0.1)
    >>> assert_valid(loss, draw=lambda rng, n: rng.normal(size=n), truth=small, n=25).passed
    True
    """

    value: Any


class OfScore(Kind):
    answer = Score
    columns = telltales = ("score",)
    truths = "None, or a region such as rules.at_most(0.3)"
    headline = ("score",)
    compared = "score"
    picture = "score", "The scores of the replicates. The line is their mean."

    def accepts(self, truth: Any, *, is_drawn: bool) -> bool:
        return not is_drawn and (truth is None or isinstance(truth, Region))

    def from_r(self, columns: Mapping[str, Any]) -> Any:
        return Score(columns["score"]) if "score" in columns and "estimate" not in columns else None

    def row(self, answer: Score, truth: Any, seed: Sequence[int]) -> dict[str, float]:
        return {"score": values.number("the score", answer.value)}

    def clauses(self, rows: Columns, claim: Promise) -> Iterable[Clause]:
        if claim.truth is not None:
            meanings = "The mean score is too low.", "The mean score is too high."
            yield Clause("score", shared.OpenMean("score", "mean score", meanings), claim.truth)

    def means(self, rows: Columns, margins: Margins) -> dict[str, np.ndarray]:
        return {"score": rows("score")}

    def oddness(self, rows: Columns) -> np.ndarray:
        return np.asarray(abs(rows("score") - np.median(rows("score"))))

    def aspects(self, first: Columns, second: Columns) -> list[Aspect]:
        """In SDs of the scores."""
        unit = min(spreads.robust_sd(each("score")) for each in (first, second))
        gap = abs(first("score") - second("score"))
        gap = over(np.where(gap <= 1e-14 * abs(first("score")), 0, gap), unit)
        return [Aspect("score", ("score",), gap, gap / 0.25)]

    def plot(self, rows: Columns, margins: Margins, axes: Axes) -> None:
        axes.hist(rows("score"), 40)
        axes.axvline(rows("score").mean(), color="black", linewidth=0.7)
        axes.set(xlabel="score", ylabel="replicates")
        axes.locator_params(axis="x", nbins=4)
