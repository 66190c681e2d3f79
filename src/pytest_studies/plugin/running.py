"""Giving a declaration's work a place to run: a local fit process, or a cluster."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_studies.errors import StudyError
from pytest_studies.plugin.nodes import Declaration

if TYPE_CHECKING:
    from pytest_studies.runtime.runner import Work


def take_part(
    node: Declaration,
    work: Work,
    wanted: Callable[[], bool],
    *,
    keep_checkpoints: bool,
    workers: int = 1,
    files: Callable[[], tuple[Iterable[Path], Iterable[Path]]],
) -> dict[str, Any] | None:
    """`files` gives what a cluster needs: the files, and the folders that they import from."""
    from pytest_studies.runtime.checkpoints import cache_folder
    from pytest_studies.runtime.cluster import Cluster
    from pytest_studies.runtime.process import Pool
    from pytest_studies.runtime.runner import Runner

    studies = node.studies
    board, address = studies.board(node), studies.options.cluster
    if result := board.read("result"):
        return result
    with contextlib.ExitStack() as stack:
        try:
            cache = (
                cache_folder(node.path.resolve().parent, node.slug) if keep_checkpoints else None
            )
            cluster = stack.enter_context(Cluster(address, *files())) if address else None
        except (StudyError, OSError) as error:
            return {"error": str(error)}
        # A new process for each run, so that no state of one study reaches the next.
        executor = cluster or stack.enter_context(contextlib.closing(Pool()))
        slots = cluster.slots if cluster else (lambda: workers) if workers > 1 else None
        return Runner(
            work, executor, board, cache or board.folder, studies.folder.name, slots, wanted
        ).join()
