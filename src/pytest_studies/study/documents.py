"""Documents that cannot drift: generated blocks, and quoted values that name their quantity."""

from __future__ import annotations

import functools
import math
import re
import shlex
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.evidence import manifest, publish, sources
from pytest_studies.judging.rows import KEY
from pytest_studies.judging.terms import item_name
from pytest_studies.report import ademp, markup, provenance, study_tables, study_verdicts
from pytest_studies.report.page import Grid, Link
from pytest_studies.runtime import hashing
from pytest_studies.study import model, published, register
from pytest_studies.study.model import Study
from pytest_studies.study.published import Published

_END = "<!-- end generated -->"
_BLOCK = re.compile(
    rf"^<!-- generated: ([^\n]*?) -->\n((?:(?!<!-- generated: ).)*?)^{_END}", re.M | re.S
)
_OPENING = re.compile(r"^<!-- *generated\b.*", re.M)
_NUMBER = r"[-\N{MINUS SIGN}]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
_QUOTE = re.compile(rf"(?:(?<![\w.,])({_NUMBER})(%?)[*`]* ?)?<!-- *value: *(.*?) *-->")
_FENCED = re.compile(r"^(```+).*?^\1", re.M | re.S)
_REGISTERS = {"grid": register.validation_grid, "red-cells": register.red_cell_ledger}
_HEADINGS = {
    "names": "What is studied",
    "truth": "Against the truth",
    "paired": "Against the references",
    "properties": "Properties",
    "comparators": "Comparators considered",
    "limitations": "Limitations",
}
_DERIVED = {
    "shrunken_se_control": "The same rows with standard errors 30% too small, which must show.",
    "noise_control": "The same rows with noise added to the estimates, which must show.",
    "empirical_sd": "The spread of the estimates shrinks as one over root n.",
    "reported_se": "The standard errors shrink as one over root n.",
}
#: Studies that share a document each ask for all the others.
_under = functools.cache(model.under)


def _described(study: Study) -> Iterator[tuple[str, str, str | None]]:
    """Each scenario, estimand, family and cell, with its description if it has one."""
    given, rows = study.record.descriptions, study.plan.rows.values()
    estimands = [name for each in study.record.scenarios.values() for name in each.truth]
    families = [row.family for row in rows if not row.rungs]
    for kind, names in (
        (
            "scenario",
            [k for k, each in study.record.scenarios.items() if k in given or not each.factors],
        ),
        ("estimand", estimands),
        ("family", families),
    ):
        yield from ((kind, name, given.get(name)) for name in dict.fromkeys(names))
    for row in rows:
        derived = _DERIVED[row.kind] if row.base or row.rungs else None
        yield "cell", str(row), given.get(str(row), given.get(row.name, derived))


