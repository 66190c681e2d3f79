"""Shards of finished work, and the logs on disk that keep them.

Each worker appends to a log of its own, so a long run makes few files. Every entry carries its
length and a checksum: one that a kill or a full disk cut short is passed over, and fitted again.
"""

from __future__ import annotations

import json
import math
import shutil
import struct
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_HEAD = struct.Struct("<QQI")
_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Shard:
    """The outcome of the units from `start` up to `stop`: float arrays, and notes fit for JSON."""

    start: int
    stop: int
    arrays: dict[str, np.ndarray]
    notes: dict[str, Any]
    seconds: float = 0.0

    def encode(self) -> bytes:
        shapes = {name: array.shape for name, array in self.arrays.items()}
        text = json.dumps([self.start, self.stop, shapes, self.notes]).encode()
        body = b"".join([text, *(array.astype("<f8").tobytes() for array in self.arrays.values())])
        return _HEAD.pack(len(body), len(text), zlib.crc32(body)) + body

    @classmethod
    def decode(cls, body: bytes, offset: int) -> Shard:
        start, stop, shapes, notes = json.loads(body[:offset])
        arrays = {}
        for name, shape in shapes.items():
            arrays[name] = np.frombuffer(body, "<f8", math.prod(shape), offset).reshape(shape)
            offset += arrays[name].nbytes
        return cls(start, stop, arrays, notes)


class Checkpoints:
    """The shards of each job, under a key that covers whatever determines them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._writer = uuid.uuid4().hex

    def append(self, key: str, shard: Shard) -> None:
        (self.folder / key).mkdir(parents=True, exist_ok=True)
        with open(self.folder / key / f"{self._writer}.shards", "ab") as log:
            log.write(shard.encode())

    def read(self, key: str) -> Iterator[Shard]:
        """Every whole shard, in no order. Shards can overlap, where a worker died."""
        for path in sorted((self.folder / key).glob("*.shards")):
            size = path.stat().st_size
            with open(path, "rb") as log:
                while len(head := log.read(_HEAD.size)) == _HEAD.size:
                    length, offset, checksum = _HEAD.unpack(head)
                    body = log.read(min(length, size))
                    if not 0 < offset <= length == len(body) or zlib.crc32(body) != checksum:
                        break
                    yield Shard.decode(body, offset)

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            if (self.folder / key).exists():
                shutil.rmtree(self.folder / key)

    def prune(self, wanted: Iterable[str]) -> None:
        """Discard the shards of other keys, once nothing has been added to them for a month."""
        others = {path.name: path.stat().st_mtime for path in self.folder.glob("*/")}
        old = {key for key, modified in others.items() if modified < time.time() - _KEPT_SECONDS}
        self.discard(old - set(wanted))


def cache_folder(beside: Path, name: str) -> Path:
    """The folder `name` in the cache beside a declaration, which git ignores."""
    cache = beside / ".studies-cache"
    (cache / name).mkdir(parents=True, exist_ok=True)
    if not (cache / ".gitignore").exists():
        (cache / ".gitignore").write_text("*\n")
    return cache / name
