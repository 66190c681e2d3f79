"""The margins and tolerances that a study declares before it runs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import InitVar, asdict, dataclass, fields
from statistics import NormalDist
from typing import Any

from pytest_studies.errors import finite_number, whole_number, wrong

_NORMAL = NormalDist()
#: A field whose default is worked out from the others.
_FOLLOWS: Any = None
_OPEN_RANGES = {
    "confidence_level": (0, 1),
    "alpha": (0, 1),
    "standardized_bias": (0, float("inf")),
    "coverage_floor": (0, 1),
    "power": (0, 1),
    "paired_difference": (0, float("inf")),
    "rmse_noninferiority": (0, float("inf")),
    "coverage_noninferiority": (-1, 1),
}
_SE_RATIO_SANITY, _SE_RATIO_TOLERANCE = (0.80, 1.20), (0.9, 1.1)


def coverage_at(alpha: float, limit: float) -> float:
    """What a limit on the coverage of 95% intervals becomes at another level.

    It is the coverage of a normal interval that is too short, or too long, by the same factor.
    """
    factor = _NORMAL.inv_cdf((1 + limit) / 2) / _NORMAL.inv_cdf(0.975)
    return round(2 * _NORMAL.cdf(-factor * _NORMAL.inv_cdf(alpha / 2)) - 1, 12)


def moved_tolerance(nominal: float, margin: float, tolerance: float, moved_to: float) -> float:
    """One end of a tolerance once its margin has moved: halfway from the nominal value to there.

    Not every default lies halfway, so a guard keeps the two moving in the same direction.
    """
    if math.isclose(moved_to, margin, rel_tol=1e-9):
        return tolerance
    halfway = round((nominal + moved_to) / 2, 12)
    end = max(halfway, tolerance) if moved_to > margin else min(halfway, tolerance)
    return min(end, nominal) if tolerance < nominal else max(end, nominal)


@dataclass(frozen=True, kw_only=True)
class Margins:
    """How far from ideal a statistic may be, and how sure a verdict must be.

    A *margin* must be proved: the whole Monte Carlo interval, at `confidence_level`, lies in it.
    A *tolerance* is narrower, and must be measured: the point value lies in it.

    The defaults of the limits on coverage and size follow `alpha`. Those below are at 0.05. A
    tolerance that is left out follows its margin.

    Parameters
    ----------
    confidence_level
        That of the Monte Carlo intervals.
    alpha
        The nominal error rate of the estimator's own intervals and tests.
    bootstrap_replicates
        The draws of a Monte Carlo interval that has no formula.
    standardized_bias
        The margin of the mean error, in SDs of the errors.
    coverage_floor, over_coverage_ceiling, coverage_tolerance
        The margins of coverage, 0.90 and 0.99, and its tolerance, (0.925, 0.98).
    se_ratio_sanity, se_ratio_tolerance
        The margin of the standard error over the errors' SD, and its tolerance, (0.9, 1.1).
    calibration_se_ratio, calibration_coverage
        The narrower margins of a `calibrated` study. The second is (0.92, 0.98).
    type_i_margin, size_tolerance
        By how much a test's size may exceed `alpha`, 0.05, and its tolerance, (0.005, 0.075).
    paired_difference
        The margin of the mean difference from a reference, in pooled SDs.
    rmse_noninferiority
        The most that the subject's root mean squared error may be, over a reference's.
    coverage_noninferiority
        The least that a reference's distance from nominal coverage, less the subject's, may be:
        -0.025.
    calibration_noninferiority
        How much farther from 1 the subject's SE ratio may be than a reference's.
    power
        The least share of p-values at or under `alpha`, where the truth is "alternative".
    followed
        It is filled in for you.

    Examples
    --------
    >>> Margins().coverage_floor, Margins().coverage_tolerance
    (0.9, (0.925, 0.98))
    >>> round(Margins(alpha=0.1).coverage_floor, 4)
    0.8325
    >>> Margins(se_ratio_sanity=(0.7, 1.2)).se_ratio_tolerance
    (0.85, 1.1)
    """

    confidence_level: float = 0.99
    alpha: float = 0.05
    bootstrap_replicates: int = 10_000
    standardized_bias: float = 0.25
    coverage_floor: float = _FOLLOWS
    over_coverage_ceiling: float = _FOLLOWS
    coverage_tolerance: tuple[float, float] = _FOLLOWS
    se_ratio_sanity: tuple[float, float] = _SE_RATIO_SANITY
    se_ratio_tolerance: tuple[float, float] = _FOLLOWS
    calibration_se_ratio: tuple[float, float] = (0.93, 1.07)
    calibration_coverage: tuple[float, float] = _FOLLOWS
    type_i_margin: float = _FOLLOWS
    size_tolerance: tuple[float, float] = _FOLLOWS
    paired_difference: float = 0.15
    rmse_noninferiority: float = 1.10
    coverage_noninferiority: float = _FOLLOWS
    calibration_noninferiority: float = 0.05
    power: float | None = None
    #: The values that were worked out. `dataclasses.replace` hands them back with this, so that
    #: they can be told from declared ones, and worked out again.
    followed: InitVar[Mapping[str, Any] | None] = None

    def __post_init__(self, followed: Mapping[str, Any] | None) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            follows = field.default is _FOLLOWS
            if follows and (value is _FOLLOWS or value is (followed or {}).get(field.name)):
                object.__setattr__(self, field.name, _FOLLOWS)
            else:
                object.__setattr__(self, field.name, _typed(field.name, str(field.type), value))
        for name, (lower, upper) in _OPEN_RANGES.items():
            value = getattr(self, name)
            self._need(name, value is None or lower < value < upper, f"between {lower} and {upper}")
        defaults = self._defaults()
        followed = {name: defaults[name] for name in defaults if getattr(self, name) is _FOLLOWS}
        for name, value in {**followed, "followed": followed}.items():
            object.__setattr__(self, name, value)
        self._check()

    def _defaults(self) -> dict[str, Any]:
        alpha, nominal = self.alpha, 1 - self.alpha
        at = {limit: coverage_at(alpha, limit) for limit in (0.9, 0.92, 0.925, 0.98, 0.99, 0.995)}
        size = {limit: round(1 - coverage, 12) for limit, coverage in at.items()}
        margins = {
            "coverage_floor": at[0.9],
            "over_coverage_ceiling": at[0.99],
            "type_i_margin": round(size[0.9] - alpha, 12),
        }
        floor, ceiling, excess = (
            default if getattr(self, name) is _FOLLOWS else getattr(self, name)
            for name, default in margins.items()
        )
        se_ends = zip(_SE_RATIO_SANITY, _SE_RATIO_TOLERANCE, self.se_ratio_sanity, strict=True)
        return {
            **margins,
            "calibration_coverage": (at[0.92], at[0.98]),
            "coverage_noninferiority": round(at[0.925] - nominal, 12),
            "coverage_tolerance": (
                moved_tolerance(nominal, at[0.9], at[0.925], floor),
                moved_tolerance(nominal, at[0.99], at[0.98], ceiling),
            ),
            "size_tolerance": (
                size[0.995],
                moved_tolerance(alpha, size[0.9], size[0.925], alpha + excess),
            ),
            "se_ratio_tolerance": tuple(moved_tolerance(1.0, *end) for end in se_ends),
        }

    def _check(self) -> None:
        for name in ("type_i_margin", "calibration_noninferiority"):
            self._need(name, getattr(self, name) >= 0, "at least 0")
        self._need(
            "over_coverage_ceiling",
            self.coverage_floor < self.over_coverage_ceiling <= 1,
            "above coverage_floor and at most 1",
        )
        sanity, band = self.se_ratio_sanity, self.calibration_se_ratio
        at_floor = _NORMAL.inv_cdf(0.5 + self.coverage_floor / 2) / self.z
        self._need(
            "se_ratio_sanity",
            sanity[0] <= at_floor,
            f"a band that starts at or below {at_floor:.4f}, the SE ratio at coverage_floor",
        )
        self._need(
            "calibration_se_ratio",
            sanity[0] <= band[0] < 1 < band[1] <= sanity[1],
            f"a band around 1 that lies in se_ratio_sanity {sanity}",
        )
        self._need(
            "calibration_coverage",
            self.calibration_coverage[0] < 1 - self.alpha < self.calibration_coverage[1],
            f"a band around the nominal coverage {1 - self.alpha:g}",
        )
        for name, nominal, most in (
            ("coverage_tolerance", 1 - self.alpha, 1),
            ("size_tolerance", self.alpha, 1),
            ("se_ratio_tolerance", 1, math.inf),
        ):
            lower, upper = getattr(self, name)
            self._need(name, lower <= nominal <= upper <= most, f"a band around {nominal:g}")

    def _need(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise wrong(f"Margins.{name}", getattr(self, name), expected)

    def plain(self) -> dict[str, Any]:
        """As a manifest has them."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def z(self) -> float:
        """The normal quantile of the estimator's own two-sided interval."""
        return _NORMAL.inv_cdf(1 - self.alpha / 2)


def _typed(field: str, annotation: str, value: Any) -> Any:
    name = f"Margins.{field}"
    if annotation == "int":
        return whole_number(name, value, 100, 1_000_000)
    if annotation.startswith("float"):
        return finite_number(name, value)
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise wrong(name, value, "a pair (lower, upper)")
    return tuple(finite_number(name, end) for end in value)
