"""One implementation's valid rows for one scenario and estimand."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pytest_studies.judging import rows, scales
from pytest_studies.judging.arms import COVERED, DEVIATION, ERROR, REJECTED, SE, WIDTH, Arm, extra
from pytest_studies.judging.kinds import Columns, Kind
from pytest_studies.judging.losses import Loss, Records, lost_ids
from pytest_studies.judging.rows import Table
from pytest_studies.judging.terms import SCALES, Terms


@dataclass(frozen=True)
class CellRows:
    """A cell's rows, the same as an arm, and what it lost."""

    key: tuple[str, str, str]
    #: Its numbers by column, with the positions of its scale.
    frame: Table
    arm: Arm
    loss: Loss
    #: None for estimates.
    kind: Kind | None = None

    @classmethod
    def of(
        cls,
        key: tuple[str, str, str],
        frame: Table,
        requested: np.ndarray,
        records: Records,
        terms: Terms,
        kind: Kind | None = None,
    ) -> CellRows:
        ids, own = frame["replicate"], records.of(*key)
        name = ", ".join(f"{column} {part!r}" for column, part in zip(rows.KEY, key, strict=True))
        lost = lost_ids(name, ids, requested, own)
        truth = rows.numbers(frame, "truth")
        on_scale = scales.forward(truth, rows.scale_codes(frame))
        columns = {
            ERROR: rows.numbers(frame, "inference_estimate") - on_scale,
            DEVIATION: rows.numbers(frame, "estimate") - truth,
            SE: rows.numbers(frame, "std_error"),
            WIDTH: rows.implied_se(frame, terms),
            COVERED: rows.numbers(frame, "covered"),
        }
        if kind:
            columns = {extra(name): rows.numbers(frame, name) for name in kind.columns}
            columns[REJECTED] = rows.numbers(frame, "rejected")
        if error := terms.truth_errors.get(key[1:], 0.0):
            error *= abs(scales.slope(truth[:1], rows.scale_codes(frame)[:1])[0])
        charged = len({each.replicate for each in own if each.charged_to == key[0]})
        stream = ("grid",) if key[1] in terms.gridded else (key[1],)
        arm = Arm(ids, columns, lost, stream, n=rows.numbers(frame, "n")[0], truth_error=error)
        return cls(
            key, frame, arm, Loss(len(requested), len(lost), charged, terms.bound(key[0])), kind
        )

    def __getitem__(self, column: str) -> np.ndarray:
        return rows.numbers(self.frame, column)

    @property
    def telling_replicate(self) -> int:
        if self.kind is None or len(self.arm.lost):
            return telling_replicate(self.arm)
        return int(self.arm.ids[np.argmax(self.kind.oddness(self.__getitem__))])

    def on(self, ids: np.ndarray) -> Columns:
        """Its columns, for those of its replicates."""
        at = np.isin(self.arm.ids, ids)
        return lambda name: self[name][at]

    @property
    def scale(self) -> str:
        return SCALES[int(self.frame["inference_scale"][0])]


def displacements(frame: Table) -> np.ndarray:
    """How far targeting moved each estimate that has an initial value, in standard errors."""
    moved = abs(rows.numbers(frame, "estimate") - rows.numbers(frame, "initial_estimate"))
    moved /= rows.yardsticks(frame)
    return np.asarray(moved[~np.isnan(moved)])


def truth_columns(truth: np.ndarray, terms: Terms) -> dict[str, float]:
    if terms.truth_varies:
        return {"truth": truth.mean(), "truth_min": truth.min(), "truth_max": truth.max()}
    return {"truth": truth[0]}


def unconditional_coverage(arm: Arm) -> float | None:
    """The coverage with lost replicates counted as misses; None if nothing was lost."""
    return arm[COVERED].sum() / arm.requested if len(arm.lost) else None


def telling_replicate(arm: Arm) -> int:
    """The first lost replicate, or else the one with the largest error."""
    return int(arm.lost[0] if len(arm.lost) else arm.ids[np.argmax(abs(arm[ERROR]))])
