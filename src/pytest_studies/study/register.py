"""Tables over several studies: the validation grid, and the ledger of red cells."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.judging.regions import PASS
from pytest_studies.report.page import Grid, Link
from pytest_studies.study.model import Study


def _verdicts(study: Study) -> dict[str, str] | None:
    try:
        return cast(
            "dict[str, str] | None", manifest.read(study.evidence, "study", older=True)["verdicts"]
        )
    except StudyError:
        return None


def limitations(study: Study) -> list[str]:
    given = study.record.limitations
    return [each for each in ([given] if isinstance(given, str) else given) if each.strip()]


def comparator_label(study: Study) -> str:
    references = study.record.references
    compared = [f"{each.name} ({each.comparison})" for each in references if not each.pending]
    pending = [each.name for each in references if each.pending]
    labels = {"comparator-backed": compared, "comparator runs pending": pending}
    return (
        "; ".join(f"{k}: {', '.join(names)}" for k, names in labels.items() if names)
        or "no comparator"
    )


def _tally(verdicts: dict[str, str] | None, kind: str) -> str:
    if verdicts is None:
        return "no evidence"
    passes = [outcome == PASS for name, outcome in verdicts.items() if name.startswith(f"{kind}[")]
    return f"{sum(passes)}/{len(passes)}"


def validation_grid(studies: Sequence[Study], link: Callable[[Study], str | Link]) -> Grid:
    rows = []
    for study in studies:
        tallies = [_tally(_verdicts(study), kind) for kind in ("truth", "paired", "property")]
        rows.append([link(study), comparator_label(study), *tallies, " ".join(limitations(study))])
    return Grid(["study", "comparator", "truth", "paired", "properties", "limitations"], rows)


def red_cell_ledger(studies: Sequence[Study], link: Callable[[Study], str | Link]) -> Grid:
    rows = [
        [link(study), name, outcome, *study.record.owners.get(name, ("no owner", ""))]
        for study in studies
        for name, outcome in (_verdicts(study) or {}).items()
        if outcome != PASS
    ]
    return Grid(["study", "verdict", "outcome", "owner", "reason"], rows)
