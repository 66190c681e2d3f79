"""Whether lost property replicates came from unusual samples. It decides nothing."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pytest_studies.judging.results import table
from pytest_studies.runtime.process import Executor
from pytest_studies.study.remote import Remote

_COLUMNS = ["property", "cell", "replicate", "witness", "value", "survivor_quantile", "reason"]


def witness_table(remote: Remote, executor: Executor, records: pd.DataFrame) -> pd.DataFrame:
    """The study's witness of each lost replicate's sample, and its rank among the survivors'."""
    study, witness = remote.study, remote.study.record.witness
    lost = records.assign(place=records["scenarios"].str.split(";")).explode("place")
    drawn: dict[str, np.ndarray] = {}
    lines = []
    for cell in study.plan.cells:
        task = study.cell_tasks[cell.base or cell.key]
        ids = np.unique(lost.loc[lost["place"] == str(cell), "replicate"])
        if witness and len(ids) and task.name not in drawn:
            drawn[task.name] = np.array(remote.witnesses(executor, task.name))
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
