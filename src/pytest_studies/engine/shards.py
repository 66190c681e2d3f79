"""Finished work, and the logs on disk that keep it.

Each worker appends to a log of its own, so a long run makes few files. Every entry carries its
lengths and checksums: one that a kill or a full disk cut short is passed over, and fitted again.
"""

from __future__ import annotations

import json
import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.spans import Span

if TYPE_CHECKING:
    from pytest_studies.engine.table import Answers

#: The lengths of the index, the notes and the whole body; the checksums of the index and the body.
_HEAD = struct.Struct("<QQQII")
#: It starts the checksum of an index, so that logs in another layout are passed over.
_LAYOUT = 1
#: A span as any design can read it: its task's key, its ends, its methods and its variants.
Held = tuple[str, int, int, list[str], list[str]]


@dataclass(frozen=True)
class Shard:
    """The outcome of some units: float arrays, and notes fit for JSON."""

    spans: list[Span]
    arrays: dict[str, np.ndarray]
    notes: dict[str, Any]
    seconds: float = 0.0
    recipe: Recipe = field(default_factory=Recipe)
    #: In place of arrays: rows that were read from evidence.
    checked: Answers | None = None


@dataclass(frozen=True)
class Entry:
    """A shard in a log. What it holds and what made it are known before it is read."""

    log: Path
    offset: int
    held: list[Held]
    recipe: Recipe

    def shard(self, spans: list[Span]) -> Shard | None:
        """It, standing for these spans; None if it is damaged."""
        with open(self.log, "rb") as log:
            log.seek(self.offset)
            skipped, offset, length, _, checksum = _HEAD.unpack(log.read(_HEAD.size))
            log.seek(skipped, 1)
            body = log.read(length)
        if zlib.crc32(body) != checksum:
            return None
        (shapes, notes), arrays = json.loads(body[:offset]), {}
        for name, shape in shapes.items():
            arrays[name] = np.frombuffer(body, "<f8", math.prod(shape), offset).reshape(shape)
            offset += arrays[name].nbytes
        return Shard(spans, arrays, notes, recipe=self.recipe)


def append(log: Path, shard: Shard, held: list[Held]) -> None:
    index = json.dumps([held, shard.recipe.plain()]).encode()
    text = json.dumps([{k: array.shape for k, array in shard.arrays.items()}, shard.notes]).encode()
    body = b"".join([text, *(array.astype("<f8").tobytes() for array in shard.arrays.values())])
    head = _HEAD.pack(
        len(index), len(text), len(body), zlib.crc32(index, _LAYOUT), zlib.crc32(body)
    )
    with open(log, "ab") as file:
        file.write(head + index + body)


def entries(log: Path) -> Iterator[Entry]:
    size, offset = log.stat().st_size, 0
    with open(log, "rb") as file:
        while len(head := file.read(_HEAD.size)) == _HEAD.size:
            length, _, skipped, checksum, _ = _HEAD.unpack(head)
            end = offset + _HEAD.size + length + skipped
            index = file.read(length) if end <= size else b""
            if not index or zlib.crc32(index, _LAYOUT) != checksum:
                return
            held, recipe = json.loads(index)
            yield Entry(log, offset, held, Recipe(**recipe))
            offset = file.seek(end)
