"""The answer of a procedure that tests many hypotheses at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.errors import StudyError, one_of
from pytest_studies.judging import kind_statistics as shared
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.kinds import NO_TRUTH, Aspect, Columns, Kind, Promise, sketch
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import at_most

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: What may be controlled: the column whose mean it is, and its name in words.
_RATES = {
    "fdr": ("false_share", "false discovery rate"),
    "fwer": ("any_false", "family-wise error rate"),
}


@dataclass(slots=True)
class Discoveries:
    """Which of many hypotheses are rejected. Its truth is a Boolean array, true for a real effect.

    The rate that it `controls`, "fdr" or "fwer", must be at most `alpha`.

    Parameters
    ----------
    rejected
        A Boolean array with a place for each hypothesis.
    controls
        "fdr" for the false discovery rate, or "fwer" for the chance of any false discovery.

    Examples
    --------
    >>> from pytest_studies import assert_valid
    >>> def bonferroni(p):
    ...     return Discoveries(p <= 0.05 / len(p), controls="fwer")
    >>> nothing = np.zeros(20, bool)
    >>> assert_valid(bonferroni, draw=lambda rng, n: rng.random(n), truth=nothing, n=20).passed
    True
    """

    rejected: Any
    controls: str = "fdr"


class OfDiscoveries(Kind):
    answer = Discoveries
    columns = (
        *("discoveries", "false_discoveries", "real_effects", "false_share", "any_false"),
        *("null_effects", "controls_fwer", "sketch_1"),
    )
    telltales = ("discoveries", "false_discoveries")
    truths = "a Boolean array, which is true where an effect is real"
    holds_arrays = True
    headline = ("share_found",)
    compared = "discoveries"
    picture = (
        "discovery",
        "Each replicate's false discoveries, against all of its discoveries. A larger dot stands "
        "for more replicates. On the dashed line, the false share is the nominal rate.",
    )

    def accepts(self, truth: Any, *, is_drawn: bool) -> bool:
        return np.asarray(truth).dtype.kind == "b" and np.ndim(truth) > 0

    def converted(self, value: Any) -> Any:
        is_one = isinstance(value, np.ndarray) and value.dtype.kind == "b" and value.ndim
        return Discoveries(value) if is_one else None

    def from_r(self, columns: Mapping[str, Any]) -> Any:
        if "rejected" not in columns or "estimate" in columns:
            return None
        return Discoveries(columns["rejected"], columns.get("controls", ["fdr"])[0])

    def row(self, answer: Discoveries, truth: Any, seed: Sequence[int]) -> dict[str, float]:
        one_of("controls", answer.controls, _RATES)
        rejected = values.array("rejected", values.aligned(answer.rejected, truth))
        values.require_all("each of rejected", rejected, np.isin(rejected, (0, 1)), "True or False")
        row = {
            "discoveries": rejected.sum(),
            "controls_fwer": answer.controls == "fwer",
            "sketch_1": sketch(rejected, 1)[0],
        }
        if truth is NO_TRUTH:
            return row
        values.require_shape("rejected", rejected, (real := np.asarray(truth)).shape)
        return row | {
            "false_discoveries": rejected[~real].sum(),
            "real_effects": real.sum(),
            "null_effects": (~real).sum(),
        }

    def derived(self, rows: Columns, margins: Margins, seed: int) -> dict[str, np.ndarray]:
        found, false = rows("discoveries"), rows("false_discoveries")
        values.require_all(
            "false_discoveries", false, (false >= 0) & ~(false > found), "from 0 to discoveries"
        )
        return {"false_share": false / np.maximum(found, 1), "any_false": np.minimum(false, 1)}

    def in_a_cell(self, rows: Columns) -> dict[str, np.ndarray]:
        return {name: rows(name) for name in ("discoveries", "false_share", "any_false")}

    def clauses(self, rows: Columns, claim: Promise) -> Iterable[Clause]:
        """It is read as a size, with no lower limit. With no true null, nothing could fail."""
        if not rows("null_effects").any():
            return
        fwer = np.nan_to_num(rows("controls_fwer"))
        if fwer.min() != fwer.max():
            raise StudyError("Discoveries must control the same rate in every replicate")
        (column, words), size = (
            _RATES[name := "fwer" if fwer[0] else "fdr"],
            shared.size(claim.margins),
        )
        rate = shared.Mean(
            column, words, ("", "Too many discoveries are false."), size.ideal, share=True
        )
        yield Clause(name, rate, size.region, tolerance=at_most(claim.margins.size_tolerance[1]))

    def means(self, rows: Columns, margins: Margins) -> dict[str, np.ndarray]:
        true = rows("discoveries") - rows("false_discoveries")
        return {
            **{name: rows(column) for name, (column, _) in _RATES.items()},
            "share_found": true / rows("real_effects"),
            "discoveries": rows("discoveries"),
        }

    def remark(self, rows: Columns) -> str | None:
        finds_none = rows("real_effects").any() and not rows("discoveries").any()
        return "it never discovers anything, which controls any rate" if finds_none else None

    def oddness(self, rows: Columns) -> np.ndarray:
        return rows("false_discoveries")

    def aspects(self, first: Columns, second: Columns) -> list[Aspect]:
        """Two agree only if they reject the same. The gap is the least that they differ by."""
        counts = abs(first("discoveries") - second("discoveries"))
        gap = np.maximum(counts, abs(first("sketch_1") - second("sketch_1")) > 1e-9)
        return [
            Aspect("set of discoveries, here given by its size,", ("discoveries",), gap, 2 * gap)
        ]

    def plot(self, rows: Columns, margins: Margins, axes: Axes) -> None:
        pairs = np.array([rows("discoveries"), rows("false_discoveries")])
        (found, false), counts = np.unique(pairs, axis=1, return_counts=True)
        axes.scatter(found, false, 1 + 60 * counts / counts.max(), linewidths=0)
        axes.axline((0, 0), slope=margins.alpha, color="black", linewidth=0.7, linestyle="--")
        axes.set(xlabel="discoveries", ylabel="false ones")
        axes.locator_params(integer=True)
