"""A fit's answer as rows of plain floats, which is how shards hold it.

NaN stands for a field that was left out. A field that was given as NaN becomes infinite, so that
it makes the row invalid and is never mistaken for one that was left out.
"""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from math import inf, nan
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError, listed, nearest, one_of, wrong
from pytest_studies.judging.terms import SCALES
from pytest_studies.study.declare import StudyRecord
from pytest_studies.study.estimates import Estimate
from pytest_studies.study.tasks import Task

#: `step` is a position among the task's implementations, `estimand` among its estimands, and
#: `scale` in `SCALES`. Extra columns follow these.
FIELDS = (
    *("step", "replicate", "estimand", "scale", "estimate", "std_error", "ci_lower", "ci_upper"),
    *("df", "p_value", "initial_estimate", "truth", "covered", "rejected"),
)
_RESERVED = (
    *FIELDS,
    *("implementation", "scenario", "n", "inference_estimate", "inference_scale", "property"),
    *("cell", "role", "requested_replicates", "failed_replicates", "label", "kind", "error"),
    "implied_se",
)
_MOST_EXTRAS = 100


def _number(field: str, value: Any, unusable: float = inf) -> float:
    if value is None:
        return nan
    if not isinstance(value, float):
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if not isinstance(value, numbers.Real | np.bool_):
            raise wrong(field, value, "a number")
        value = float(value)
    return value if value == value else unusable


class RawRows:
    """The rows of one shard."""

    def __init__(self, record: StudyRecord, task: Task) -> None:
        self._record, self._task = record, task
        self._estimands, self._known = task.estimands, set(task.scenario.truth)
        self._rows: list[tuple[float, ...]] = []
        self._extras: dict[str, dict[int, float]] = {}

    def arrays(self) -> dict[str, np.ndarray]:
        """The rows, and each extra column under its own name."""
        arrays: dict[str, np.ndarray] = {"": np.array(self._rows, float).reshape(-1, len(FIELDS))}
        for name, values in self._extras.items():
            arrays[name] = np.full(len(self._rows), nan)
            arrays[name][list(values)] = list(values.values())
        return arrays

    def _check_estimands(self, given: Sequence | Mapping) -> None:
        # A cell's fit may give more than the cell reads.
        for name in () if self._task.cells else given:
            if name not in self._known:
                raise StudyError(
                    f"it gave the unknown estimand {name!r}. {nearest(name, self._estimands)}"
                )
        if missing := [name for name in self._estimands if name not in given]:
            raise StudyError(f"it gave no estimate of {listed(missing)}")

    def add(self, step: int, replicate: int, answer: object) -> None:
        """Add what a Python fit returned."""
        if not isinstance(answer, dict | Mapping):
            raise wrong("what it returns", answer, "a dict of estimand to Estimate")
        if answer.keys() != self._known:
            self._check_estimands(answer)
        for index, name in enumerate(self._estimands):
            try:
                self._rows.append((step, replicate, index, *self._fields(answer[name])))
            except StudyError as error:
                raise StudyError(f"for the estimand {name!r}, {error}") from None

    def _fields(self, each: object) -> tuple[float, ...]:
        if not isinstance(each, Estimate) or each.value is None:
            raise wrong("what it returns", each, "an Estimate with a value")
        if each.scale not in SCALES:
            one_of("scale", each.scale, SCALES)
        lower = upper = nan
        if each.ci is not None:
            ends = np.ravel(each.ci).tolist()
            if len(ends) != 2 or None in ends:
                raise wrong("ci", each.ci, "a pair (lower, upper)")
            lower, upper = _number("ci", ends[0]), _number("ci", ends[1])
        stated = each.covered is not None or each.rejected is not None
        if stated and not self._task.cells and not self._record.cells:
            raise StudyError("covered and rejected can be given only to a property cell")
        if each.std_error is None and each.ci is None and not self._record.point_only:
            if not (self._task.cells and (stated or each.p_value is not None)):
                raise StudyError(
                    "it gave neither std_error nor ci, and the study is not point_only"
                )
        if (each.truth is not None) != self._record.truth_varies_by_replicate:
            raise StudyError(
                "truth must be given if, and only if, truth_varies_by_replicate is set"
            )
        if each.extra is not None:
            self._add_extras(each.extra)
        return (
            SCALES.index(each.scale),
            _number("value", each.value),
            _number("std_error", each.std_error),
            lower,
            upper,
            _number("df", each.df, unusable=-1),
            _number("p_value", each.p_value),
            _number("initial", each.initial),
            _number("truth", each.truth),
            _number("covered", each.covered),
            _number("rejected", each.rejected),
        )

    def _add_extras(self, extras: object) -> None:
        if not isinstance(extras, Mapping) or len(extras) + len(self._extras) > 2 * _MOST_EXTRAS:
            raise wrong("extra", extras, f"a dict of at most {_MOST_EXTRAS} numbers")
        for name, value in extras.items():
            if not isinstance(name, str) or not name.isidentifier() or name in _RESERVED:
                raise wrong("a key of extra", name, "an identifier that names no column of ours")
            self._extras.setdefault(name, {})[len(self._rows)] = _number(f"extra[{name!r}]", value)

    def add_r(self, step: int, replicate: int, columns: Mapping[str, Any]) -> None:
        """Add the data frame that an R fit returned. Without a scale, it has the subject's."""
        needed = ["estimand", "estimate"]
        if not self._record.point_only and "std_error" not in columns:
            needed += ["ci_lower", "ci_upper"]
        if columns.keys() == {"point"}:
            raise StudyError(
                "it returned bare numbers, not a data frame with a row for each estimand"
            )
        if missing := [name for name in needed if name not in columns]:
            raise StudyError(
                f"its data frame lacks {listed(missing)}, and has {listed(columns)}. It needs "
                "estimand, estimate, and std_error or both ci_lower and ci_upper"
            )
        names = list(columns["estimand"])
        self._check_estimands(names)
        if len(names) > len(self._estimands):
            raise StudyError(f"it gave more than one row for an estimand: {listed(names)}")
        block = np.full((len(names), len(FIELDS)), nan)
        block[:, :2] = step, replicate
        block[:, 2] = [self._estimands.index(name) for name in names]
        for name in {"inference_scale", *FIELDS[4:11]}.intersection(columns):
            column = columns[name]
            if name == "inference_scale":
                for scale in column:
                    one_of(name, scale, SCALES)
                name, column = "scale", np.array([SCALES.index(scale) for scale in column])
            if not isinstance(column, np.ndarray) or len(column) != len(names):
                raise wrong(f"its column {name}", list(column), "one number for each estimand")
            block[:, FIELDS.index(name)] = column
        self._rows += map(tuple, block.tolist())
