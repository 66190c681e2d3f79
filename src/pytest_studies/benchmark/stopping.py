"""Which of a benchmark's cells may stop at a look."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_studies.benchmark import gates, inherited, metrics, scopes
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine.spans import Span
from pytest_studies.engine.stopping import Course, Source, Stops
from pytest_studies.judging import early
from pytest_studies.judging.losses import Loss
from pytest_studies.judging.regions import FAIL, PASS, UNDECIDED


@dataclass(frozen=True)
class BenchmarkStopping:
    """Each cell with `replicates: auto` is a group. Those that one gate reads stop together."""

    spec: Spec

    @property
    def start(self) -> Course:
        assert self.spec.looks
        return Course.begun(self.spec.looks, list(self._positions))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {self.spec.cell_names[g]: g for g in self.spec.auto_cells}

    def spans(self, stops: Stops) -> list[Span]:
        spec = self.spec.stopped(stops)
        labels, variants = (*(m.label for m in spec.methods),), (*range(len(spec.conditions)),)
        return [Span(g, 0, cell.replicates, labels, variants) for g, cell in enumerate(spec.cells)]

    def settled(self, source: Source, course: Course) -> set[str]:
        spec, shards = self.spec.stopped(course.stops), source(self.spans(course.stops))
        return self.settled_by(Fits.of(spec, inherited.cut(self.spec, spec, shards)), course)

    def settled_in(self, stored: Fits, course: Course) -> set[str]:
        return self.settled_by(stored.first(self.spec.stopped(course.stops)), course)

    def settled_by(self, fits: Fits, course: Course) -> set[str]:
        going = {self._positions[name] for name in course.going}
        targets = scopes.all_targets(self.spec)
        cells = {name: {g for g, _ in each.places} & going for name, each in targets.items()}

        def without_the_open(candidates: set[int], *, is_rough: bool) -> set[int]:
            wanted = {name: targets[name] for name in targets if cells[name] & candidates}
            found = gates.judge(fits, wanted, rough=is_rough)
            left = candidates.difference(*(cells[v.name] for v in found if not self._is_known(v)))
            while split := [own for own in cells.values() if own & left and own - left]:
                left.difference_update(*split)
            return left

        close = without_the_open(self._precise(fits, going), is_rough=True)
        left = without_the_open(close, is_rough=False)
        return {self.spec.cell_names[g] for g in left}

    def _is_known(self, verdict: gates.GateVerdict) -> bool:
        assert self.spec.looks
        gate, missing = verdict.target.gate, verdict.missing
        # A gate's values may be those of several cells, and so more than a look's replicates.
        most = verdict.attempted * self.spec.looks.most // self.spec.looks.sizes[0]
        loss = Loss(verdict.attempted, missing, missing, gate.max_missing)
        of_loss = early.of_loss(loss, most, verdict.level)
        if of_loss != PASS:
            return of_loss == FAIL
        return early.of_finding(verdict.finding, verdict.level) != UNDECIDED

    def _precise(self, fits: Fits, cells: set[int]) -> set[int]:
        spec, looks = fits.spec, self.spec.looks
        assert looks
        wanted = (
            each for each in spec.metrics if looks.precision and each.kind.aggregate == "rate"
        )
        rates = [series.value for each in wanted for series in metrics.series_of(fits, each)]

        def of_cell(g: int) -> list[np.ndarray]:
            return [own for each in rates for own in each[spec.starts[g] : spec.starts[g + 1]].T]

        return {g for g in cells if looks.is_precise(of_cell(g), spec.cells[g].replicates)}
