"""What the engine runs: tasks, each a law with the methods that are fitted to its samples.

A study's scenarios, its property cells and a benchmark's grid all become one of these.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pytest_studies.engine.recipe import Fingerprint
from pytest_studies.engine.shards import Held, Shard
from pytest_studies.engine.spans import Span

if TYPE_CHECKING:
    from pytest_studies.engine.table import Answers


@dataclass(slots=True, eq=False)
class Sample:
    """The data of one replicate, and the seed of every fit to it."""

    task: Task
    replicate: int
    data: Any
    seed: int
    #: A law may give several variants of a replicate, such as a clean and a spoiled one.
    variant: int = 0
    #: How many values it holds, where the design gathers samples into batches.
    size: int = 0
    #: Its position in the request that drew it.
    unit: int = 0
    #: What the law drew beside the data, and no fit may see.
    truth: Any = None


@dataclass(frozen=True)
class Lost:
    """What stands for the answer of a fit that gave none."""

    #: "error", "timeout", "crash" or "paired_input_missing".
    kind: str
    error_type: str = ""
    message: str = ""
    traceback: str = ""


@dataclass(frozen=True)
class Ingredients:
    """What is declared of a law or a method. All else that makes its answers is observed."""

    #: Its functions, and whatever they are given.
    values: object
    files: Sequence[str] = ()
    #: The R scripts and packages in whose sessions it runs.
    r_sources: Sequence[Path | str] = ()


@dataclass(frozen=True)
class Scope:
    """The project in which a design is observed. Paths start at the design's folder."""

    root: str
    #: The hash of each module that the declaration imports.
    modules: Mapping[str, str]
    #: The names under which the project is imported. They stay its own when it is installed.
    names: Collection[str]
    #: The files that the user lists, because they cannot be observed.
    listed: Sequence[str] = ()
    #: The file that declares the design; None if a script or a notebook does.
    declaration: str | None = None
    #: When the modules were hashed.
    taken: float = 0.0


class Method(ABC):
    """A way to answer samples."""

    name: str
    in_r: bool = False
    #: Whether a call costs it so much more than a sample that it should never be given just a few.
    wants_many: bool = False
    #: Whether it is given what the task's first method hands over, in place of the sample.
    follows: bool = False
    #: Whether its rows are on the first method's scale, where it names none.
    takes_scale: bool = False

    @abstractmethod
    def ingredients(self) -> Ingredients: ...

    def batches(self, samples: Sequence[Sample]) -> Iterable[Sequence[Sample]]:
        """The samples, grouped for calls of `fit`."""
        return [[sample] for sample in samples]

    @abstractmethod
    def fit(self, samples: Sequence[Sample], calling: Callable[[], None]) -> Sequence[Any]:
        """An answer for each sample. Each call of `calling` restarts the timeout."""


@dataclass(eq=False)
class Task(ABC):
    """A law, its number of replicates, and the methods that share its samples."""

    name: str
    #: Its position in the design.
    number: int
    replicates: int
    methods: Sequence[Method]

    @property
    def places(self) -> Sequence[str]:
        """The names under which its rows stand in the column `scenario`."""
        return [self.name]

    @property
    def key(self) -> str:
        """What its answers are stored under. It stays as other tasks come and go."""
        return self.name

    def label(self, method: Method) -> str:
        """What the recipe of one of its methods stands under."""
        return method.name

    def makers(self, method: Method) -> list[Method]:
        """A method, and the one whose output it is given, if it is."""
        return [method, self.methods[0]] if method.follows else [method]

    @abstractmethod
    def ingredients(self) -> Ingredients:
        """Those of its law."""

    def samples_read(self, values_in_one: float) -> int:
        """How many replicates its law's fingerprint is taken from."""
        return 1

    @abstractmethod
    def draw(self, replicate: int) -> Sequence[Sample]:
        """The variants of one replicate. The same number always gives the same ones."""

    def data(self, replicate: int) -> Any:
        return [each.data for each in self.draw(replicate)]

    def span(self, start: int, stop: int, without: Collection[str] = ()) -> Span:
        methods = tuple(each.name for each in self.methods if each.name not in without)
        return Span(self.number, start, stop, methods, tuple(range(self.variants)))

    def spans(self, without: Collection[str] = ()) -> list[Span]:
        """All its work, less some methods."""
        return [self.span(0, self.replicates, without)]

    @property
    def variants(self) -> int:
        return 1

    @property
    def batch(self) -> int:
        """Its own samples are gathered up to this many values before any fit."""
        return 0

    def places_in(self, span: Span) -> Sequence[str]:
        return self.places

    def samples_in(self, span: Span) -> int:
        return span.size

    def describe(self, replicate: int, method: str | None = None) -> str:
        """Name a replicate, and the method at work on it."""
        place = f"replicate {replicate} of {self.name!r}"
        return f"the fit of {method!r} to {place}" if method else f"the draw of {place}"


