"""The fast tier: does a study's committed evidence still hold?

Each check raises `StudyError` with what changed and the command that mends it. None needs R.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pytest_studies.engine.remote import Remote
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import csvfile, manifest, probe
from pytest_studies.judging import primary, properties
from pytest_studies.runtime.process import Executor
from pytest_studies.study import closing, description, history, laws, regeneration, tables
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.published import REGENERATION, WITNESSES, Published
from pytest_studies.study.publishing import UNSTEADY


def _rerun(study: Study) -> contextlib.AbstractContextManager[None]:
    return manifest.mended_by(f"Run the study, and commit its evidence: {study.command}")


def intact(study: Study) -> Published:
    """The evidence, if it is there and no published byte has changed."""
    with manifest.mended_by(f"Restore the evidence with git, or run the study: {study.command}"):
        return Published.open(study)


def declaration(published: Published) -> None:
    """The declaration is the one that ran."""
    study, recorded = published.study, published.manifest
    now = {"slug": study.slug, "amendments": [each.reason for each in study.record.amendments]}
    changes = description.differences({key: recorded[key] for key in now}, now)
    changes += description.differences(recorded["design"], description.describe(study))
    with _rerun(study):
        if changes:
            lines = "".join(f"\n  {each}" for each in changes[:10])
            raise StudyError(f"{study.path.name} no longer matches the manifest:{lines}")
        if recorded["history"] is None:
            raise StudyError("the evidence is a draft or a red run, which was never published")


def verdicts(published: Published) -> None:
    """The rows give the published tables again, and no verdict is red but those declared."""
    study = published.study
    declaration(published)
    with _rerun(study):
        judgement = tables.judge(study, published.answers)
        expected = published.manifest["sha256"].keys() - {WITNESSES, REGENERATION}
        if odd := expected ^ judgement.tables.keys():
            raise StudyError(f"the rows and the manifest disagree on whether {listed(odd)} exists")
        for name, frame in judgement.tables.items():
            if name not in (primary.ROWS, properties.ROWS):
                if found := csvfile.difference(frame, published.folder / name, UNSTEADY):
                    raise StudyError(f"the published rows give other results: {found}")
        regeneration.verify(published)
    for verdict in closing.surprises(study, judgement):
        if verdict.passed:
            raise StudyError(f"red_cells lists {verdict.name}, which passes: remove it")
        raise StudyError(
            closing.explain(study, verdict, published.answers.failures)
            + f"\nMend it and run {study.command}, or give it an owner and a reason in red_cells."
        )


def comparators(published: Published) -> str | None:
    """A pending reference has published nothing, and every other one has been compared."""
    study, blocks = published.study, published.manifest["comparators"]
    compared = set(csvfile.read(published.folder / "equivalence.csv")["reference"])
    for each in study.record.references:
        status = blocks.get(each.name, {}).get("status")
        if each.pending and (status != "pending" or each.name in compared):
            with _rerun(study):
                raise StudyError(f"{each.name!r} is pending, but the evidence does not say so")
        if not each.pending and (status != "compared" or each.name not in compared):
            raise StudyError(
                f"the evidence has no comparison with {each.name!r}. Add it without refitting the "
                f"subject: {study.command} --study-reuse-subject --study-skip-properties"
            )
    pending = [each.name for each in study.record.references if each.pending]
    return f"comparator runs are pending for {listed(pending)}" if pending else None


def amendments(published: Published) -> None:
    """The history is whole, and every easing in it has an amendment."""
    entries = history.read(published.study)
    history.require_intact(published.study, entries, published.manifest)
    with manifest.mended_by(f"Restore {manifest.shown(published.study.history)} with git."):
        for count in range(1, len(entries)):
            history.require_lawful(entries[:count], entries[count])


def replay_probe(published: Published, executor: Executor, budget: float) -> str | None:
    """The code still gives the published rows. Returns what the budget left out."""
    declaration(published)
    with _rerun(published.study):
        remote = Remote(StudyDesign(published.study, with_r=False), executor)
        with probe.in_its_process():
            found = remote.call(laws.survey)
        for name, recorded in published.manifest["laws"].items():
            if not laws.same(recorded, found.get(name, recorded)):
                raise StudyError(f"the law of {name!r} no longer draws the published samples")
        return probe.probe(remote, published.answers, budget).note


def _stream(recorded: manifest.Manifest, place: str) -> tuple[int, str | None]:
    """What seeds a place's samples. A cell's name does not."""
    design = recorded["design"]
    return design["seed"], place if place in design["scenarios"] else None


class Datasets:
    """The samples behind the evidence of several studies."""

    def __init__(self, studies: Iterable[Study]) -> None:
        self._alike: dict[tuple[Any, ...], list[tuple[str, str, laws.Fingerprint]]] = defaultdict(
            list
        )
        for study in studies:
            # Evidence that cannot be read is reported by its own study.
            with contextlib.suppress(StudyError):
                recorded = manifest.read(study.evidence, "study")
                for name, law in recorded["laws"].items():
                    self._alike[_stream(recorded, name), law[0]].append((study.slug, name, law))

    def check(self, published: Published) -> None:
        """No other study has drawn the same samples."""
        study = published.study
        for name, law in published.manifest["laws"].items():
            for slug, place, other in self._alike[_stream(published.manifest, name), law[0]]:
                if slug != study.slug and law[0] and laws.same(law, other):
                    raise StudyError(
                        f"{name!r} has the same datasets as {place!r} of the study "
                        f"{slug!r}, so they "
                        "are not independent evidence. Give one of them another seed, with an "
                        f"Amendment, and run it: {study.command}"
                    )
