"""Which items a session keeps. Slow ones run only when they are asked for."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase

import pytest

from pytest_studies.errors import StudyError, nearest
from pytest_studies.plugin.flags import positive_names
from pytest_studies.plugin.nodes import Declaration, OwnItem
from pytest_studies.plugin.session import SESSION


def _named_by_id(config: pytest.Config, item: OwnItem) -> bool:
    """Whether an argument names the item or, for an item of the run, its declaration."""
    own = item.nodeid.partition("::")[2]
    ids = {own, own.partition("[")[0]}
    if item.runs:
        ids.add(item.declaration.nodeid.partition("::")[2])
    return any(
        name in ids and (config.invocation_params.dir / file).resolve() == item.path.resolve()
        for file, _, name in (argument.partition("::") for argument in config.args)
    )


def _asked_for(config: pytest.Config, item: OwnItem, marked: set[str], failed: set[str]) -> bool:
    given = config.option
    by_flag = given.study or given.study_smoke or given.study_replay or given.study_refit
    return bool(
        item.tier in marked
        or (item.runs and by_flag)
        or (item.tier == "differential" and given.study_bind)
        or item.nodeid in failed
        or _named_by_id(config, item)
    )


def _keep(
    config: pytest.Config, items: list[pytest.Item], test: Callable[[pytest.Item], bool]
) -> None:
    verdicts = [test(item) for item in items]
    dropped = [item for item, kept in zip(items, verdicts, strict=True) if not kept]
    if dropped:
        config.hook.pytest_deselected(items=dropped)
        items[:] = [item for item, kept in zip(items, verdicts, strict=True) if kept]


def choose(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Drop what `--study` and `--study-changed` leave out, and slow items that nobody asked for."""
    config, studies = session.config, session.config.stash[SESSION]
    marked = positive_names(config.option.markexpr)
    lf = config.getoption("lf", False)
    failed = set(config.cache.get("cache/lastfailed", {})) if lf else set()
    try:
        chosen = _narrowed(session)
    except StudyError as error:
        studies.refuse(str(error))
        items.clear()
        return

    def wanted(item: pytest.Item) -> bool:
        if not isinstance(item, OwnItem):
            return chosen is None
        if chosen is not None and item.declaration.identity not in chosen:
            return False
        return item.tier == "fast" or _asked_for(config, item, marked, failed)

    _keep(config, items, wanted)
    has_cells = any(isinstance(item, OwnItem) and item.tier == "differential" for item in items)
    if marked == {"differential"} and studies.declarations and not has_cells:
        studies.flag("unaffected")
        studies.note("No study here has property cells, so the differential has nothing to check.")


def _narrowed(session: pytest.Session) -> set[str] | None:
    """The ids of the declarations that the flags narrow the session to, or None if they do not."""
    given, studies = session.config.option, session.config.stash[SESSION]
    if studies.clashes:
        raise StudyError(studies.clashes[0])
    if not (given.study or given.study_changed or given.study_replay):
        return None
    chosen = [each for each in studies.declarations.values() if isinstance(each, Declaration)]
    # A file that could not be collected may hold the slug, and its error says more.
    for pattern in () if session.testsfailed else given.study:
        if not any(fnmatchcase(each.slug, pattern) for each in chosen):
            hint = nearest(pattern, (each.slug for each in chosen))
            raise StudyError(f"--study {pattern!r} matches no study. {hint}")
    if given.study:
        chosen = [each for each in chosen if any(fnmatchcase(each.slug, p) for p in given.study)]
    if given.study_replay and not session.testsfailed:
        faults = [each.replay_fault for each in chosen]
        if all(faults):
            raise StudyError("; ".join(faults) or "--study-replay found no study")
        chosen = [each for each, fault in zip(chosen, faults, strict=True) if not fault]
    if given.study_changed:
        from pytest_studies.evidence.changes import Changes

        changes = Changes(given.study_changed, session.config.rootpath)
        affected = [
            each
            for each in chosen
            if changes.affect(each.path.resolve().parent, each.dependencies(), each.observed())
        ]
        if chosen and not affected:
            studies.flag("unaffected")
            studies.note(f"No change since {given.study_changed} can affect a study.")
        chosen = affected
    return {each.identity for each in chosen}


def settle(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Once pytest has selected too: what a session runs, it checks only if `-m` says `fast`."""
    running = {item.declaration for item in items if isinstance(item, OwnItem) and item.runs}
    for declaration in running:
        declaration.will_run = not config.option.study_replay
    marked = positive_names(config.option.markexpr)
    _keep(
        config,
        items,
        lambda item: (
            not (isinstance(item, OwnItem) and item.tier == "fast")
            or item.declaration not in running
            or "fast" in marked
            or _named_by_id(config, item)
        ),
    )
