"""Defaults follow `alpha`, and tolerances follow their margins."""

import dataclasses
import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_studies import Margins, StudyError
from pytest_studies.judging import families, margins
from pytest_studies.rules import at_least, at_most, default_rules, outside, within


def test_the_defaults():
    expected = {
        "coverage_floor": 0.9,
        "over_coverage_ceiling": 0.99,
        "coverage_tolerance": (0.925, 0.98),
        "type_i_margin": 0.05,
        "size_tolerance": (0.005, 0.075),
        "se_ratio_tolerance": (0.9, 1.1),
        "calibration_coverage": (0.92, 0.98),
        "coverage_noninferiority": -0.025,
    }
    assert {name: getattr(Margins(), name) for name in expected} == expected
    assert doctest.testmod(margins) == (0, 3)


@pytest.mark.parametrize(("alpha", "floor"), [(0.1, 0.8325), (0.01, 0.9694)])
def test_the_floor_at_another_alpha(alpha, floor):
    assert Margins(alpha=alpha).coverage_floor == pytest.approx(floor, abs=5e-5)


@given(st.floats(1e-5, 0.9))
def test_any_alpha_alone_is_accepted_and_its_limits_stand_for_the_same_factors(alpha):
    def factors(own):
        sizes = own.alpha + own.type_i_margin, *own.size_tolerance
        limits = own.coverage_floor, own.over_coverage_ceiling, *own.coverage_tolerance
        return stats.norm.isf([*((1 - c) / 2 for c in limits), *(s / 2 for s in sizes)]) / own.z

    assert factors(Margins(alpha=alpha)) == pytest.approx(factors(Margins()), rel=1e-3)


@pytest.mark.parametrize(
    ("declared", "name", "expected"),
    [
        ({"coverage_floor": 0.92}, "coverage_tolerance", (0.935, 0.98)),
        (
            {"coverage_floor": 0.85, "se_ratio_sanity": (0.7, 1.2)},
            "coverage_tolerance",
            (0.9, 0.98),
        ),
        ({"over_coverage_ceiling": 0.97}, "coverage_tolerance", (0.925, 0.96)),
        ({"over_coverage_ceiling": 0.99}, "coverage_tolerance", (0.925, 0.98)),
        # Halfway would be 0.975, and an easing would then tighten.
        ({"over_coverage_ceiling": 1}, "coverage_tolerance", (0.925, 0.98)),
        ({"se_ratio_sanity": (0.7, 1.5)}, "se_ratio_tolerance", (0.85, 1.25)),
        ({"type_i_margin": 0.02}, "size_tolerance", (0.005, 0.06)),
        ({"type_i_margin": 0.02, "size_tolerance": (0, 0.07)}, "size_tolerance", (0, 0.07)),
    ],
)
def test_a_moved_margin_takes_its_tolerance_along_unless_that_is_declared(declared, name, expected):
    assert getattr(Margins(**declared), name) == pytest.approx(expected)


def test_replace_works_the_defaults_out_again_and_keeps_what_was_declared():
    declared = Margins(type_i_margin=0.03)
    assert dataclasses.replace(declared, alpha=0.1) == Margins(alpha=0.1, type_i_margin=0.03)
    assert Margins(**dataclasses.asdict(declared)) == declared


@pytest.mark.parametrize(
    ("family", "name", "region", "tolerance"),
    [
        ("bootstrap_coverage", "coverage_floor", at_least(0.85), at_least(0.9)),
        ("bootstrap_coverage", "coverage_floor", at_least(0.9), at_least(0.925)),
        ("type_i_error", "size", at_most(0.15), within(0.005, 0.1)),
        ("type_i_error", "size", within(0.03, 0.1), within(0.04, 0.075)),
        ("ordinary_targeting", "se_sane", at_least(0.6), at_least(0.8)),
        ("ordinary_targeting", "se_sane", within(1.2, 2), None),
        ("ordinary_targeting", "se_sane", outside(0.9, 1.1), None),
    ],
)
def test_a_region_that_a_study_gives_takes_the_tolerance_along(family, name, region, tolerance):
    defaults, given = default_rules(Margins()), {family: {name: region}}
    rule = families.rule_of(family, defaults, given, conservative=False)
    (clause,) = (each for each in rule.clauses if each.name == name)
    assert (clause.region, str(clause.tolerance)) == (region, str(tolerance))


def test_no_control_has_a_tolerance():
    clauses = [clause for rule in default_rules(Margins()).values() for clause in rule.clauses]
    assert {clause.role for clause in clauses if clause.tolerance} == {"positive"}


@pytest.mark.parametrize(
    "declared",
    [
        {"confidence_level": 1},
        {"alpha": 0},
        {"alpha": None},
        {"se_ratio_sanity": (0.9, 1.2)},
        {"calibration_se_ratio": (1.0, 1.1)},
        {"calibration_se_ratio": (0.9, 1.3)},
        {"calibration_coverage": (0.96, 0.98)},
        {"standardized_bias": float("inf")},
        {"bootstrap_replicates": 1},
        {"se_ratio_sanity": 0.8},
        {"coverage_tolerance": 0.925},
        {"coverage_tolerance": (92.5, 98)},
        {"coverage_tolerance": (0.925, 0.98), "alpha": 0.1},
        {"size_tolerance": (0.075, 0.005)},
        {"se_ratio_tolerance": (0.1, 0.1)},
    ],
)
def test_margins_that_make_no_sense_are_refused(declared):
    with pytest.raises(StudyError, match=f"Margins.{next(iter(declared))} must be"):
        Margins(**declared)
