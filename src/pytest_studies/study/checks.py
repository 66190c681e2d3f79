"""The fast tier: does a study's committed evidence still hold?

Each check raises `StudyError` with what changed and the command that mends it. None needs R.
"""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pytest_studies.engine import fitting, laws, spans, stopping
from pytest_studies.engine.design import Method
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.recipe import Fingerprint
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import Span
from pytest_studies.engine.today import Today
from pytest_studies.errors import Skipped, StudyError, listed
from pytest_studies.evidence import csvfile, made_by, manifest, probe, recomputed
from pytest_studies.judging import primary, properties
from pytest_studies.judging.cell_statistics import Custom
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.process import Executor
from pytest_studies.study import (
    carry,
    closing,
    description,
    history,
    red_runs,
    regeneration,
    simulating,
    tables,
)
from pytest_studies.study.design import StudyDesign, missing_optional
from pytest_studies.study.model import Study
from pytest_studies.study.published import REGENERATION, WITNESSES, Published
from pytest_studies.study.publishing import UNSTEADY
from pytest_studies.study.stopping import StudyStopping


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


def verdicts_once(published: Published) -> None:
    """`verdicts`, unless it has passed before. A user's own statistic could read anything."""
    study, check = published.study, functools.partial(verdicts, published)
    kinds = (type(each.clause.statistic) for each in study.plan.checks)
    if any(each is Custom or not each.__module__.startswith("pytest_studies.") for each in kinds):
        check()
        return
    declaration(published)
    declared = sorted(study.record.owners), study.scope.modules
    recomputed.once(check, study.evidence, published.manifest, declared)


def verdicts(published: Published) -> None:
    """The rows give the published tables again, and no verdict is red but those declared."""
    study = published.study
    declaration(published)
    with _rerun(study):
        judgement = tables.judge(study, published.answers, tips=False)
        if study.record.looks and (rule := StudyStopping(study)).start.going:
            source = functools.partial(carry.shards, published)
            stopping.require_first(
                rule.start, published.manifest, functools.partial(rule.settled, source)
            )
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
                f"the evidence has no comparison with {each.name!r}. Add it, which refits nothing "
                f"else: {study.command}"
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


def _unloadable(design: StudyDesign, beacon: Beacon) -> list[Span]:
    """The methods that fail for want of a package, in each task. This runs in the fit process."""
    found: dict[Method, bool] = {}
    for task in design.tasks:
        for method in (each for each in task.methods if not (each.in_r or each in found)):
            request = Request([design.fed(Span(task.number, 0, 1, (method.name,)))], raising=True)
            try:
                with Messages().collecting():
                    fitting.fit(design, beacon, request)
                found[method] = False
            except Exception as error:
                found[method] = isinstance(error, ImportError)
    return [
        Span(task.number, 0, task.replicates, (*(m.name for m in task.methods if found.get(m)),))
        for task in design.tasks
    ]


def _require_same_laws(published: Published, remote: Remote, tried: list[Span]) -> None:
    recorded, design = published.manifest["laws"], remote.design
    found = remote.call(fitting.survey, sorted({span.task for span in tried}))
    for task in (each for each in design.tasks if each.key in found):
        for place in (
            each for each in task.places if not laws.same(recorded[each], found[task.key])
        ):
            is_unedited = not made_by.edited(published.manifest, design.folder)
            hint = f". None of its files changed, so it may depend on the CPU. {laws.REMEDY}"
            raise StudyError(
                f"the law of {place!r} no longer draws the published samples" + hint * is_unedited
            )


def replay_probe(published: Published, executor: Executor, budget: float) -> str | None:
    """The code still gives the published rows. Returns a note on what has changed."""
    declaration(published)
    study, recorded = published.study, published.manifest
    with _rerun(study), probe.in_its_process():
        remote = Remote(StudyDesign(study, with_r=False, observed=True), executor)
        today, design = Today(remote, {}, with_r=False), remote.design
        probe.require_not_red(red_runs.since(published), recorded, today)
        if study.simulations:
            simulating.require_same(remote, published)
        missing = missing_optional(study)
        left_out = remote.call(_unloadable) if missing else []
        drawable = spans.lacking(design.spans(), left_out)
        _require_same_laws(published, remote, drawable)
        tried = spans.common(drawable, design.spans(study.in_r))
        note = probe.check(probe.Probe(remote, published.answers, tried), recorded, today, budget)
    if names := sorted({name for span in left_out for name in span.methods}):
        raise Skipped(
            f"the replay probe left out {listed(names)}, because the optional package "
            f"{listed(missing)} is not installed"
        )
    if untried := {task.number for task in design.tasks} - {span.task for span in tried}:
        places = listed(design.tasks[each].name for each in sorted(untried))
        raise Skipped(f"the replay probe left out {places}, since every fit there is in R")
    return note


def _stream(recorded: manifest.Manifest, place: str) -> tuple[int, str | None]:
    """What seeds a place's samples. A cell's name does not."""
    design = recorded["design"]
    return design["seed"], place if place in design["scenarios"] else None


class Datasets:
    """The samples behind the evidence of several studies."""

    def __init__(self, studies: Iterable[Study]) -> None:
        self._alike: dict[tuple[Any, ...], list[tuple[str, str, Fingerprint]]] = defaultdict(list)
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
                if slug != study.slug and law[0] and laws.same(law, other, exactly=True):
                    raise StudyError(
                        f"{name!r} has the same datasets as {place!r} of the study "
                        f"{slug!r}, so they "
                        "are not independent evidence. Give one of them another seed, with an "
                        f"Amendment, and run it: {study.command}"
                    )
