"""The vocabulary in which a study declares or overrides the rule of a property family."""

from pytest_studies.judging.cell_statistics import (
    Bias,
    ColumnMaximum,
    ColumnMean,
    Coverage,
    Custom,
    Efficiency,
    OverCoverage,
    RejectionRate,
    SERatio,
    SERatioPoint,
)
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.families import default_rules
from pytest_studies.judging.kind_statistics import Uniformity
from pytest_studies.judging.ladder_statistics import BiasBound, BiasGrowth, Slope
from pytest_studies.judging.pair_statistics import (
    CoverageGain,
    Displacement,
    RMSERatio,
    SERatioDeficit,
    SpreadRatio,
)
from pytest_studies.judging.regions import above, any_of, at_least, at_most, below, outside, within
from pytest_studies.judging.rule import Rule

__all__ = [
    "Bias",
    "BiasBound",
    "BiasGrowth",
    "Clause",
    "ColumnMaximum",
    "ColumnMean",
    "Coverage",
    "CoverageGain",
    "Custom",
    "Displacement",
    "Efficiency",
    "OverCoverage",
    "RMSERatio",
    "RejectionRate",
    "Rule",
    "SERatio",
    "SERatioDeficit",
    "SERatioPoint",
    "Slope",
    "SpreadRatio",
    "Uniformity",
    "above",
    "any_of",
    "at_least",
    "at_most",
    "below",
    "default_rules",
    "outside",
    "within",
]
