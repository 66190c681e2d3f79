"""What a statistic is: a measure of some arms, and its candidates for their lost replicates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from pytest_studies.judging.arms import ERROR, Arm
from pytest_studies.judging.bootstrap import Bootstrap
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Measure


class Context:
    """The margins and the resamples that a judgement shares between its statistics."""

    def __init__(self, margins: Margins, seed: int) -> None:
        self.margins = margins
        self.level = margins.confidence_level
        self.bootstrap = Bootstrap(seed, margins.bootstrap_replicates)


@dataclass(frozen=True)
class Statistic:
    """A number that a clause compares with a region."""

    #: Its name in the tables of failure accounting.
    id: ClassVar[str]
    #: The columns of `properties.csv` for its value and the ends of its interval, if it has any.
    columns: ClassVar[tuple[str | None, ...]] = (None, None, None)
    #: "cell", "pair" (a positive arm, then its control) or "ladder" (arms by increasing size).
    shape: ClassVar[str] = "cell"
    #: Whether the candidates reach the worst completion ("exact") or only list some.
    tier: ClassVar[str] = "enumerated"
    resampled: ClassVar[bool] = False
    #: A conservative method covers too often, but rejects too seldom.
    safe_when_low: ClassVar[bool] = False
    least_sizes: ClassVar[int] = 2

    @property
    def title(self) -> str:
        """The statistic in plain words."""
        raise NotImplementedError

    @property
    def other_title(self) -> str:
        """The title of its measure's `from_below` or `estimate`."""
        return self.title

    @property
    def label(self) -> str:
        """ "range" if lost values are assumed to lie among the survivors', else "support"."""
        return "range"

    @property
    def ranged_column(self) -> str:
        """The column whose range the candidates assume."""
        return ERROR

    @property
    def requires(self) -> str:
        """What a statistic that cannot be computed may have lacked."""
        return "values that are finite, and not all the same"

    def tier_on(self, arms: Sequence[Arm]) -> str:
        return self.tier

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        """The arms as this statistic reads them. `measure` and `candidates` are given these."""
        return arms

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        raise NotImplementedError

    def point(self, arms: Sequence[Arm]) -> float:
        """A resampled statistic's value without resampling, by which candidates are ranked."""
        raise NotImplementedError

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate] | None:
        """Completions of the arms, or None if a loss cannot be accounted for."""
        return None
