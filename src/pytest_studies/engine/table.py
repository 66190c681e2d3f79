"""The one table of answers."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.engine.spans import Span
from pytest_studies.judging.failures import Failure

KEY = ["implementation", "scenario", "estimand", "replicate"]


@dataclass(frozen=True)
class Answers:
    """A row for each valid answer, under `KEY`, and a failure for each other.

    A row's `scenario` is its place: a scenario, a property cell, or a benchmark's cell.
    """

    rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=KEY))
    failures: Sequence[Failure] = ()

    @classmethod
    def joined(cls, parts: Iterable[Answers]) -> Answers:
        parts = list(parts)
        failures = [each for part in parts for each in part.failures]
        frames = [part.rows for part in parts if len(part.rows)]
        if not frames:
            return cls(failures=failures)
        return cls(pd.concat(frames, ignore_index=True) if frames[1:] else frames[0], failures)

    @property
    def charged(self) -> list[str]:
        """The methods that lost replicates."""
        return sorted({each.charged_to for each in self.failures})

    def split(self, spans: Mapping[str, Sequence[Span]]) -> tuple[Answers, Answers]:
        """The answers that lie in some span of their place, and the others."""
        codes, names = pd.factorize(self.rows["implementation"])
        replicates, chosen = self.rows["replicate"].to_numpy(), np.zeros(len(self.rows), bool)
        is_among = functools.cache(lambda methods: np.array([name in methods for name in names]))
        for place, at in self.rows.groupby("scenario", observed=True).indices.items():
            for span in spans.get(place, ()):
                inside = (span.start <= replicates[at]) & (replicates[at] < span.stop)
                chosen[at] |= inside & is_among(span.methods)[codes[at]]

        def holds(failure: Failure, place: str) -> bool:
            return any(
                span.start <= failure.replicate < span.stop
                and failure.implementation in span.methods
                for span in spans.get(place, ())
            )

        def side(inside: bool) -> Answers:
            failures = [
                dataclasses.replace(each, places=places)
                for each in self.failures
                if (places := tuple(at for at in each.places if holds(each, at) == inside))
            ]
            return Answers(self.rows[chosen == inside].reset_index(drop=True), failures)

        return side(True), side(False)
