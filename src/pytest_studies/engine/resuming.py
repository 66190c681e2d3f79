"""Going on from checkpoints, if refits show that they still hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from pytest_studies.engine import spans
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import Span
from pytest_studies.engine.store import Checkpoints
from pytest_studies.runtime.process import Crashed

_TOLERANCE = 1e-9
#: Up to this many tasks, each has three replicates refitted. Beyond it, each has one.
_FEW = 50


def left(remote: Remote, wanted: list[Span], store: Checkpoints) -> list[Span]:
    """What is still to fit. No key can see a data file or compiled code, so a refit decides."""
    store.prune()
    todo = spans.without(wanted, [span for shard in store.read() for span in shard.spans])
    if _reproduces(remote, _picks(spans.without(wanted, todo)), store):
        return todo
    store.discard()
    return wanted


def _picks(done: Sequence[Span]) -> list[Span]:
    by_task = defaultdict(list)
    for span in done:
        by_task[span.task].append(span)
    picks = []
    for own in by_task.values():
        count = spans.units(own)
        units = {0, count // 2, count - 1} if len(by_task) <= _FEW else {count - 1}
        picks += [span for unit in sorted(units) for span in spans.sliced(own, unit, unit + 1)]
    return picks


def _reproduces(remote: Remote, picks: list[Span], store: Checkpoints) -> bool:
    if not picks:
        return True
    from pytest_studies.engine import compare

    try:
        fresh = remote.design.answers(remote.fit_all(picks), picks)
    except Crashed:
        return False
    return not compare.difference(remote.design.answers(store.read(), picks), fresh, _TOLERANCE)
