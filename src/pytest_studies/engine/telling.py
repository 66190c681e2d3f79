"""The replicates in which a change to the code is likeliest to show."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pytest_studies.engine import spans
from pytest_studies.engine.design import Design
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.judging.kinds import KIND


def replicates(design: Design, stored: Answers, within: Sequence[Span]) -> list[Span]:
    """Of each task in turn: a lost replicate, the extremes, where clipping shows, and the last."""
    stored, wanted = design.split(stored, within)[0], defaultdict[int, list[int]](list)
    for each in sorted(stored.failures, key=lambda each: each.replicate):
        own = wanted[design.task_of[each.places[0]].number]
        own += [each.replicate] * (not own and not each.timed_out)
    if len(frame := stored.rows):
        ids = frame["replicate"].to_numpy()
        error = (frame["estimate"] - frame["truth"].fillna(0)).to_numpy()
        if KIND in frame:
            # The kinds need SciPy, which a benchmark does without.
            from pytest_studies.answers import registry

            error = np.where(np.isnan(error), registry.oddness(frame), error)
        numbers = {place: task.number for place, task in design.task_of.items()}
        tasks = frame["scenario"].astype(object).map(numbers).to_numpy(int)
        for number, at in frame.groupby(tasks).indices.items():
            ends = ids[at][error[at].argmax()], ids[at][error[at].argmin()], ids[at].max()
            wanted[number] += map(int, ends)
    return spans.interleaved(
        [part for at in dict.fromkeys(wanted[number]) for part in spans.clipped(own, at, at + 1)]
        for number, own in spans.by_task(within).items()
    )


def timed_out(design: Design, stored: Answers) -> list[Span]:
    """The replicates that tell nothing: whether a fit runs out of time again is chance."""
    late = (each for each in stored.failures if each.timed_out)
    return [design.task_of[f.places[0]].span(f.replicate, f.replicate + 1) for f in late]
