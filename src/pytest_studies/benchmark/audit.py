"""The audit of a confirmation: its chunks, recomputed by plain loops that share no batched code."""

from __future__ import annotations

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_studies.benchmark.chunks import Chunks
from pytest_studies.benchmark.draws import resampler_of
from pytest_studies.benchmark.fits import FIELDS, Fits
from pytest_studies.benchmark.lrdbench import contract
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.benchmark.replies import OWN_KEPT
from pytest_studies.benchmark.spec import Contender
from pytest_studies.errors import StudyError


def _quantile(ordered: Sequence[float], share: float, rule: str) -> float:
    last = len(ordered) - 1
    position = min(max(share * (last + 2) - 1, 0), last) if rule == "weibull" else share * last
    below = math.floor(position)
    return ordered[below] + (position - below) * (ordered[math.ceil(position)] - ordered[below])


def _limits(
    method: Contender, point: float, centre: float, draws: list[float], level: float
) -> list[float]:
    if len(draws) < 5 or not all(map(math.isfinite, draws)):
        return [math.nan, math.nan]
    rule = getattr(resampler_of(method), "quantiles", "linear")
    low, high = (_quantile(sorted(draws), (1 + side * level) / 2, rule) for side in (-1, 1))
    if method.settings["ci_method"] == "block_percentile":
        return [low, high]
    return [point + centre - high, point + centre - low]


def _same(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12) or (
        math.isnan(first) and math.isnan(second)
    )


def audit(stored: Stored) -> None:
    """The chunks are those that were completed, and give the raw estimates and the summaries."""
    spec, chunks = stored.spec, Chunks(stored.folder, stored.spec)
    recorded = json.loads((stored.folder / contract.COMPLETION).read_bytes())
    found = chunks.completion(
        {key: stored.manifest[key] for key in ("design_sha256", "runtime_sha256")}
    )
    for key in (key for key in found if found[key] != recorded.get(key)):
        raise StudyError(f"completion.json records other {key} than chunks/ holds")
    fits = Fits(spec)
    for name, shard in zip(chunks.spans, chunks.read(), strict=True):
        fits.add(shard)
        for e, method in enumerate(spec.methods):
            if not method.settings["n_bootstrap"] or method.settings["ci_method"] == "normal":
                continue
            for (p, v), draws in zip(
                shard.arrays["fits"][:, :2].astype(int).tolist(),
                shard.arrays[f"draws-{e}"].tolist(),
                strict=True,
            ):
                fit = fits.numbers[p, v, e].tolist()
                _, flags, diagnostics = fits.remarks.get((p, v, e), ("", [], {}))
                centre = diagnostics.get("model_value", fit[0])
                # A function that takes n_bootstrap itself leaves no draws, nor flags its interval.
                if "n_bootstrap" in method.described.get("given", ()) and math.isnan(max(draws)):
                    continue
                for level in set(method.settings["ci_levels"]) - (
                    {0.95} if OWN_KEPT in flags else set()
                ):
                    at = len(FIELDS) + 2 * spec.levels.index(level)
                    if not all(
                        map(_same, _limits(method, fit[0], centre, draws, level), fit[at : at + 2])
                    ):
                        raise StudyError(
                            f"the draws in chunks/{name} do not give the limits of "
                            f"{method.label} on {fits.ids[p, v]}"
                        )
    if not np.array_equal(fits.numbers, stored.fits.numbers, equal_nan=True):
        raise StudyError("raw/estimates.csv is not what the chunks hold")
    _audit_summaries(stored, fits)


def _audit_summaries(stored: Stored, fits: Fits) -> None:
    """Each cell's errors, drift, validity and coverage, one record at a time."""
    spec, values = stored.spec, defaultdict(list)
    excluded = {p for (p, _, _), remark in fits.remarks.items() if remark[0]}
    for p, v in fits.ids:
        cell, condition = spec.cells[fits.cell_of[p]], spec.conditions[v]
        for e, method in enumerate(spec.methods):
            fit = fits.numbers[p, v, e].tolist()
            truth = fits.truths[p].get(method.target, math.nan)
            own: dict[tuple[Any, ...], float] = {("validity_rate", None): math.isfinite(fit[0])}
            if p not in excluded:
                error = fit[0] - truth
                own |= {
                    ("bias", None): error,
                    ("mae", None): abs(error),
                    ("rmse", None): error * error,
                }
                drift = fit[0] - float(
                    fits.numbers[p, spec.index(None, condition.correction), e, 0]
                )
                own["signed_estimate_drift", None] = drift
                own["estimate_drift", None] = own["absolute_estimate_drift", None] = abs(drift)
            for at, level in enumerate(
                spec.levels if fits.replicate_of[p] < cell.interval_replicates else ()
            ):
                low, high = fit[len(FIELDS) + 2 * at :][:2]
                own["coverage", level] = own["unconditional_coverage", level] = low <= truth <= high
            for key, value in own.items():
                values[method.label, fits.strata[fits.cell_of[p]][v], *key].append(value)
    for row in contract.read(stored.folder, name := "tables/per_stratum_metrics.csv"):
        key = (
            row["estimator_name"],
            row["stratum_json"],
            row["metric_name"],
            json.loads(row["metadata_json"]).get("nominal"),
        )
        if key in values and row["value"]:
            mean = statistics.fmean(values[key])
            if not _same(math.sqrt(mean) if key[2] == "rmse" else mean, float(row["value"])):
                raise StudyError(
                    f"the chunks do not give the {key[2]} of {key[0]} that {name} has for {key[1]}"
                )
