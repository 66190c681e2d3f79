"""Made-up replicates: tables for `judge`, and passing rows for every default property family."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pytest_studies import Margins
from pytest_studies.judging import plan, properties, property_rows, rows
from pytest_studies.judging.terms import Terms
from pytest_studies.rules import above, at_least, at_most, below, outside, within
from pytest_studies.runtime import seeds

TERMS = Terms(
    margins=Margins(bootstrap_replicates=300), subject="subject", failure_bounds={"subject": 0.05}
)


def normal_scores(count, *labels):
    """A shuffled sample with just the quantiles of a normal law, so that no test is left to luck."""
    return seeds.stream(0, *labels).permutation(ndtri((np.arange(count) + 0.5) / count))


def replicates(name="subject", count=1200, shift=0.0, spread=1.0, se=1.0, stream="a", **columns):
    estimates = shift + spread * normal_scores(count, stream)
    table = {"implementation": name, "replicate": range(count), "truth": 0.0, "estimate": estimates}
    return pd.DataFrame(table | {"std_error": se} | columns)


@dataclass
class Made:
    """A cell whose errors have the SD `spread / sqrt(n)`. `bias` and `se` are in units of it."""

    name: str
    role: str = "positive"
    bias: float = 0.0
    se: float = 1.0
    spread: float = 1.0
    n: int = 100
    count: int = 800
    truth: float = 0.0
    #: Whether it gives intervals alone.
    alone: bool = False
    extra: dict = field(default_factory=dict)
    declared: dict = field(default_factory=dict)

    def frame(self, family):
        sd = self.spread / np.sqrt(self.n)
        errors = sd * (self.bias + normal_scores(self.count, "errors", self.n))
        wobble = normal_scores(self.count, "wobble", self.name)
        columns = {"estimate": self.truth + errors, "std_error": sd * self.se * (1 + 0.02 * wobble)}
        if self.alone:
            estimate, half = columns["estimate"], TERMS.margins.z * columns.pop("std_error")
            columns |= {"ci_lower": estimate - half, "ci_upper": estimate + half}
        columns |= {name: centre + size * wobble for name, (centre, size) in self.extra.items()}
        keys = {"property": family, "cell": self.name, "replicate": range(self.count)}
        return pd.DataFrame(keys | {"truth": self.truth} | columns)

    def row(self, family):
        label, kind = plan.label_and_kind(self.name)
        sizes = {"n": self.n, "replicates": self.count}
        return plan.PlannedCell(
            family=family,
            name=self.name,
            role=self.role,
            label=label,
            kind=kind,
            **sizes,
            **self.declared,
        )


def control(name="control", **fields):
    return Made(name, "control", **fields)


GOOD, BIASED = Made("good"), control(bias=1.0)
CALIBRATED, OVERCONFIDENT = Made("good", count=1600), control(se=0.5, count=1600)
SIZES = (100, 400, 1600)
SHRINKING = [Made(f"one_wrong__n_{n}", n=n, bias=0.5) for n in SIZES[::2]]
BOUNDED = {"bias_bound": below(0.05)}
#: Each family's cells, and the bounds that it must declare.
FAMILIES = {
    **dict.fromkeys(
        (
            *("double_robustness", "cde_robustness", "mar_robustness", "robustness_contract"),
            *("known_mechanism_accuracy", "ordinary_targeting", "treatment_complete_case"),
            *("corrected_mar_inference", "mechanism_requirement", "targeting_necessity"),
        ),
        ([GOOD, BIASED], {}),
    ),
    **dict.fromkeys(("clustered_calibration", "weighted_calibration"), ([CALIBRATED], {})),
    "interval_calibration": ([Made("good", count=3200, declared={"efficiency_bound": 1.0})], {}),
    **dict.fromkeys(
        ("treatment_score_necessity", "mechanism_term_necessity"), ([CALIBRATED, OVERCONFIDENT], {})
    ),
    **dict.fromkeys(
        ("natural_course_identity", "static_reduction"),
        ([Made("same", extra={"difference": (0, 1e-12)})], {"identical": at_most(1e-10)}),
    ),
    "root_n_and_efficiency": (
        [control("n_100", count=400, se=0.8), *(Made(f"n_{n}", n=n) for n in SIZES[1:])],
        {},
    ),
    "double_robust_contraction": (
        [
            *(Made(f"right__n_{n}", n=n, bias=1.0) for n in SIZES),
            *(control(f"wrong__n_{n}", n=n, bias=np.sqrt(n) / 10) for n in SIZES),
        ],
        {"bias_persists": at_least(-0.15)},
    ),
    "type_i_error": ([GOOD], {}),
    "power": ([Made("alternative", truth=0.4)], {}),
    "warning_rate": (
        [Made("warns", truth=0.5), control()],
        {"rate": at_least(0.9), "control_rate": at_most(0.1)},
    ),
    "simultaneous_coverage": ([CALIBRATED, OVERCONFIDENT], {}),
    "crossfit_overfitting": ([CALIBRATED, OVERCONFIDENT], {}),
    "clustered_inference": ([CALIBRATED, OVERCONFIDENT], {"coverage_gain": at_least(0.1)}),
    "few_cluster_reference": ([GOOD], {"se_ceiling": at_most(1.3)}),
    "selector_necessity": ([GOOD, control(bias=3.0)], {}),
    "generated_design": (
        [CALIBRATED, OVERCONFIDENT],
        {
            "se_ratio_deficit": at_most(-0.3),
            "control_se_ratio": within(0.3, 0.8),
            "control_coverage": within(0.5, 0.8),
        },
    ),
    "estimand_weighting": ([GOOD, control(bias=1.5)], {}),
    "bootstrap_coverage": ([GOOD], {}),
    "randomizer_projection": ([GOOD, control(spread=2.0)], {"spread_ratio": at_most(0.8)}),
    "repeat_stability": ([GOOD, control(spread=2.0)], {"spread_ratio": at_most(0.8)}),
    "single_robustness": (SHRINKING, BOUNDED),
    "sequential_double_robustness": ([Made("all__both_correct"), *SHRINKING], BOUNDED),
    "one_wrong_inference": (
        [
            Made("V"),
            Made("C", se=1.3),
            control("F", bias=1.0),
            *(control(f"G{n}", n=n, bias=np.sqrt(n) / 20) for n in SIZES[::2]),
        ],
        {"f_biased": above(0.25), "g_bias_grows": above(0)},
    ),
    "correction_necessity": (
        [
            Made("closed", extra={"score": (0, 1e-12)}),
            control(extra={"initial_score": (0.1, 0.05)}),
        ],
        {"score_closed": at_most(1e-10), "score_open": outside(-0.02, 0.02)},
    ),
}


def prepared(cells, overrides=None, lose=(), conservative=False):
    """The plan, the rows and the records of some cells by family, less these (cell, replicate)."""
    made = [(family, each) for family, own in cells.items() for each in own]
    frame = pd.concat([each.frame(family) for family, each in made], ignore_index=True)
    for name, replicate in lose:
        frame.loc[(frame["cell"] == name) & (frame["replicate"] == replicate), "estimate"] = np.nan
    resolved = plan.resolve(
        [each.row(family) for family, each in made],
        overrides or {},
        TERMS.margins,
        conservative=conservative,
    )
    frame, records = property_rows.with_derived_controls(
        *property_rows.complete(frame, TERMS), resolved, TERMS
    )
    return resolved, property_rows.stamped(frame, resolved), rows.records_frame(records)


def of_family(family, lose=()):
    family = "root_n_and_efficiency" if family == "root_n_rate" else family
    names = [family, *["power"] * (family == "type_i_error")]
    bounds = FAMILIES[family][1]
    return prepared(
        {name: FAMILIES[name][0] for name in names}, {family: bounds} if bounds else {}, lose
    )


def judged(resolved, frame, records):
    return properties.judge_properties(frame, records, resolved, TERMS)
