"""The margins that a study declares before it runs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from statistics import NormalDist

from pytest_studies.errors import finite_number, whole_number, wrong

_OPEN_RANGES = {
    "confidence_level": (0, 1),
    "alpha": (0, 1),
    "standardized_bias": (0, float("inf")),
    "coverage_floor": (0, 1),
    "paired_difference": (0, float("inf")),
    "rmse_noninferiority": (0, float("inf")),
    "coverage_noninferiority": (-1, 1),
}


@dataclass(frozen=True, kw_only=True)
class Margins:
    """How far from ideal a statistic may be, and how sure a verdict must be.

    `confidence_level` is the level of the Monte Carlo intervals that verdicts read. `alpha` is
    the nominal error rate of the estimator's own intervals.
    """

    confidence_level: float = 0.99
    alpha: float = 0.05
    bootstrap_replicates: int = 10_000
    standardized_bias: float = 0.25
    coverage_floor: float = 0.90
    over_coverage_ceiling: float = 0.99
    se_ratio_sanity: tuple[float, float] = (0.80, 1.20)
    calibration_se_ratio: tuple[float, float] = (0.93, 1.07)
    calibration_coverage: tuple[float, float] = (0.92, 0.98)
    type_i_margin: float = 0.05
    paired_difference: float = 0.15
    rmse_noninferiority: float = 1.10
    coverage_noninferiority: float = -0.025
    calibration_noninferiority: float = 0.05

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = f"Margins.{field.name}", getattr(self, field.name)
            if isinstance(field.default, tuple):
                if not isinstance(value, tuple | list) or len(value) != 2:
                    raise wrong(name, value, "a pair (lower, upper)")
                value = tuple(finite_number(name, end) for end in value)
            elif isinstance(field.default, int):
                value = whole_number(name, value, 100, 1_000_000)
            else:
                value = finite_number(name, value)
            object.__setattr__(self, field.name, value)
        for name, (lower, upper) in _OPEN_RANGES.items():
            self._need(name, lower < getattr(self, name) < upper, f"between {lower} and {upper}")
        for name in ("type_i_margin", "calibration_noninferiority"):
            self._need(name, getattr(self, name) >= 0, "at least 0")
        self._need(
            "over_coverage_ceiling",
            self.coverage_floor < self.over_coverage_ceiling <= 1,
            "above coverage_floor and at most 1",
        )
        self._check_bands()

    def _check_bands(self) -> None:
        sanity, band = self.se_ratio_sanity, self.calibration_se_ratio
        at_floor = NormalDist().inv_cdf(0.5 + self.coverage_floor / 2) / self.z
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

    def _need(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise wrong(f"Margins.{name}", getattr(self, name), expected)

    @property
    def z(self) -> float:
        """The normal quantile of the estimator's own two-sided interval."""
        return NormalDist().inv_cdf(1 - self.alpha / 2)
