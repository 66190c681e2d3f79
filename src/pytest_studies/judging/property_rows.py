"""Checking the replicates of property cells, and deriving controls from them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.errors import StudyError
from pytest_studies.judging import rows, scales
from pytest_studies.judging.arms import COVERED, ERROR, REJECTED, SE, WIDTH, Arm, extra
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.families import CALIBRATION_FAMILIES
from pytest_studies.judging.losses import Records, lost_ids
from pytest_studies.judging.plan import Key, Plan, PlannedCell
from pytest_studies.judging.terms import SCALES, Terms
from pytest_studies.runtime import seeds

KEY = ["property", "cell"]
COLUMNS = [
    *("property", "cell", "role", "replicate", "n", "requested_replicates", "failed_replicates"),
    *("truth", "estimate", "std_error", "covered", "rejected", "label", "kind"),
]
#: What a fit may report, and a property row does not keep.
_SPENT = (
    *("inference_estimate", "ci_lower", "ci_upper", "inference_scale", "initial_estimate"),
    *("df", "p_value"),
)
_ENDS = ("ci_lower", "ci_upper")
_SHRINKAGE = 0.70


def complete(frame: pd.DataFrame, terms: Terms) -> tuple[pd.DataFrame, list[Failure]]:
    """The valid rows on the inference scale, and an `invalid_result` record for each other row."""
    rows.require_columns(frame, [*KEY, "replicate", "truth", "estimate"])
    frame = frame.sort_values([*KEY, "replicate"], ignore_index=True)
    cells = rows.Cells(frame, KEY)
    cells.require_unique_replicates()
    for column in ("role", "n", "requested_replicates", "label", "kind", "inference_scale"):
        cells.require_constant(column)
    cells.require_truth(constant=not terms.truth_varies)
    derived, faults = rows.derive(frame, cells, terms)
    w, se = rows.numbers(derived, "inference_estimate"), rows.numbers(derived, "std_error")
    p_value, has_p = rows.numbers(frame, "p_value"), cells.gives("p_value")
    # A degenerate answer's p-value is often 0/0. Its interval then decides.
    needs_p = has_p & ~((se == 0) & ~np.isfinite(p_value))
    faults.add(needs_p & ~((p_value >= 0) & (p_value <= 1)), "p_value is {}", p_value)
    indicators = {"covered": rows.covers(derived), "rejected": rows.rejects(derived, terms)}
    for name, implied in indicators.items():
        stated, given = rows.numbers(frame, name), cells.gives(name)
        faults.add_indicator(name, stated, given)
        indicators[name] = np.where(given, stated, implied)
    truth = scales.forward(rows.numbers(frame, "truth"), rows.scale_codes(frame))
    kept = frame.drop(columns=list(_SPENT), errors="ignore")
    kept = kept.assign(truth=truth, estimate=w, std_error=se, **indicators)
    widths = np.where(np.isnan(se), rows.implied_se(derived, terms), np.nan)
    if not np.isnan(widths).all():
        kept[WIDTH] = widths
    # The controls that are derived from a calibration cell need its intervals, if it has no SE.
    if (needed := ~np.isnan(widths) & frame["property"].isin(CALIBRATION_FAMILIES)).any():
        for end in _ENDS:
            on_scale = scales.forward(rows.numbers(derived, end), rows.scale_codes(frame))
            kept[end] = np.where(needed, on_scale, np.nan)
    for name in extra_columns(kept):
        broken = cells.gives(name) & ~np.isfinite(rows.numbers(kept, name))
        faults.add(broken, name.replace("{", "{{").replace("}", "}}") + " is missing or not finite")
    invalid = frame.loc[list(faults.reasons), [*KEY, "replicate"]].itertuples()
    subject = terms.subject or "subject"
    records = [
        Failure(
            subject, (f"{family}/{cell}",), int(number), "", "invalid_result", faults.reasons[row]
        )
        for row, family, cell, number in invalid
    ]
    return faults.valid(kept), records


def extra_columns(frame: pd.DataFrame) -> list[str]:
    numeric = frame.select_dtypes(["number", "bool"])
    return [name for name in numeric if name not in (*COLUMNS, WIDTH, *_ENDS)]


def with_derived_controls(
    frame: pd.DataFrame, records: Iterable[Failure], plan: Plan, terms: Terms
) -> tuple[pd.DataFrame, list[Failure]]:
    """Add the rows of each derived control, and name it in the records of its base."""
    parts, records = [frame], list(records)
    for control in plan.cells:
        if control.base is None:
            continue
        base = frame[(frame["property"] == control.base[0]) & (frame["cell"] == control.base[1])]
        parts.append(_derive_control(base, control, terms))
        for at, each in enumerate(records):
            if "/".join(control.base) in each.places:
                records[at] = dataclasses.replace(each, places=(*each.places, str(control)))
    return pd.concat(parts, ignore_index=True), records


def _se_or_width(frame: pd.DataFrame) -> np.ndarray:
    se = rows.numbers(frame, "std_error")
    return np.where(np.isnan(se), rows.numbers(frame, WIDTH), se)


def _derive_control(base: pd.DataFrame, control: PlannedCell, terms: Terms) -> pd.DataFrame:
    estimate, se = rows.numbers(base, "estimate"), _se_or_width(base)
    reach = np.array([rows.numbers(base, end) for end in _ENDS]) - estimate
    own_ends = not np.isnan(reach).all()
    if not own_ends:
        reach = np.outer([-1, 1], terms.margins.z * se)
    if control.kind == "shrunken_se_control":
        se, reach = se * _SHRINKAGE, reach * _SHRINKAGE
    else:
        ids = base["replicate"].to_numpy(np.int64)
        size = max(control.replicates, ids.max(initial=0) + 1)
        noise = seeds.stream(terms.seed, "noise", *control.key).standard_normal(size)[ids]
        bound = control.efficiency_bound
        estimate = estimate + noise * (bound / np.sqrt(control.n) if bound and control.n else se)
    (lower, upper), truth = estimate + reach, rows.numbers(base, "truth")
    given = WIDTH if WIDTH in base and base["std_error"].isna().all() else "std_error"
    return base.assign(
        property=control.family,
        cell=control.name,
        estimate=estimate,
        **{given: se},
        **(dict(zip(_ENDS, (lower, upper), strict=True)) if own_ends else {}),
        covered=((lower <= truth) & (truth <= upper)).astype(float),
        rejected=((lower > 0) | (upper < 0)).astype(float),
    )


def stamped(frame: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """The rows as they are published: in order, each with its cell's declaration and losses."""
    frame = frame.sort_values([*KEY, "replicate"], ignore_index=True)
    counts = frame.groupby(KEY, observed=True).size()
    declared = pd.DataFrame(
        [
            (
                *c.key,
                c.role,
                c.n,
                c.replicates,
                c.replicates - counts.get(c.key, 0),
                c.label,
                c.kind,
            )
            for c in plan.cells
        ],
        columns=[*KEY, "role", "n", "requested_replicates", "failed_replicates", "label", "kind"],
    )
    own = frame.drop(columns=declared.columns[2:], errors="ignore")
    merged = own.merge(declared, on=KEY, how="left")
    merged = merged.astype({"covered": "Int8", "rejected": "Int8", "n": "Int64"})
    return merged[COLUMNS + sorted((name for name in merged if name not in COLUMNS), key=str)]


