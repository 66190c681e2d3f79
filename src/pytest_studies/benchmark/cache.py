"""The cache of estimates: one small JSON file for each fit."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Any

from pytest_studies.benchmark.records import Record
from pytest_studies.benchmark.replies import Fitted
from pytest_studies.evidence import manifest, publish


@dataclasses.dataclass(frozen=True)
class Cache:
    """`salt` covers the estimator's parameters, estimand and source, and library versions."""

    salt: str = ""
    folder: str | None = None
    reads: bool = False
    writes: bool = False

    def _path(self, record: Record) -> Path:
        key = manifest.digest_of(
            [self.salt, record.sha256, record.seed, record.representation, record.wants_intervals]
        )
        return Path(self.folder or "", key[:2], f"{key}.json")

    def get(self, record: Record) -> Fitted | None:
        """An entry that cannot be read, or was changed, is a miss."""
        if self.folder and self.reads:
            with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
                entry: dict[str, Any] = json.loads(self._path(record).read_bytes())
                if entry["seal"] == manifest.digest_of([self._path(record).stem, entry["fit"]]):
                    return Fitted(**entry["fit"])
        return None

    def put(self, record: Record, fit: Fitted) -> None:
        if self.folder and self.writes:
            path, entry = self._path(record), dataclasses.asdict(fit)
            # A cache that cannot be written costs time, and no result.
            with contextlib.suppress(OSError):
                publish.write_text(
                    path, json.dumps({"fit": entry, "seal": manifest.digest_of([path.stem, entry])})
                )
