"""What the engine runs: tasks, each a law with the methods that are fitted to its samples.

A study's scenarios, its property cells and a benchmark's grid all become one of these.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pytest_studies.engine.spans import Span
from pytest_studies.engine.store import Shard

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


@dataclass(frozen=True)
class Lost:
    """What stands for the answer of a fit that gave none."""

    #: "error", "timeout", "crash" or "paired_input_missing".
    kind: str
    error_type: str = ""
    message: str = ""
    traceback: str = ""


class Method(ABC):
    """A way to answer samples."""

    name: str
    in_r: bool = False
    #: Whether it is given what the task's first method hands over, in place of the sample.
    follows: bool = False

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

    @abstractmethod
    def draw(self, replicate: int) -> Sequence[Sample]:
        """The variants of one replicate. The same number always gives the same ones."""

    def span(self, start: int, stop: int, without: Collection[str] = ()) -> Span:
        methods = tuple(each.name for each in self.methods if each.name not in without)
        return Span(self.number, start, stop, methods)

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

    def advice(self, task: Task, replicate: int) -> str:
        """How to look closer at a replicate that stopped the run."""
        return ""

    def spans(self, without: Collection[str] = ()) -> list[Span]:
        """All the work, less some methods."""
        return [task.span(0, task.replicates, without) for task in self.tasks]

    def split(self, answers: Answers, spans: Iterable[Span]) -> tuple[Answers, Answers]:
        """The answers that lie in the spans, and the others."""
        by_place = defaultdict(list)
        for span in spans:
            for place in self.tasks[span.task].places:
                by_place[place].append(span)
        return answers.split(by_place)

    def replicates(self, spans: Iterable[Span]) -> Iterator[tuple[Task, int]]:
        for span in spans:
            yield from ((self.tasks[span.task], each) for each in range(span.start, span.stop))
