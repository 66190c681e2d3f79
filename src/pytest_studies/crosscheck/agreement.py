"""When two numbers agree, and when two sets of random draws do."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_studies.crosscheck.project import PerKey, ProjectFile, Tolerance

_SMALL = 1e-6


def close(a: float, b: float, atol: float, rtol: float) -> bool:
    """NaN agrees with nothing, and an infinity only with itself."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a == b
    return abs(a - b) <= atol + rtol * max(abs(a), abs(b))


def are_whole(a: float, b: float) -> bool:
    """From 1e14 up, a float is whole too often for that to mean anything."""
    return all(float(each).is_integer() and abs(each) < 1e14 for each in (a, b))


@dataclass(frozen=True)
class Allowance:
    """One statistic's tolerance."""

    atol: float
    rtol: float
    #: Below 1e-6 `atol` says nothing, and this stands in for it around zero. None lifts that.
    floor: float | None
    #: Whether whole numbers must be equal.
    exact: bool
    #: Whether the project has set the tolerance, for this statistic or for all.
    declared: bool
    sizes_only: bool
    advisory: bool

    @classmethod
    def of(cls, stat: str, config: ProjectFile) -> Allowance:
        tolerance, own = config.tolerance, config.tolerance.per_key.get(stat) or PerKey()
        kind = config.checks[stat].kind if stat in config.checks else None
        lifted = own.atol is not None or kind == "residual_sum"
        has_own = own.atol is not None or own.rtol is not None
        return cls(
            tolerance.default_atol if own.atol is None else own.atol,
            tolerance.default_rtol if own.rtol is None else own.rtol,
            None if lifted else 1e-15 if kind == "p_value" else 1e-10,
            not has_own,
            has_own or is_loosened(tolerance),
            own.abs,
            own.severity == "info",
        )

    def mismatch(self, a: float, b: float) -> str | None:
        """Why two values do not agree, or None if they do."""
        if not close(a, b, self.atol, self.rtol):
            if math.isnan(a) or math.isnan(b):
                return "NaN agrees with nothing"
            return (
                f"they differ by {abs(a - b):.3g}, beyond atol {self.atol:g} and rtol {self.rtol:g}"
            )
        if self.exact and a != b and are_whole(a, b):
            return f"they differ by {abs(a - b):.0f}, and whole numbers must be equal"
        if self.floor is not None and max(abs(a), abs(b)) < _SMALL:
            has_one_sign = min(a, b) > 0 or max(a, b) < 0
            if not close(a, b, 0 if has_one_sign else self.floor, max(self.rtol, 0.01)):
                return (
                    "both are tiny, but they differ by more than 1% of their size. If they are "
                    "rounding noise around zero, declare that with an atol under "
                    "tolerance.per_key, or with the kind residual_sum"
                )
        return None


def is_loosened(tolerance: Tolerance) -> bool:
    usual = Tolerance.model_fields
    return any(getattr(tolerance, k) > usual[k].default for k in ("default_atol", "default_rtol"))


def other_spread(
    ours: Sequence[float], theirs: Sequence[float], rule: Allowance, z: float
) -> str | None:
    """Why two sets of draws have not the same spread, or None if they may.

    A noisy side would otherwise widen the bound on the means until anything agreed. This is an F
    test at the level of `z`, with fewer degrees of freedom for heavy tails.
    """
    from scipy import special

    quiet, noisy = sorted((ours, theirs), key=statistics.stdev)
    centre = statistics.median(quiet)
    # A discrete statistic can stay at one value by chance.
    if 2 * sum(close(each, centre, rule.atol, rule.rtol) for each in noisy) > len(noisy):
        return None
    small, large, count = statistics.stdev(quiet), statistics.stdev(noisy), len(ours)
    scores = [
        (each - mean) / sd
        for side, sd in ((quiet, small), (noisy, large))
        for mean in [statistics.fmean(side)]
        for each in (side if sd else ())
    ]
    kurtosis = statistics.fmean(each**4 for each in scores) if scores else 0
    df = 2 * (count - 1) / (max(kurtosis, 3) - 1)
    if large <= small * math.sqrt(special.fdtri(df, df, special.ndtr(min(z, 8)))):
        return None
    return (
        f"their SDs over the seeds differ, {statistics.stdev(ours):.3g} in Python and "
        f"{statistics.stdev(theirs):.3g} in R"
    )
