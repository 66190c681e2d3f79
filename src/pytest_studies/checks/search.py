"""The course of a hunt: halve the candidates, confirm the worst, and simplify it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from pytest_studies.checks import here, suspicion
from pytest_studies.checks.space import Point, Space
from pytest_studies.checks.suspicion import LOST, Suspicion
from pytest_studies.engine import spans
from pytest_studies.errors import StudyError
from pytest_studies.judging import looks
from pytest_studies.judging.regions import FAIL
from pytest_studies.runtime import seeds
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.result import Result

#: Of the budget: the first round's share, and that of all the rounds.
_FIRST_SHARE, _SEARCH_SHARE = 0.256, 0.77
#: Many laws with few replicates each find a small region more often than a few with many.
_FIRST, _MOST_CANDIDATES = 8, 2048
#: So many errors past a tolerance is no luck, and the other laws need not be waited for.
_GLARING = 6.0


@dataclass(frozen=True)
class Confirmation:
    """One law's ordinary verdicts."""

    point: Point
    study: Study
    result: Result

    @property
    def replicates(self) -> int:
        return max(task.replicates for task in self.study.tasks.values())

    @property
    def faults(self) -> set[str]:
        """The clauses that fail."""
        assert self.result._judgement
        failed = [v for v in self.result._judgement.verdicts if v.gates and v.outcome == FAIL]
        if any(each.loss and each.loss.exceeded for each in failed):
            return {LOST}
        return {each.name for v in failed for each in v.findings if each.outcome == FAIL}


def candidates(budget: int, alpha: float) -> int:
    """A smaller `alpha` has rarer errors, so each law needs more replicates."""
    count = int(budget * _FIRST_SHARE / (_FIRST * max(1, 0.05 / alpha)))
    return min(max(count, 2), _MOST_CANDIDATES)


@dataclass
class Search:
    """`study_of` makes a study with a scenario for each point."""

    space: Space
    study_of: Callable[[list[Point]], tuple[Study, dict[str, Point]]]
    allows: Callable[[Point], bool]
    fitter: here.Fitter
    budget: int
    #: By scenario: its point, and its replicates and worst clause when it was last looked at.
    points: dict[str, Point] = field(default_factory=dict)
    tried: dict[str, tuple[int, Suspicion]] = field(default_factory=dict)
    confirmations: list[Confirmation] = field(default_factory=list)

    @property
    def left(self) -> int:
        return self.budget - self.fitter.spent

    def worst(self, points: list[Point]) -> Confirmation | None:
        """The simplest law that was confirmed to fail, if any was."""
        study, self.points = self.study_of(points)
        tested = set[str]()
        for name in self._suspects(study):
            if name not in tested and self.left >= looks.FIRST:
                tested.add(name)
                if found := self._confirmed(name, study):
                    return self._simplified(found)
        return None

    def _suspects(self, study: Study) -> Iterator[str]:
        """A glaring one as soon as it shows, and then the worst of the last round."""
        fits, alive = here.StudyFits(study, self.fitter), list(study.tasks)
        size = max(int(self.budget * _FIRST_SHARE / len(alive)), _FIRST)
        alive = self._round(fits, alive, size)
        self._require_an_answer(fits, size)
        fits.require_sound(spans.clipped(fits.design.spans(), 0, size))
        while True:
            if self.tried[alive[0]][1].distance > _GLARING:
                yield alive[0]
            kept = alive[: math.ceil(len(alive) / 2)]
            if self.fitter.spent + len(kept) * size > self.budget * _SEARCH_SHARE:
                break
            alive = self._round(fits, kept, size := 2 * size)
        yield alive[0]
        yield from (name for name in alive[1:] if self.tried[name][1].distance > 0)

    def _round(self, fits: here.StudyFits, names: list[str], size: int) -> list[str]:
        """Bring those laws to that many replicates, and give them with the worst first."""
        stopped = fits.design.study.stopped(dict.fromkeys(names, size))
        wanted = [stopped.tasks[name].span(0, size) for name in names]
        fits.add(wanted)
        found = suspicion.of_laws(stopped, StudyDesign(stopped).answers(fits.shards, wanted), names)
        self.tried |= {name: (size, each) for name, each in found.items()}
        return sorted(found, key=lambda name: -found[name].distance)

    def _require_an_answer(self, fits: here.StudyFits, size: int) -> None:
        """A fit that fails on every sample of every law has a bug, or is called wrongly."""
        if all(each.clause == LOST and each.value == 1 for _, each in self.tried.values()):
            first = fits.design.answers(fits.shards, [fits.design.tasks[0].span(0, size)]).failures[
                0
            ]
            raise StudyError(
                f"hunt: no law gave any answer. On {first.places[0]}, {first.implementation!r} "
                f"failed so:\n{first.traceback or first.message}"
            )

    def _confirmed(self, name: str, study: Study) -> Confirmation | None:
        """On fresh samples. A fault that one sample proves need not recur on them."""
        size, worst = self.tried[name]
        is_proved = worst.distance == math.inf
        found = self._confirm(self.points[name], looks.FIRST if is_proved else self.left)
        if not found.faults and is_proved and self.left >= size:
            own = replace(study.record, scenarios={name: study.record.scenarios[name]})
            again = replace(study, record=replace(own, replicates=size, max_replicates=None))
            found = self._run(self.points[name], again)
        return found if found.faults else None

    def _confirm(self, point: Point, most: int) -> Confirmation:
        """The k-th has 1 / (k (k + 1)) of the error rate, so that all together keep to it."""
        study, k = self.study_of([point])[0], len(self.confirmations) + 1
        record = study.record
        level = 1 - (1 - record.margins.confidence_level) / (k * (k + 1))
        record = replace(
            record,
            seed=seeds.seed(record.seed, "confirmation", k) % 2**63,
            margins=replace(record.margins, confidence_level=level),
            max_replicates=min(most, looks.Looks.of(None, None, record.margins.alpha).most),
        )
        return self._run(point, replace(study, record=record))

    def _run(self, point: Point, study: Study) -> Confirmation:
        fits = here.StudyFits(study, self.fitter)
        result = fits.result()
        assert result._study
        self.confirmations.append(found := Confirmation(point, result._study, result))
        return found

    def _simplified(self, found: Confirmation) -> Confirmation:
        """Each factor in turn takes its simplest level at which the same clause is seen to fail."""
        most = max(2 * found.replicates, 3 * looks.FIRST)
        for name, factor in self.space.items():
            for level in factor.simpler(found.point[name]):
                if self.left < max(found.replicates, looks.FIRST):
                    return found
                if not self.allows(point := found.point | {name: level}):
                    continue
                simpler = self._confirm(point, min(most, self.left))
                if simpler.faults & found.faults:
                    found = simpler
                    break
        return found
