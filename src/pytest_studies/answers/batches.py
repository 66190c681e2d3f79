"""From the one answer that a batched fit returns to an answer for each of its samples."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pytest_studies.answers import unpacking, values
from pytest_studies.answers.estimate import Handoff
from pytest_studies.errors import Misbatched

#: As a share of the spread of a batch's values: how far a sample's own may move when it is alone.
#: The replay probe, which fits each sample alone, allows as much.
_NOISE = 1e-4
#: Each part of a batch's answer that holds numbers, with its name and a row for each sample.
Fields = list[tuple[str, np.ndarray]]


class Batch:
    """The `answers` of so many samples, from one whose arrays have them on the first axis."""

    def __init__(self, given: Any, count: int) -> None:
        self._count = count
        self.fields: Fields = []
        self.answers = self._answers("what it returns", given)

    def _answers(self, name: str, given: Any) -> list[Any]:
        given = unpacking.recognised(given)
        if isinstance(given, Mapping):
            return self._dicts({k: self._answers(repr(k), each) for k, each in given.items()})
        if isinstance(given, Handoff):
            parts = self._answers(name, given.estimates), self._values("data", given.data)
            return list(map(Handoff, *parts))
        if isinstance(given, list) and any(map(_is_whole, given[:1])):
            raise Misbatched(
                "it is batched, but returns a list of answers. Return one answer that holds "
                "arrays, or else take one sample and leave out batched"
            )
        if not unpacking.is_answer(given):
            return self._values(name, given, may_be_shared=False)
        first, *others = (each.name for each in dataclasses.fields(given))
        columns = {first: self._values(first, getattr(given, first), may_be_shared=False)}
        for field in others:
            if (value := getattr(given, field)) is not None:
                columns[field] = self._ends(value) if field == "ci" else self._values(field, value)
        return [type(given)(**each) for each in self._dicts(columns)]

    def _dicts(self, columns: Mapping[Any, list[Any]]) -> list[dict[Any, Any]]:
        found: list[dict[Any, Any]] = [{} for _ in range(self._count)]
        for name, column in columns.items():
            for own, value in zip(found, column, strict=True):
                own[name] = value
        return found

    def _ends(self, ci: Any) -> list[Any]:
        """The two ends may be a pair, or lie along an array's last axis or its first."""
        is_array = not isinstance(ci, tuple | list)
        if is_array and np.ndim(ci) > 1 and len(ci) == self._count and np.shape(ci)[-1] == 2:
            ci = np.moveaxis(np.asarray(values.unmasked(ci)), -1, 0)
        elif is_array and not (np.ndim(ci) and len(ci) == 2):
            raise self._refusal("ci", ci)
        return list(zip(*(self._values("ci", end) for end in ci), strict=True))

    def _values(self, name: str, given: Any, *, may_be_shared: bool = True) -> list[Any]:
        if isinstance(given, Mapping):
            return self._dicts({k: self._values(f"{name}[{k!r}]", v) for k, v in given.items()})
        # A copy, since the fit may write its next answer over this one.
        array = np.array(values.unmasked(given))
        if not array.ndim and (may_be_shared or self._count == 1):
            array = np.full(self._count, array)
        if array.shape[:1] != (self._count,):
            raise self._refusal(name, given)
        if array.dtype.kind in "biuf":
            self.fields.append((name, array.reshape(self._count, -1).astype(float)))
        if hasattr(given, "columns"):
            return [row for _, row in given.copy().iterrows()]
        return array.tolist() if array.ndim == 1 else list(array)

    def _refusal(self, name: str, given: Any) -> Misbatched:
        return Misbatched(
            f"it is batched, but for a batch of {self._count}, {name} has the shape "
            f"{np.shape(given)}. It must return one answer whose arrays have a sample on each "
            "place of their first axis, as x.mean(axis=1) does"
        )


def require_unmixed(fields: Fields, alone: Callable[[int], Fields]) -> None:
    """Refuse a batch unless a sample's answer in it is the one that it has `alone`.

    Two are tried: those with the least and the greatest answer, where a mixing shows soonest.
    """
    for at in np.argsort(fields[0][1][:, 0], kind="stable")[[0, -1]].tolist() if fields else ():
        for (name, batch), (_, (own,)) in zip(fields, alone(at), strict=True):
            for place in np.flatnonzero(~np.isclose(batch[at], own, 1e-9, 0, equal_nan=True)):
                if not abs(batch[at, place] - own[place]) <= _noise(batch[:, place]):
                    raise Misbatched(
                        f"it is batched, and a sample's answer depends on the others: its {name} "
                        f"is {batch[at, place]:.8g} in a batch of {len(batch)}, and "
                        f"{own[place]:.8g} alone. The samples lie along the first axis, so look "
                        "for a mean, a sum or a len() that lacks its axis. Iterations that "
                        "stop for all at once can do this too, and so can single precision"
                    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, Mapping | Handoff) or unpacking.is_answer(unpacking.recognised(value))


def _noise(column: np.ndarray) -> float:
    finite = column[np.isfinite(column)]
    return _NOISE * float(np.median(abs(finite - np.median(finite)))) if finite.size else 0
