"""What a statistic is: a measure of some arms, and its candidates for their lost replicates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_studies.deferred import special
from pytest_studies.judging import intervals
from pytest_studies.judging.arms import ERROR, Arm
from pytest_studies.judging.bootstrap import Bootstrap
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Measure

#: If 1% of the replicates had some fault, this many would all miss it with a chance under 1%.
PROOF = 459
#: A rough reading takes so many resamples at this tail, and then errs by this factor to the narrow.
ROUGH_DRAWS, _ROUGH_TAIL, _ROUGH_NARROWING = 200, 0.05, 0.8


class Context:
    """The level and the resamples that a judgement shares between its statistics.

    `level` is the margins' own, unless several looks have widened it. A `rough` context tells
    cheaply whether a clause that needs resamples is anywhere near being decided. At a look,
    nothing is `published`. Tipping points are searched for only where it is, and `tips` asks.
    """

    def __init__(
        self,
        margins: Margins,
        seed: int,
        level: float | None = None,
        *,
        rough: bool = False,
        published: bool = True,
        tips: bool = True,
    ) -> None:
        self.level, self.rough, self.published = level or margins.confidence_level, rough, published
        self.tips = tips and published
        self._shrinkage = (1 - self.level) / (1 - margins.confidence_level)
        self.bootstrap = Bootstrap(seed, ROUGH_DRAWS if rough else margins.bootstrap_replicates)

    def percentile(self, values: np.ndarray, m: int, *, one_sided: bool = False) -> Measure:
        """The percentile interval of a statistic, given its value and then its resamples.

        A widened level would leave too few resamples beyond each end. So the ends are read at
        the ordinary level, and moved out from the median as a normal law's would be.
        """
        tail = (1 - self.level) / (1 if one_sided else 2)
        read = _ROUGH_TAIL if self.rough else tail / self._shrinkage
        lower, upper = intervals.finite_quantiles(values[1:], read)
        if read != tail:
            centre = intervals.finite_quantiles(values[1:], 0.5)[0]
            stretch = special.ndtri(tail) / special.ndtri(min(read, 0.4))
            stretch *= _ROUGH_NARROWING if self.rough else 1
            lower, upper = (float(centre + stretch * (end - centre)) for end in (lower, upper))
        return Measure(float(values[0]), lower, upper, m)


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
    #: Whether a run may stop on it before the last look, and from how many replicates on a pass.
    can_stop: ClassVar[bool] = True
    least_replicates: ClassVar[int] = 0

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

    def meaning(self, *, too_high: bool) -> str:
        """What a fail means, where the name of its clause does not tell."""
        return ""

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
