"""The ledger in which someone vouches that a change to a source moves no result."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, sources
from pytest_studies.runtime import hashing

LEDGER = "provenance-revisions.md"
_HEADER = "| study | source | judgement |\n|---|---|---|"
_PIN = 12


@dataclass(frozen=True)
class Revision:
    """A row of a ledger, and where it stands."""

    judgement: str
    where: str


@dataclass(frozen=True)
class Revisions:
    """The rows about one declaration, in the ledgers beside it and above it within the project."""

    folder: Path
    slug: str

    @cached_property
    def rows(self) -> dict[str, Revision]:
        """By the source's path from the declaration."""
        top = sources.project_root(self.folder) or self.folder
        folders = (each for each in (self.folder, *self.folder.parents) if each.is_relative_to(top))
        ledgers = (each / LEDGER for each in folders if (each / LEDGER).is_file())
        return {name: row for ledger in ledgers for name, row in self._read(ledger).items()}

    def _read(self, ledger: Path) -> dict[str, Revision]:
        found, order = {}, [0, 1, 2]
        for number, line in enumerate(ledger.read_text(encoding="utf-8-sig").splitlines(), 1):
            cells = [c.strip().strip("`") for c in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
            heads = [cell.casefold().replace("judgment", "judgement") for cell in cells]
            if {"study", "source", "judgement"} <= set(heads):
                order = [heads.index(name) for name in ("study", "source", "judgement")]
            slug, source, judgement = (cells[at] if at < len(cells) else "" for at in order)
            if slug == self.slug and len(cells) > 1:
                where = f"line {number} of {manifest.shown(ledger)}"
                if not source or not judgement:
                    raise StudyError(
                        f"{where} needs a source, and a judgement of why it is neutral"
                    )
                name = hashing.relative(ledger.parent / source, self.folder)
                found[name] = Revision(" ".join(cells), where)
        return found

    def pin(self, name: str) -> str:
        """What a row must quote, so that it excuses no later edit."""
        state = hashing.state(self.folder / name)
        return "removed" if state == hashing.ABSENT else f"sha256 {state[:_PIN]}"

    def vouch_for(self, name: str) -> bool:
        """A row may quote the hash of a module's bytes too, as `sha256sum` gives it."""
        if name not in self.rows:
            return False
        path, pins = self.folder / name, [self.pin(name).split()[-1]]
        pins += [hashing.digest(path)[:_PIN]] if path.is_file() else []
        return any(pin in self.rows[name].judgement for pin in pins)

    def advice(self, names: Iterable[str]) -> str:
        """The rows that would excuse changes to these sources."""
        rows = "".join(
            f"\n| {self.slug} | {name} | {self.pin(name)}: WHY no result can change |"
            for name in names
        )
        ledger = manifest.shown(self.folder / LEDGER)
        return f"If it is result-neutral, say so in {ledger}:\n{_HEADER}{rows}"
