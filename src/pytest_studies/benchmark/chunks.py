"""The chunks of a confirmation: each is hashed, committed by a rename, and never written again."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, ownership, publish
from pytest_studies.runtime import hashing

_FREEZE, _SEAL, _NOTES, _RECIPE = "freeze.json", "chunk.json", "attempts.json", "made_by.json"


@dataclass(frozen=True)
class Chunks:
    """`folder` is the run's own, in which `chunks/` lies."""

    folder: Path
    spec: Spec

    @cached_property
    def spans(self) -> dict[str, Span]:
        """Each chunk's parents, which are of one cell, by its id."""
        assert self.spec.confirmation
        size = self.spec.confirmation.chunk_size
        labels = tuple(m.label for m in self.spec.methods)
        conditions = tuple(range(len(self.spec.conditions)))
        every = (
            Span(g, first, min(first + size, cell.replicates), labels, conditions)
            for g, cell in enumerate(self.spec.cells)
            for first in range(0, cell.replicates, size)
        )
        return {self.path(span).name: span for span in every}

    @property
    def finished(self) -> list[Span]:
        return [span for span in self.spans.values() if self.path(span).exists()]

    def path(self, span: Span) -> Path:
        assert self.spec.confirmation
        number = span.start // self.spec.confirmation.chunk_size
        cell = hashing.digest_of(self.spec.cells[span.task].key)[:12]
        return self.folder / "chunks" / f"{cell}-{number:05}"

    def open(self, hashes: dict[str, str], moved: Callable[[Chunks], str | None]) -> list[Span]:
        """Start or resume under these hashes, and return the chunks that are still to do.

        `moved` tells why the finished chunks no longer hold, though the hashes are the same.
        """
        assert self.spec.confirmation
        home, stage = self.folder / "chunks", self.spec.confirmation.stage
        layout = hashing.digest_of(
            [
                [each.key for each in self.spec.cells],
                [m.label for m in self.spec.methods],
                [c.key for c in self.spec.conditions],
            ]
        )
        _require_ours(home)
        freeze = {**hashes, "stage": stage, "order_sha256": layout}
        earlier = (
            _json(home / _FREEZE) if home.exists() and any(home.glob(f"*/{_SEAL}")) else freeze
        )
        changed = [key.removesuffix("_sha256") for key in freeze if earlier.get(key) != freeze[key]]
        for span in () if changed else self.finished:
            self.verified(span)
        if cause := f"with another {' and '.join(changed)}" if changed else moved(self):
            if earlier.get("stage") != "rehearsal":
                raise StudyError(
                    f"{manifest.shown(home)} holds a confirmation {cause}, and "
                    "no resume crosses that. Undo the change, or move that run's folder away"
                )
            for seal in home.glob(f"*/{_SEAL}"):
                shutil.rmtree(seal.parent)
        for unfinished in home.glob(".*.part"):
            shutil.rmtree(unfinished)
        if earlier != freeze or not (home / _FREEZE).exists() or not any(home.glob(f"*/{_SEAL}")):
            publish.write_text(home / _FREEZE, json.dumps(freeze, indent=1, sort_keys=True) + "\n")
        todo = [span for span in self.spans.values() if not self.path(span).exists()]
        self._require_disk(len(todo) / len(self.spans))
        return todo

    def _require_disk(self, share: float) -> None:
        spec = self.spec
        per_record = sum(method.settings["n_bootstrap"] + 200 for method in spec.methods)
        copies = 1 + spec.report.include_raw_exports
        needed = (
            8
            * share
            * sum(
                spec.records(cell, condition)
                * (copies * int(cell.params.get("n") or 1000) + per_record)
                for cell in spec.cells
                for condition in spec.conditions
            )
        )
        if (free := shutil.disk_usage(self.folder).free) < needed:
            raise StudyError(
                f"the run needs about {needed / 2**20:,.0f} MiB of disk in {self.folder}, but "
                f"{free / 2**20:,.0f} MiB are free"
            )

    def append(self, shard: Shard) -> None:
        target = self.path(shard.spans[0])
        part = target.with_name(f".{uuid.uuid4().hex}.part")
        part.mkdir()
        for name, array in shard.arrays.items():
            np.save(part / f"{name}.npy", array)
        (part / _NOTES).write_text(json.dumps(shard.notes))
        (part / _RECIPE).write_text(json.dumps(shard.recipe.plain()))
        (part / _SEAL).write_text(json.dumps(manifest.digests(part.iterdir(), part), indent=1))
        publish.flush(part)
        with FileLock(lock := target.with_name(".lock")):
            # A worker that died may have committed it without saying so.
            if target.exists():
                shutil.rmtree(part)
            else:
                os.rename(part, target)
            lock.unlink(missing_ok=True)

    def verified(self, span: Span) -> str:
        """A chunk's hash, once its files are seen to have theirs."""
        path = self.path(span)
        try:
            recorded = _json(path / _SEAL)
            if not {_NOTES, "fits.npy", "values.npy"} <= recorded.keys():
                raise StudyError(f"{_SEAL} is incomplete")
            manifest.verify(path, recorded)
        except StudyError as error:
            raise StudyError(
                f"the chunk chunks/{path.name} is corrupt: {error}. Delete it to have it made again"
            ) from None
        return hashing.digest(path / _SEAL)

    def shard(self, span: Span) -> Shard:
        arrays = {each.stem: np.load(each) for each in self.path(span).glob("*.npy")}
        return Shard([span], arrays, _json(self.path(span) / _NOTES))

    def read(self) -> Iterator[Shard]:
        return map(self.shard, self.finished)

    def recipe(self, span: Span) -> Recipe | None:
        """A chunk of format 1 has none."""
        path = self.path(span) / _RECIPE
        return Recipe(**_json(path)) if path.exists() else None

    def recipes(self) -> Iterator[Recipe]:
        return filter(None, map(self.recipe, self.finished))

    def completion(self, hashes: dict[str, str]) -> dict[str, Any]:
        """The record that every planned chunk is there, whole."""
        spec = self.spec
        listed = {name: self.verified(span) for name, span in self.spans.items()}
        notes = [_json(self.path(span) / _NOTES) for span in self.spans.values()]
        records = sum(spec.records(cell, each) for cell in spec.cells for each in spec.conditions)
        made = sum(len(each["records"]) for each in notes)
        planned = {
            "chunks": len(self.spans),
            "parents": spec.starts[-1],
            "records": records,
            "fits": records * len(spec.methods),
        }
        actual = {
            "chunks": len(listed),
            "parents": sum(len(n["truths"]) for n in notes),
            "records": made,
            "fits": made * len(spec.methods),
        }
        if planned != actual:
            raise StudyError(f"the chunks hold {actual}, but {planned} were planned")
        return {**hashes, "chunks": listed, "planned": planned, "actual": actual}


def _require_ours(home: Path) -> None:
    """The freeze is written before any chunk, so a folder with files and without it is not ours."""
    freeze = home / _FREEZE
    if not (freeze.is_file() and b'"order_sha256"' in freeze.read_bytes()):
        if foreign := [path.name for path in home.glob("[!.]*")]:
            raise ownership.refusal(home, foreign)


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise StudyError(f"{manifest.shown(path)} is missing or damaged") from None
