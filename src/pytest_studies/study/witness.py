"""Whether lost property replicates came from unusual samples. It decides nothing."""

from __future__ import annotations

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.engine.remote import Remote
from pytest_studies.errors import StudyError
from pytest_studies.judging.results import table
from pytest_studies.runtime import usercode
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study

_COLUMNS = ["property", "cell", "replicate", "witness", "value", "survivor_quantile", "reason"]


def _values(design: StudyDesign, beacon: Beacon, number: int, count: int) -> list[float]:
    """The study's witness of each sample of a task. This runs in the fit process."""
    task, witness, values = design.tasks[number], design.study.record.witness, []
    assert witness
    with Messages().collecting():
        for replicate in range(count):
            try:
                values.append(float(witness(task.data(replicate))))
            except Exception as error:
                raise StudyError(
                    f"the witness of replicate {replicate} of {task.name!r} failed:\n"
                    f"{usercode.user_traceback(error)}"
                ) from None
    return values


def table_of(study: Study, remote: Remote, records: pd.DataFrame) -> pd.DataFrame:
    """The study's witness of each lost replicate's sample, and its rank among the survivors'."""
    witness = study.record.witness
    lost = records.assign(place=records["scenarios"].str.split(";")).explode("place")
    drawn: dict[str, np.ndarray] = {}
    lines = []
    for cell in study.plan.cells:
        task = study.cell_tasks[cell.base or cell.key]
        ids = np.unique(lost.loc[lost["place"] == str(cell), "replicate"])
        if witness and len(ids) and task.name not in drawn:
            drawn[task.name] = np.array(remote.call(_values, task.number, task.replicates))
        for replicate in ids:
            line = {"property": cell.family, "cell": cell.name, "replicate": replicate}
            if witness is None:
                line["reason"] = "no witness is declared"
            else:
                value = drawn[task.name][replicate]
                line |= {"witness": getattr(witness, "__name__", "witness"), "value": value}
                if np.isfinite(value):
                    survivors = np.delete(drawn[task.name][: cell.replicates], ids)
                    line["survivor_quantile"] = np.mean(survivors <= value)
                else:
                    line["reason"] = "the witness is not finite"
            lines.append(line)
    return table(lines, _COLUMNS, 2)
