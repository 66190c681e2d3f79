"""How suspect a law is: its worst clause's distance past its tolerance, in Monte Carlo errors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.judging import intervals, paired, truth
from pytest_studies.judging.clauses import Finding
from pytest_studies.judging.regions import FAIL, Measure, Region, above, any_of, at_most, below
from pytest_studies.judging.results import NOTHING_JUDGED
from pytest_studies.judging.sample import CellRows
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms
from pytest_studies.study import tables
from pytest_studies.study.model import Study

LOST = "lost fits"


class Suspicion(NamedTuple):
    """`distance` is infinite where one sample is enough to show a fault."""

    distance: float
    clause: str
    estimand: str = ""
    value: float = math.nan


def past(measure: Measure, region: Region, level: float) -> float:
    """How far the value lies outside, in errors that are read off the interval's nearer half."""
    if region.kind == "outside":
        region = any_of(below(region.limits[0]), above(region.limits[1]))
    if region.parts:
        return min(past(measure, part, level) for part in region.parts)
    (low, high), z, found = region.ends, NormalDist().inv_cdf((1 + level) / 2), -math.inf
    for limit, read, side in ((low, measure.from_below or measure, -1), (high, measure, 1)):
        if math.isfinite(limit):
            error = (read.upper - read.value if limit > read.value else read.value - read.lower) / z
            gap = side * (read.value - limit)
            found = max(found, gap / error if error > 0 else math.inf if gap > 0 else -math.inf)
    return found


def _of_finding(finding: Finding, level: float) -> float:
    measure, bands = finding.measure.estimate or finding.measure, finding.bands
    if not measure.finite:
        # It may be a matter of few replicates, as with the SD of an event that has not happened.
        return 0.0
    if measure.lower == measure.upper and not finding.statistic.least_replicates:
        return 1.0 if finding.outcome == FAIL else -math.inf
    return past(measure, bands.tolerance or bands.margin, level)


def _of_cell(own: Mapping[str, CellRows], terms: Terms, context: Context) -> Iterator[Suspicion]:
    subject = own[terms.subject or ""]
    if terms.has_truth:
        verdict = truth.verdict(subject, terms, context)
    else:
        (other,) = terms.comparisons
        verdict = paired.test(paired.Pair(subject, own[other.name], other), terms, context)[0]
    for each in verdict.findings:
        distance = _of_finding(each, context.level)
        yield Suspicion(distance, each.name, subject.key[2], each.reading.measure.value)


def of_laws(study: Study, answers: Answers, names: Collection[str]) -> dict[str, Suspicion]:
    """The worst of each scenario that has a clause. `study` is stopped where they are."""
    terms, found = study.terms(), dict[str, list[Suspicion]]()
    context, bound = (
        Context(terms.margins, terms.seed, published=False),
        terms.bound(study.record.lead),
    )
    lost = Counter(name for name, _ in {(f.places[0], f.replicate) for f in answers.failures})
    for name in lost.keys() & names:
        share = intervals.exact_rate(lost[name], study.tasks[name].replicates, context.level)
        is_certain = not bound or share.value > 0.5
        distance = math.inf if is_certain else past(share, at_most(bound), context.level)
        found[name] = [Suspicion(distance, LOST, value=share.value)]
    whole = [name for name in names if name not in found or found[name][0].distance < math.inf]
    with np.errstate(all="ignore"):
        for name, cells in tables.cells(study, answers, whole).items():
            for own in cells:
                found.setdefault(name, []).extend(_of_cell(own, terms, context))
    if not any(found.values()):
        raise StudyError(f"hunt: {NOTHING_JUDGED}")
    return {name: max(found[name], key=lambda s: s.distance) for name in names if found.get(name)}
