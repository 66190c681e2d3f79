"""The tables and notes that close a session."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_studies.plugin.flags import MARKERS


@contextlib.contextmanager
def repeats_hidden(reporter: pytest.TerminalReporter) -> Iterator[None]:
    """Print a cause once, however many items of a declaration it failed. All are still counted."""
    failed, shown = reporter.stats.get("failed", []), dict[object, object]()
    for report in failed:
        ours = not MARKERS.keys().isdisjoint(getattr(report, "keywords", ()))
        key = (report.nodeid.rpartition("::")[0], report.longreprtext) if ours else id(report)
        shown.setdefault(key, report)
    if len(shown) == len(failed):
        yield
        return
    reporter.stats["failed"] = list(shown.values())
    try:
        yield
        reporter.line(f"{len(failed) - len(shown)} more items failed for a reason given above.")
    finally:
        reporter.stats["failed"] = failed


def summarize(folder: Path, reporter: pytest.TerminalReporter) -> None:
    from pytest_studies.runtime.board import Board

    for run in sorted(folder.glob("runs/*")):
        board = Board(run)
        result, ledger = board.read("result"), board.read("ledger")
        if result is None and ledger is None:
            continue
        from pytest_studies.report.terminal import Outcome

        notes = [*(board.read("notices") or ()), *(board.read("reuse") or ())]
        if result is None:
            result = Outcome(
                ["Interrupted. The same command goes on from the finished replicates."]
            )
        elif isinstance(result, Exception):
            result = Outcome(["The run stopped, and published nothing."])
        reporter.section(run.stem)
        reporter.line(
            Outcome([*notes, *result.notes], result.tables).text(colour=reporter.hasmarkup)
        )
    if notes := Board(folder).read("notes"):
        reporter.section("studies")
        for note in sorted(set(notes)):
            reporter.line(note)