def split(frame: pd.DataFrame, plan: Plan) -> dict[Key, pd.DataFrame]:
    """Each declared cell's rows."""
    positions = frame.groupby(KEY, sort=False, observed=True).indices
    for key in positions.keys() - {cell.key for cell in plan.cells}:
        raise StudyError(f"the rows hold the cell {'/'.join(key)}, which is not declared")
    return {cell.key: frame.iloc[positions.get(cell.key, [])] for cell in plan.cells}


def arms_of(
    frames: Mapping[Key, pd.DataFrame],
    records: pd.DataFrame,
    plan: Plan,
    terms: Terms,
    requested: Mapping[Key, np.ndarray] | None = None,
) -> dict[Key, Arm]:
    """Each cell as an arm. Its ids count from 0, unless `requested` lists them."""
    lookup, arms = Records(records), {}
    for key, frame in frames.items():
        cell, ids = plan.rows[key], frame["replicate"].to_numpy(np.int64)
        wanted = np.arange(cell.replicates) if requested is None else requested[cell.base or key]
        own = lookup.of(terms.subject or "subject", str(cell))
        lost = lost_ids(f"cell {cell}", ids, wanted, own)
        arms[key] = arm_of(frame, cell, lost)
    return arms


def arm_of(frame: pd.DataFrame, cell: PlannedCell, lost: np.ndarray) -> Arm:
    columns = {
        ERROR: rows.numbers(frame, "estimate") - rows.numbers(frame, "truth"),
        SE: rows.numbers(frame, "std_error"),
        WIDTH: _se_or_width(frame),
        COVERED: rows.numbers(frame, "covered"),
        REJECTED: rows.numbers(frame, "rejected"),
    }
    for name in extra_columns(frame):
        if frame[name].notna().any():
            columns[extra(name)] = rows.numbers(frame, name)
    ids = frame["replicate"].to_numpy(np.int64)
    error = 0.0
    if cell.simulated and len(frame):
        # The rows keep no scale, so it is the one that takes the truth to theirs.
        (truth, error), codes = cell.simulated, np.arange(len(SCALES))
        every = np.full(len(SCALES), truth)
        at = np.nanargmin(abs(scales.forward(every, codes) - rows.numbers(frame, "truth")[0]))
        error *= abs(scales.slope(every, codes)[at])
    return Arm(ids, columns, lost, cell.key, cell.n or np.nan, cell.efficiency_bound, error)
