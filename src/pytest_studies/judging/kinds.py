"""What judging asks of a kind of answer other than an estimate. Each is a file of `answers`."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pytest_studies.errors import wrong
from pytest_studies.judging.margins import Margins

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The column that names a row's kind. It is blank for an estimate.
KIND = "answer_kind"
#: Stands for the truth where two implementations are only compared.
NO_TRUTH: Any = object()
#: Some rows, as a function from a column's name to its floats. An absent column is all NaN.
Columns = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Promise:
    """What is claimed of one cell."""

    margins: Margins
    calibrated: bool = False
    conservative: bool = False
    #: A declared truth that is no number, and so is in no row.
    truth: Any = None


@dataclass(frozen=True)
class Aspect:
    """One of the things that two answers can differ in, on each shared sample."""

    name: str
    #: The table's columns that show it.
    columns: tuple[str, ...]
    #: In SEs, or the nearest thing to them that the kind has.
    gap: np.ndarray
    #: In multiples of what a sample that agrees may have.
    excess: np.ndarray


class Kind(ABC):
    """An answer becomes one row of floats in the fit process, however large it is."""

    #: The class that fits return.
    answer: ClassVar[type]
    #: The columns of its rows. A row is lost where the first is not finite.
    columns: ClassVar[tuple[str, ...]]
    #: Those by which a table from another tool is known to hold this kind.
    telltales: ClassVar[tuple[str, ...]]
    #: What its truth may be, in words.
    truths: ClassVar[str]
    #: Whether an array in it is one answer. Otherwise it holds one for each of several estimands.
    holds_arrays: ClassVar[bool] = False
    #: How many axes one answer's own array has.
    axes: ClassVar[int] = 0
    #: Whether another tool's table must state the truth.
    needs_truth: ClassVar[bool] = False
    #: The measures that the terminal shows.
    headline: ClassVar[tuple[str, ...]]
    #: The column that a plot of two methods' differences reads.
    compared: ClassVar[str]
    #: What its plot is called, and shows.
    picture: ClassVar[tuple[str, str]]

    @property
    def name(self) -> str:
        return self.answer.__name__

    @abstractmethod
    def accepts(self, truth: Any, *, is_drawn: bool) -> bool: ...

    def converted(self, value: Any) -> Any:
        """Another library's result as an answer of this kind; None if it is not one."""
        return None

    @abstractmethod
    def from_r(self, columns: Mapping[str, Any]) -> Any:
        """The answer that R's columns for one estimand hold; None if they hold another kind."""

    @abstractmethod
    def row(self, answer: Any, truth: Any, seed: Sequence[int]) -> dict[str, float]:
        """Raises `StudyError` for an answer that no luck could explain. It knows no margins."""

    def derived(self, rows: Columns, margins: Margins, seed: int) -> dict[str, np.ndarray]:
        """The columns that follow from others. Raises `StudyError` for impossible values."""
        return {}

    def stated(self, truth: Any) -> dict[str, float]:
        """The columns for a truth that another tool's table states."""
        try:
            return {"truth": float(truth)}
        except (TypeError, ValueError):
            raise wrong(f"the truth of {self.name} rows", truth, "a number") from None

    def in_a_cell(self, rows: Columns) -> dict[str, np.ndarray]:
        """What a property cell's clauses can read: `covered`, `rejected`, and extra columns."""
        return {self.columns[0]: rows(self.columns[0])}

    @abstractmethod
    def clauses(self, rows: Columns, claim: Promise) -> Iterable[Any]:
        """Its `Clause`s. With none, the cell is measured and not judged."""

    @abstractmethod
    def means(self, rows: Columns, margins: Margins) -> dict[str, np.ndarray]:
        """The measures that are the mean of a value of each replicate. NaN is left out."""

    def others(self, rows: Columns) -> dict[str, tuple[float, float]]:
        """Its other measures, with their Monte Carlo errors."""
        return {}

    def remark(self, rows: Columns) -> str | None:
        """What changes no verdict, but should be said."""
        return None

    def oddness(self, rows: Columns) -> np.ndarray:
        """It is largest for the replicate that is most worth looking at."""
        return rows(self.columns[0])

    @abstractmethod
    def aspects(self, first: Columns, second: Columns) -> list[Aspect]: ...

    @abstractmethod
    def plot(self, rows: Columns, margins: Margins, axes: Axes) -> None: ...


@functools.lru_cache(16)
def _weights(size: int, count: int) -> np.ndarray:
    return np.random.RandomState(size % 2**32).standard_normal((count, size))


def sketch(values: np.ndarray, count: int) -> list[float]:
    """A few fixed random projections of an array, which stand in for it in a row.

    The root mean square difference of two sketches estimates the distance between their arrays.
    """
    return [float(each) for each in _weights(values.size, count) @ values.ravel()]


def over(gap: np.ndarray, yardstick: np.ndarray | float) -> np.ndarray:
    """A gap in some unit. No gap is 0 in any unit, and any other is infinite in none."""
    return np.where(gap == 0, 0, np.nan_to_num(gap / yardstick, nan=np.inf, posinf=np.inf))