class Sheet(Protocol):
    """Where the answers of one shard are written down."""

    def keep(self, samples: Sequence[Sample]) -> None:
        """Note the variants of a replicate, before any fit."""

    def add(self, sample: Sample, step: int, answer: Any) -> None:
        """Note the answer, or the `Lost`, of the method at that position in the sample's task."""

    def contents(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """A shard's arrays and notes."""


class Design(ABC):
    """Tasks, and the rules by which their fits are run and written down."""

    #: The working directory of users' code.
    folder: Path
    tasks: Sequence[Task]
    timeout: float | None = None
    #: Whether a fit that fails can be recorded as lost, rather than stop the run.
    recording: bool = True
    #: Whether even one that kills its process is.
    records_crashes: bool = False
    #: Samples are gathered up to this many values before any fit. All tasks then share methods.
    batch: int = 0
    draws_in_r: bool = False
    #: Without one, nothing is observed, and so nothing can be reused.
    scope: Scope | None = None
    #: In a fit process: the fingerprints that it has taken, by their tasks' keys.
    drawn: dict[str, Fingerprint]
    #: In a fit process, if there is a scope. It is an `Observer`.
    observer: Any = None

    @property
    def variants(self) -> Sequence[str]:
        """What each variant of a replicate is stored under."""
        return [""]

    def ingredients(self, variant: int) -> Ingredients | None:
        """Of what makes a variant from a law's draw, if anything does."""
        return None

    def rules(self) -> object:
        """Whatever else decides an answer, or that a fit gave none."""
        return self.timeout

    @abstractmethod
    def parcel(self) -> Callable[[], Design]:
        """Something that can be pickled, and makes this design again in a fit process."""

    @abstractmethod
    def load(self) -> dict[str, Any]:
        """Get ready to fit, once in each process, and give the versions of what is used."""

    @abstractmethod
    def is_loss(self, error: BaseException) -> bool:
        """Whether a fit's error is a result, rather than a bug."""

    @abstractmethod
    def sheet(self) -> Sheet: ...

    @abstractmethod
    def answers(self, shards: Iterable[Shard], spans: Sequence[Span]) -> Answers:
        """The table of these spans, from shards that may hold more."""

    @abstractmethod
    def adopted(self, shard: Shard, held: Sequence[Held]) -> Shard:
        """An earlier run's shard in today's positions. It `held` more than its spans now say."""

    def of_laws(self) -> Design:
        """It for a process that only draws, and so need load no method."""
        return self

    def advice(self, task: Task, replicate: int) -> str:
        """How to look closer at a replicate that stopped the run."""
        return ""

    @cached_property
    def task_of(self) -> dict[str, Task]:
        """By place."""
        return {place: task for task in self.tasks for place in task.places}

    def spans(self, without: Collection[str] = ()) -> list[Span]:
        """All the work, less some methods."""
        return [span for task in self.tasks for span in task.spans(without)]

    def split(self, answers: Answers, spans: Iterable[Span]) -> tuple[Answers, Answers]:
        """The answers that lie in the spans, and the others."""
        return answers.split(by_place(self.tasks, spans))

    def methods_in(self, span: Span) -> list[Method]:
        return [each for each in self.tasks[span.task].methods if each.name in span.methods]

    def fed(self, span: Span) -> Span:
        """With the task's first method, if one of its own is given what that hands over."""
        is_fed = any(each.follows for each in self.methods_in(span))
        return span.with_first(self.tasks[span.task].methods[0].name) if is_fed else span

    def replicates(self, spans: Iterable[Span]) -> Iterator[tuple[Task, int]]:
        for span in spans:
            yield from ((self.tasks[span.task], each) for each in range(span.start, span.stop))


def by_place(tasks: Sequence[Task], spans: Iterable[Span]) -> dict[str, list[Span]]:
    found = defaultdict(list)
    for span in spans:
        for place in tasks[span.task].places_in(span):
            found[place].append(span)
    return found
