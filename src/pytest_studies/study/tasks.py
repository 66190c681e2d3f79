"""A study's fits as the engine's tasks and methods."""

from __future__ import annotations

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.answers.batches import Batch, require_unmixed
from pytest_studies.answers.truths import Draw
from pytest_studies.engine import batching
from pytest_studies.engine.design import Ingredients, Method, Sample, Task
from pytest_studies.engine.spans import Span
from pytest_studies.engine.stopping import Stops
from pytest_studies.errors import StudyError
from pytest_studies.evidence import sources
from pytest_studies.runtime import hashing, rbridge, rsessions, seeds
from pytest_studies.study import grids
from pytest_studies.study.declare import (
    Cell,
    Fit,
    Parts,
    Reference,
    RMethod,
    RReference,
    Scenario,
    Settled,
)
from pytest_studies.study.record import StudyRecord

_SINGLY = "it draws random numbers, so it is given one sample at a time, and batched gains nothing"


@dataclass(eq=False)
class StudyTask(Task):
    """A law at one size.

    A scenario is one task. Property cells with the same law, size and fit are another.
    """

    methods: Sequence[StudyMethod]
    seed: int
    scenario: Scenario
    scenario_name: str | None
    #: 0 for a law that takes no size.
    n: int
    #: The property cells that it writes, each with its estimand and its number of replicates.
    cells: dict[tuple[str, str], tuple[str, int]] = field(default_factory=dict)
    #: The replicates of the twins that stopped before it did, by their names.
    twins: Mapping[str, int] = field(default_factory=dict)

    def spans(self, without: Collection[str] = ()) -> list[Span]:
        edges = itertools.pairwise(sorted({0, *self.twins.values(), self.replicates}))
        return [
            self.span(
                start, stop, [*without, *(k for k, end in self.twins.items() if end <= start)]
            )
            for start, stop in edges
        ]

    @property
    def places(self) -> list[str]:
        return ["/".join(key) for key in self.cells] or [self.name]

    def places_of(self, replicate: int) -> tuple[str, ...]:
        """Those that reach this replicate."""
        cells = ["/".join(key) for key, (_, count) in self.cells.items() if replicate < count]
        return tuple(cells or [self.name])

    @cached_property
    def _seeds(self) -> seeds.ReplicateSeeds:
        labels = ("property", self.n) if self.cells else ("replicate", self.name)
        return seeds.ReplicateSeeds(self.seed, *labels)

    @cached_property
    def estimands(self) -> list[str]:
        return sorted({estimand for estimand, _ in self.cells.values()} or self.scenario.truth)

    @cached_property
    def parts(self) -> Mapping[str, Parts]:
        return self.scenario.parts if isinstance(self.scenario, Settled) else {}

    @cached_property
    def declared_names(self) -> list[str]:
        """The scenario's estimands, with each array of them under its one name."""
        whole = {name: own for own, parts in self.parts.items() for name in parts.names}
        return list(dict.fromkeys(whole.get(name, name) for name in self.scenario.truth))

    @cached_property
    def is_lone(self) -> bool:
        return len(self.scenario.truth) == 1 and not self.parts

    @cached_property
    def is_drawn(self) -> bool:
        return isinstance(self.scenario, Settled) and bool(self.scenario.drawn)

    @property
    def factors(self) -> dict[str, Any]:
        """A cell may have another size than the scenario that it names."""
        factors = self.scenario.factors
        return {**factors, **({"n": self.n} if factors and self.n else {})}

    @cached_property
    def batch(self) -> int:
        return batching.BATCH_VALUES * any(isinstance(each, InBatches) for each in self.methods)

    def label(self, method: Method) -> str:
        return f"the fit of {self.name}" if self.cells else method.name

    def ingredients(self) -> Ingredients:
        law: Any = self.scenario.draw
        if isinstance(law, grids.GridLaw):
            law = law.function, law.arguments, law.size
        streams = self.seed, self.n, bool(self.cells), self.scenario_name
        # A row holds no answer to an array or to a word, only how it fared against that truth.
        given = sorted(self.scenario.truth.items())
        read = [[k, v] for k, v in given if isinstance(v, str) or np.ndim(v)]
        own = [sorted(self.scenario.truth), self.estimands, self.places, *read]
        return Ingredients([law, streams, self.factors, *own, *[True] * self.is_drawn])

    def samples_read(self, values_in_one: float) -> int:
        """A grid has many laws to read before its first fit, so it reads only about 100 values."""
        is_gridded = self.scenario.factors and not self.cells
        count = int(100 // max(values_in_one, 1)) if is_gridded else 5000 // max(self.n, 1)
        return min(max(count, 2), 16)

    def sample_seed(self, replicate: int) -> int:
        return self._seeds.of_sample(replicate)

    def data(self, replicate: int) -> Any:
        return self.draw(replicate)[0].data

    def draw(self, replicate: int) -> Sequence[Sample]:
        """A law that uses the global generators is reproducible too."""
        seed, rng, fit_seed = self._seeds.take(replicate)
        seeds.seed_globals(seed)
        drawn = self.scenario.draw(rng, self.n)
        data, truth = (drawn.data, drawn.truth) if isinstance(drawn, Draw) else (drawn, None)
        size = 0
        if self.batch:
            # The law may write its next sample over this one, before the batch is fitted.
            data, truth = grids.copied(data), None if truth is None else grids.copied(truth)
            size = max(batching.size_of(data), batching.LEAST_SIZE)
        return [Sample(self, replicate, data, fit_seed, 0, size, truth=truth)]


class StudyMethod(Method):
    """A method of a study, or a reference."""

    def __init__(self, name: str, declared: Any, reference: Reference | None = None) -> None:
        self.name, self.declared, self.reference = name, declared, reference
        self.follows = bool(reference and reference.from_subject)
        self.takes_scale = bool(reference) and self.in_r
        self._calls: dict[Task, Callable[[Any, int], Any]] = {}

    def ingredients(self) -> Ingredients:
        """This runs in the study's folder."""
        folder, own = Path.cwd(), self.reference or self.declared
        is_listed = isinstance(own, Reference | RMethod)
        files = [
            hashing.relative(each, folder)
            for each in (files_of(self.name, own, folder) if is_listed else ())
        ]
        values = [self.name, self.follows, self.takes_scale]
        if not self.in_r:
            return Ingredients([values, self.declared], files)
        script = Path(self.declared.script)
        return Ingredients([values, script, dict(self.declared.args)], files, [script.resolve()])

    def bound_to(self, task: Any) -> Callable[[Any, int], Any]:
        """It as a function of a sample of that task, and a seed."""
        raise NotImplementedError

    def fit(self, samples: Sequence[Sample], calling: Callable[[], None]) -> Sequence[Any]:
        (sample,) = samples
        if sample.task not in self._calls:
            self._calls[sample.task] = self.bound_to(sample.task)
        seeds.seed_globals(sample.seed)
        calling()
        return [self._calls[sample.task](sample.data, sample.seed)]


class InPython(StudyMethod):
    def bound_to(self, task: StudyTask) -> Callable[[Any, int], Any]:
        return grids.bound(self.declared, task.factors, task.scenario_name)


class InBatches(InPython):
    """One that draws random numbers sees one sample at a time, so that batches cannot matter."""

    def __init__(self, name: str, declared: Any, reference: Reference | None = None) -> None:
        super().__init__(name, declared, reference)
        self._batched = batching.batched(declared)
        self.wants_many = not grids.named(declared, ["rng"], 1)
        self._filled = functools.cache(
            lambda task: grids.filled(declared, task.factors, task.scenario_name)
        )

    def batches(self, samples: Sequence[Sample]) -> Iterable[Sequence[Sample]]:
        # Checking a batch takes two more calls. And in one of two, the ends of an interval could
        # be taken for the samples.
        if self.wants_many and len(samples) > 3:
            return [samples]
        if len(samples) > 3:
            warnings.warn(_SINGLY, RuntimeWarning, stacklevel=1)
        return super().batches(samples)

    def fit(self, samples: Sequence[Sample], calling: Callable[[], None]) -> Sequence[Any]:
        if len(samples) == 1:
            return super().fit(samples, calling)

        def fitted(some: Sequence[Sample]) -> Batch:
            calling()
            return self._batched.fit([each.data for each in some], **self._filled(some[0].task))

        seeds.seed_globals(samples[0].seed)
        batch = fitted(samples)
        if seeds.globals_moved(samples[0].seed):
            self.wants_many = False
            raise RuntimeError(_SINGLY)
        require_unmixed(batch.fields, lambda at: fitted([samples[at]]).fields)
        return batch.answers


class InR(StudyMethod):
    in_r = True

    @cached_property
    def function(self) -> rsessions.Function:
        """The script's `fit`, once its package versions are verified."""
        rbridge.embedded().require(self.declared.packages, f"the script of {self.name!r}")
        with self.loading():
            return rsessions.function(Path(self.declared.script).resolve(), "fit", owner=self)

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        try:
            yield
        except rbridge.RError as error:
            script = self.declared.script
            raise StudyError(f"the script {script} of {self.name!r} failed: {error}") from None

    def bound_to(self, task: StudyTask) -> Callable[[Any, int], Any]:
        offered = {**task.factors, "scenario": task.scenario_name}
        named = {name: offered[name] for name in self.function.parameters[1:] if name in offered}
        return self.function.bind({**named, **self.declared.args})


def files_of(field: str, method: Reference | RMethod, folder: Path) -> list[Path]:
    """The sources that it declares: its script, what that sources outright, and what it lists."""
    found = sources.expand(method.sources, folder, f"{field}.sources")
    if isinstance(method, RReference | RMethod):
        script = (folder / method.script).resolve()
        if script.is_file():
            found += sources.r_sources(script)
        elif not getattr(method, "pending", None):
            raise StudyError(
                f"{field}.script is {str(method.script)!r}, which is no file in {folder}"
            )
    return found


def _method(name: str, fit: Fit, reference: Reference | None = None) -> StudyMethod:
    kind = InR if isinstance(fit, RMethod) else InBatches if batching.as_batched(fit) else InPython
    return kind(name, fit, reference)


def family_group(family: str) -> str:
    """The name under which the cells of a family stop. A scenario stops under its own."""
    return f"{family}/*"


def twin_group(scenario: str, reference: str) -> str:
    return f"{scenario};{reference}"


def tasks_of(record: StudyRecord, stops: Stops) -> list[StudyTask]:
    """Every task. One of cells is named `family/cell`, after its first."""
    methods = [_method(name, fit) for name, fit in record.fits.items()]
    references = [
        (_method(each.name, each.method, each), set(record.scenarios_of(each)))
        for each in record.references
        if not each.pending
    ]
    tasks = [
        StudyTask(
            name=name,
            number=number,
            replicates=stops.get(name, record.most_replicates),
            methods=[*methods, *(method for method, own in references if name in own)],
            seed=int(record.seed),
            scenario=scenario,
            scenario_name=name,
            n=int(scenario.n or record.n or 0),
            twins={
                each.name: stops[group]
                for each, _ in references
                if stops.get(group := twin_group(name, each.name), inf) < stops.get(name, 0)
            },
        )
        for number, (name, scenario) in enumerate(record.scenarios.items())
    ]
    return [*tasks, *_of_cells(record, methods[0], len(tasks), stops)]


def _of_cells(
    record: StudyRecord, lead: StudyMethod, first: int, stops: Stops
) -> Iterator[StudyTask]:
    shared: dict[object, StudyTask] = {}
    methods = {_identity(lead.declared): lead}
    fitted: list[Cell] = [cell for cell in record.cells if cell.base is None]
    for cell in sorted(fitted, key=lambda cell: (cell.family, cell.name)):
        (name, scenario), fit = record.law_of(cell), cell.fit or lead.declared
        n, replicates = int(cell.n or scenario.n or record.n or 0), cell.replicates
        method = methods.setdefault(_identity(fit), _method(lead.name, fit))
        task = shared.setdefault(
            (_identity(scenario.draw), name, n, method),
            StudyTask(
                name=f"{cell.family}/{cell.name}",
                number=first + len(shared),
                replicates=0,
                methods=[method],
                seed=int(record.seed),
                scenario=scenario,
                scenario_name=name,
                n=n,
            ),
        )
        replicates = int(replicates or stops.get(family_group(cell.family), record.most_replicates))
        task.cells[cell.family, cell.name] = cell.estimand or next(iter(scenario.truth)), replicates
        task.replicates = max(task.replicates, replicates)
    yield from shared.values()


def _identity(value: object) -> object:
    """Equal for one function, and for two partials of it with the same plain arguments."""
    if isinstance(value, functools.partial):
        keywords = sorted((name, _identity(each)) for name, each in value.keywords.items())
        return _identity(value.func), _identity(value.args), tuple(keywords)
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    if isinstance(value, str | int | float):
        return type(value), value
    if hasattr(value, "__func__") and hasattr(value, "__self__"):
        return id(value.__func__), id(value.__self__)
    return id(value)