class Documents:
    def __init__(self, evidence: Published) -> None:
        self.evidence, self.study = evidence, evidence.study
        self._frames = published.frames(evidence.folder, evidence.manifest, only=published.SHORT)

    @functools.cached_property
    def blocks(self) -> dict[str, str]:
        """The Markdown of each block that the study has."""
        grids = study_tables.grids(self._frames, self.evidence.manifest["design"])
        grids["names"] = Grid(
            ["kind", "name", "meaning"], [(k, n, d or "") for k, n, d in _described(self.study)]
        )
        if survey := self.study.record.comparator_survey:
            grids["comparators"] = Grid(["candidate", "verdict"], list(survey.items()))
        blocks = {name: markup.markdown(grid) for name, grid in grids.items()}
        label = markup.markdown_text(register.comparator_label(self.study))
        blocks["paired"] = f"Status: {label}.\n\n{blocks.get('paired', '')}".strip()
        lines = (f"- {markup.markdown_text(each)}" for each in register.limitations(self.study))
        blocks["ademp"] = ademp.markdown(
            ademp.of_study(self._frames, self.evidence.manifest, software=False)
        )
        return blocks | {"limitations": "\n".join(lines)}

    @functools.cached_property
    def quantities(self) -> dict[str, object]:
        rows = {
            item_name("summary", (row[column] for column in KEY)): row
            for row in self._frames["summary.csv"].to_dict("records")
        }
        for kind in study_verdicts.KINDS:
            rows |= study_verdicts.by_item(self._frames, kind)
        found = {
            f"{name}.{column}": value for name, row in rows.items() for column, value in row.items()
        }
        return found | dict(provenance.flattened(self.evidence.manifest["design"], "design"))

    @functools.cached_property
    def _neighbours(self) -> list[Study]:
        return _under(sources.project_root(self.study.folder) or self.study.folder)

    def _own(self, name: str, path: Path) -> str | None:
        """The name without its slug, or None if it is that of another study of this document."""
        slug, _, rest = name.partition(" ")
        if not rest or "[" in slug or slug.startswith("design."):
            return name
        if slug == self.study.slug:
            return rest
        # A slug with a typo in it would otherwise belong to nobody, and never be checked.
        if not any(each.slug == slug and path in each.documents for each in self._neighbours):
            raise StudyError(
                f"{manifest.shown(path)} quotes {slug!r}, which does not have it as a document"
            )
        return None

    def _generated(self, name: str, path: Path) -> str | None:
        kind, _, folder = name.partition(" ")
        if kind in _REGISTERS:

            def link(study: Study) -> str | Link:
                pages = study.documents[:1]
                return (
                    Link(study.slug, hashing.relative(pages[0], path.parent))
                    if pages
                    else study.slug
                )

            grid = _REGISTERS[kind](_under((path.parent / folder).resolve()), link)
            return markup.markdown(grid) if grid.rows else "There are none."
        own = self._own(name, path)
        if own is not None and own not in self.blocks:
            raise StudyError(
                f"{manifest.shown(path)} asks for the block {own!r}. {nearest(own, self.blocks)}"
            )
        return own and self.blocks[own]

    def rewritten(self, path: Path, text: str) -> str:
        """A document with its blocks as the evidence gives them. The first gains those it lacks."""
        fenced = [found.span() for found in _FENCED.finditer(text)]
        seen = set()

        def replace(found: re.Match[str]) -> str:
            if any(start <= found.start() < stop for start, stop in fenced):
                return found[0]
            seen.add(found[1].removeprefix(f"{self.study.slug} "))
            content = self._generated(found[1], path)
            return (
                found[0]
                if content is None
                else f"<!-- generated: {found[1]} -->\n\n{content}\n\n{_END}"
            )

        for opening in _OPENING.findall(_BLOCK.sub("", _FENCED.sub("", text))):
            raise StudyError(
                f"{manifest.shown(path)}: {opening!r} is not a block that ends with {_END}"
            )
        text = _BLOCK.sub(replace, text)
        for name, heading in _HEADINGS.items():
            if path == self.study.documents[0] and name in self.blocks.keys() - seen:
                block = (
                    f"<!-- generated: {self.study.slug} {name} -->\n\n{self.blocks[name]}\n\n{_END}"
                )
                text = f"{text.rstrip()}\n\n## {heading}\n\n{block}\n"
        return text

    def check_quotes(self, path: Path, text: str) -> None:
        text = _FENCED.sub(lambda found: "\n" * found[0].count("\n"), text)
        for found in _QUOTE.finditer(text):
            printed, percent, name = found.groups()
            where = f"{manifest.shown(path)}:{text.count(chr(10), 0, found.start()) + 1}"
            if (own := self._own(name, path)) is None:
                continue
            if printed is None:
                raise StudyError(f"{where}: no number stands just before the name {name!r}")
            if own not in self.quantities:
                raise StudyError(
                    f"{where}: there is no quantity {own!r}. {nearest(own, self.quantities)}"
                )
            quoted = Decimal(printed.replace(",", "").replace("\N{MINUS SIGN}", "-"))
            try:
                actual = float(self.quantities[own]) * (100 if percent else 1)  # type: ignore[arg-type]
            except ValueError:
                actual = math.nan
            if not abs(actual - float(quoted)) <= 0.5000001 * 10.0 ** int(
                quoted.as_tuple().exponent
            ):
                raise StudyError(
                    f"{where} says {printed}{percent} for {own}, but the evidence has "
                    f"{actual:.6g}{percent}. Mend the number, and the sentence around it"
                )


def _require_prose(study: Study) -> None:
    if lacking := [name for _, name, description in _described(study) if not description]:
        raise StudyError(f"a study with a document must have descriptions of {listed(lacking)}")
    if not register.limitations(study):
        raise StudyError("a study with a document must state its limitations")


def check(evidence: Published) -> None:
    """Every block and every quoted value of the study's documents is as the evidence has it."""
    study, documents = evidence.study, Documents(evidence)
    _require_prose(study)
    mend = f"To write its blocks: pytest-studies report {shlex.quote(manifest.shown(study.path))}"
    for path in study.documents:
        if not path.is_file():
            raise StudyError(f"the document {manifest.shown(path)} is missing. {mend}")
        text = path.read_text(encoding="utf-8-sig")
        lines = zip_longest(text.splitlines(), documents.rewritten(path, text).splitlines())
        for number, (found, expected) in enumerate(lines, 1):
            if found != expected:
                problem = (
                    "lacks a generated block"
                    if found is None
                    else f"has\n  {found}\nwhere the evidence gives\n  {expected}"
                )
                raise StudyError(f"{manifest.shown(path)}:{number} {problem}\n{mend}")
        documents.check_quotes(path, text)


def update(evidence: Published) -> list[Path]:
    """Write the blocks, and return the documents that changed. Quoted values are left to people."""
    documents, changed = Documents(evidence), []
    for path in evidence.study.documents:
        _require_prose(evidence.study)
        text = (
            path.read_text(encoding="utf-8-sig") if path.exists() else f"# {evidence.study.slug}\n"
        )
        if (new := documents.rewritten(path, text)) != text:
            publish.write_text(path, new)
            changed.append(path)
    return changed
