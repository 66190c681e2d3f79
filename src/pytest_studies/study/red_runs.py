"""Real runs that were red, and so left the published evidence as it was.

One that reached its verdicts has its recipe in the history, which is committed. One that stopped
on a fit has it in the cache.
"""

from __future__ import annotations

from collections.abc import Iterator

from pytest_studies.engine.recipe import Recipe
from pytest_studies.evidence import made_by, stops
from pytest_studies.evidence.stops import RedRun
from pytest_studies.judging.regions import PASS
from pytest_studies.study import description, history
from pytest_studies.study.published import Published


def since(published: Published) -> Iterator[RedRun]:
    """Those of today's design that no green run has followed."""
    study, now = published.study, description.describe(published.study)
    stamp = published.manifest["history"] or {"entries": 0}
    for entry in reversed(history.read(study)[stamp["entries"] :]):
        if made_by.KEY not in entry:
            break
        if not description.differences(entry["design"], now):
            owned, verdicts = study.record.owners, entry["verdicts"].items()
            red = [name for name, outcome in verdicts if (outcome == PASS) == (name in owned)]
            for name in red[:1]:
                cause = f"was red on {entry['date']}, in {name}"
                yield RedRun(Recipe(**entry[made_by.KEY]), cause)
    yield from stops.recorded(study.folder, study.slug, now)
