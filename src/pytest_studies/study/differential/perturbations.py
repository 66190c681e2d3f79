"""Changes to the committed rows. Each alters one column, in one cell, role or family."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_studies.errors import wrong
from pytest_studies.judging.arms import COVERED, ERROR, REJECTED, SE, WIDTH, Arm, extra
from pytest_studies.judging.plan import Key, Plan, PlannedCell
from pytest_studies.runtime import seeds

_RATES = (0, 0.5, 0.85, 0.92, 0.99, 1, 0.08)
_TILTS = (0.25, -0.25, 1, -1)
#: The amounts of each kind of step, simplest first. A kind `name:column` is for an extra column.
GRID: dict[str, Sequence[float]] = {
    "scale_se": (2, 0.5, 0.7, 1.3, 0.9, 1.1, 0.05, 20),
    "shift": (1, -1, 0.3, -0.3, 3, -3, 0.15, -0.15),
    "scale_bias": (0,),
    "spread": (2, 0.5, 1.25, 0.8),
    "flip_covered": _RATES,
    "flip_rejected": _RATES,
    "tilt_error": _TILTS,
    "tilt_se": _TILTS,
    "collapse": (1,),
    "affine": (1, 2, 3),
    "scale_extra": (0, 0.5, 2),
    "shift_extra": (1, -1),
}
_FACTORS = (0.001, 0.02, 0.2, 0.5, 0.8, 0.9, 1, 1.1, 1.25, 2, 5, 50, 1000)
_OFFSETS = (-30, -3, -1, -0.3, 0, 0.3, 1, 3, 30)
#: The kinds whose amount can take any value, and the stretch in which a limit is looked for.
SWEEPS: dict[str, Sequence[float]] = {
    **dict.fromkeys(("scale_se", "spread", "scale_bias", "scale_extra"), _FACTORS),
    **dict.fromkeys(("shift", "shift_extra"), _OFFSETS),
    **dict.fromkeys(
        ("flip_covered", "flip_rejected"), (0, 0.01, 0.05, 0.1, 0.3, 0.6, 0.9, 0.95, 0.99, 1)
    ),
    **dict.fromkeys(("tilt_error", "tilt_se"), (-2, -0.5, 0, 0.5, 2)),
}


class Step(NamedTuple):
    """`target` is `family`, `role=ROLE` or `cell=NAME`, within `family`."""

    kind: str
    amount: float
    family: str
    target: str

    def __str__(self) -> str:
        return f"{self.kind}({self.amount:g}) on {self.family} {self.target}"


Perturbation = tuple[Step, ...]


def text(perturbation: Perturbation) -> str:
    return ", then ".join(map(str, perturbation)) or "no perturbation"


def encode(perturbation: Perturbation) -> str:
    return json.dumps([list(step) for step in perturbation], ensure_ascii=False)


def decode(encoded: str) -> Perturbation:
    try:
        steps = [Step(str(k), float(a), str(f), str(t)) for k, a, f, t in json.loads(encoded)]
    except (ValueError, TypeError):
        raise wrong("a perturbation", encoded, "a list of [kind, amount, family, target]") from None
    for step in steps:
        if step.kind.partition(":")[0] not in GRID:
            raise wrong("a perturbation's kind", step.kind, f"one of {', '.join(GRID)}")
    return tuple(steps)


def _aimed_at(plan: Plan, family: str, target: str) -> list[PlannedCell]:
    return [
        row
        for row in plan.cells
        if row.family == family and target in ("family", f"role={row.role}", f"cell={row.name}")
    ]


def targets(plan: Plan, family: str, touching: Sequence[Key] | None = None) -> list[str]:
    """Each distinct set of a family's cells that a step can aim at, single cells first."""
    cells = [
        row for row in _aimed_at(plan, family, "family") if row.role != "diagnostic" or touching
    ]
    names = [*(f"cell={c.name}" for c in cells), *(f"role={c.role}" for c in cells), "family"]
    distinct: dict[tuple[Key, ...], str] = {}
    for name in names:
        distinct.setdefault(tuple(row.key for row in _aimed_at(plan, family, name)), name)
    return [
        name for keys, name in distinct.items() if touching is None or set(keys) & set(touching)
    ]


