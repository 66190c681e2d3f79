"""Shards of finished work, and the logs on disk that keep them.

Each worker appends to a log of its own, so a long run makes few files. Every entry carries its
length and a checksum: one that a kill or a full disk cut short is passed over, and fitted again.
"""

from __future__ import annotations

import json
import math
import shutil
import struct
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pytest_studies.engine.spans import Span

_HEAD = struct.Struct("<QQI")
_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Shard:
    """The outcome of some units: float arrays, and notes fit for JSON."""

    spans: list[Span]
    arrays: dict[str, np.ndarray]
    notes: dict[str, Any]
    seconds: float = 0.0

    def encode(self) -> bytes:
        shapes = {name: array.shape for name, array in self.arrays.items()}
        text = json.dumps([[span[:3] for span in self.spans], shapes, self.notes]).encode()
        body = b"".join([text, *(array.astype("<f8").tobytes() for array in self.arrays.values())])
        return _HEAD.pack(len(body), len(text), zlib.crc32(body)) + body

    @classmethod
    def decode(cls, body: bytes, offset: int) -> Shard:
        spans, shapes, notes = json.loads(body[:offset])
        arrays = {}
        for name, shape in shapes.items():
            arrays[name] = np.frombuffer(body, "<f8", math.prod(shape), offset).reshape(shape)
            offset += arrays[name].nbytes
        return cls([Span(*each) for each in spans], arrays, notes)


class Store(Protocol):
    def append(self, shard: Shard) -> None: ...

    def read(self) -> Iterator[Shard]:
        """Every whole shard, in no order. Shards can overlap, where a worker died."""


class Checkpoints:
    """The shards under one key, which covers whatever determines them."""

    def __init__(self, home: Path, key: str) -> None:
        self.folder = home / "checkpoints" / key
        self._writer = uuid.uuid4().hex

    def append(self, shard: Shard) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / f"{self._writer}-{threading.get_ident()}.shards", "ab") as log:
            log.write(shard.encode())

    def read(self) -> Iterator[Shard]:
        for path in sorted(self.folder.glob("*.shards")):
            size = path.stat().st_size
            with open(path, "rb") as log:
                while len(head := log.read(_HEAD.size)) == _HEAD.size:
                    length, offset, checksum = _HEAD.unpack(head)
                    body = log.read(min(length, size))
                    if not 0 < offset <= length == len(body) or zlib.crc32(body) != checksum:
                        break
                    yield Shard.decode(body, offset)

    def discard(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def prune(self) -> None:
        """Discard the shards of other keys, once nothing has been added to them for a month."""
        for other in set(self.folder.parent.glob(f"{'[0-9a-f]' * 32}/")) - {self.folder}:
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(other)


def cache_folder(beside: Path, name: str) -> Path:
    """The folder `name` in the cache beside a declaration, which git ignores."""
    cache = beside.resolve() / ".studies-cache"
    (cache / name).mkdir(parents=True, exist_ok=True)
    if not (cache / ".gitignore").exists():
        (cache / ".gitignore").write_text("*\n")
    return cache / name