def kinds(plan: Plan, arms: Mapping[Key, Arm], family: str, target: str) -> Iterator[str]:
    """The kinds of step that can change these cells."""
    cells, whole = _aimed_at(plan, family, target), _aimed_at(plan, family, "family")
    columns = {name for cell in cells for name in arms[cell.key].columns}
    extras = sorted(name.removeprefix(extra("")) for name in columns if name.startswith(extra("")))
    for kind in GRID:
        if kind.endswith("_extra"):
            yield from (f"{kind}:{name}" for name in extras)
        elif kind.startswith("tilt") and len({cell.n for cell in whole}) == 1:
            continue
        elif kind != "collapse" or any(_partner(cell, plan) for cell in cells):
            yield kind


def grid(
    plan: Plan, arms: Mapping[Key, Arm], family: str, touching: Sequence[Key] | None = None
) -> list[Step]:
    """Every standard step on a family, or those that reach some of its cells."""
    return [
        Step(kind, amount, family, target)
        for target in targets(plan, family, touching)
        for kind in kinds(plan, arms, family, target)
        for amount in GRID[kind.partition(":")[0]]
    ]


def _partner(cell: PlannedCell, plan: Plan) -> PlannedCell | None:
    others = (each for each in _aimed_at(plan, cell.family, "family") if each.n == cell.n)
    paired = (each for each in others if (each.pair or each.label) == (cell.pair or cell.label))
    return next((e for e in paired if {e.role, cell.role} == {"positive", "control"}), None)


def apply(perturbation: Perturbation, arms: Mapping[Key, Arm], plan: Plan) -> dict[Key, Arm]:
    """The arms after each step in turn. An arm that no step reaches is the same object."""
    arms = dict(arms)
    for step in perturbation:
        cells = _aimed_at(plan, step.family, step.target)
        arms |= {c.key: arms[c.key].changed(_columns(step, c, arms, plan)) for c in cells}
    return arms


def _columns(
    step: Step, cell: PlannedCell, arms: Mapping[Key, Arm], plan: Plan
) -> dict[str, np.ndarray]:
    arm, amount = arms[cell.key], step.amount
    kind, _, name = step.kind.partition(":")
    error, column = arm[ERROR], arm[extra(name)]
    mean, sd = error.mean(), error.std(ddof=1)
    if kind.startswith("tilt"):
        smallest = min(each.n or 1 for each in _aimed_at(plan, cell.family, "family"))
        amount = ((cell.n or 1) / smallest) ** amount
    match kind:
        case "scale_se" | "tilt_se":
            return {name: arm[name] * amount for name in (SE, WIDTH)}
        case "shift":
            return {ERROR: error + amount * sd}
        case "scale_bias":
            # Never exactly zero, whose logarithm would hang on the order of a sum.
            return {ERROR: error + (amount - 1) * mean + 1e-9 * sd}
        case "spread":
            return {ERROR: mean + amount * (error - mean)}
        case "tilt_error":
            return {ERROR: error * amount}
        case "affine":
            a, b = seeds.stream(int(amount), "affine").uniform([0.5, -1], [2, 1])
            return {ERROR: a * error + b * sd}
        case "flip_covered" | "flip_rejected":
            flipped = COVERED if kind == "flip_covered" else REJECTED
            return {flipped: _flipped(arm[flipped], amount)}
        case "scale_extra" | "shift_extra" if extra(name) in arm.columns:
            shifted = column + amount * (column.std(ddof=1) or 1)
            return {extra(name): column * amount if kind == "scale_extra" else shifted}
        case "collapse" if partner := _partner(cell, plan):
            return _taken_from(arms[partner.key], arm)
    return {}


def _flipped(values: np.ndarray, rate: float) -> np.ndarray:
    """The fewest values flipped, lowest ids first, that bring their mean to the rate."""
    if np.isnan(values).any():
        return values
    wanted = round(rate * len(values)) - int(values.sum())
    flipped = values.copy()
    flipped[np.flatnonzero(values == (wanted < 0))[: abs(wanted)]] = wanted > 0
    return flipped


def _taken_from(other: Arm, arm: Arm) -> dict[str, np.ndarray]:
    _, ours, theirs = np.intersect1d(arm.ids, other.ids, return_indices=True)
    columns = {name: arm[name].copy() for name in arm.columns.keys() & other.columns.keys()}
    for name, values in columns.items():
        values[ours] = other[name][theirs]
    return columns
