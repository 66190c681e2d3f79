"""When two numbers agree, and which convention may lie behind it when they do not."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pytest_studies.crosscheck.project import Config, PerKey

_SMALL = 1e-6
_MOST_PARAMETERS = 30


def close(a: float, b: float, atol: float, rtol: float) -> bool:
    """NaN agrees with nothing, and an infinity only with itself."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a == b
    return abs(a - b) <= atol + rtol * max(abs(a), abs(b))


@dataclass(frozen=True)
class Rule:
    """One statistic's tolerance. Below 1e-6, where `atol` says nothing, `floor` holds."""

    atol: float
    rtol: float
    floor: float | None
    sizes_only: bool
    advisory: bool

    @classmethod
    def of(cls, stat: str, config: Config) -> Rule:
        tolerance, own = config.tolerance, config.tolerance.per_key.get(stat) or PerKey()
        kind = config.checks[stat].kind if stat in config.checks else None
        lifted = own.atol is not None or kind == "residual_sum"
        return cls(
            tolerance.default_atol if own.atol is None else own.atol,
            tolerance.default_rtol if own.rtol is None else own.rtol,
            None if lifted else 1e-15 if kind == "p_value" else 1e-10,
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
        small = self.floor is not None and max(abs(a), abs(b)) < _SMALL
        if small and not close(a, b, self.floor or 0, max(self.rtol, 0.01)):
            return (
                "both are tiny, but they differ by more than 1% of their size. If they "
                "are rounding noise, a per_key atol or the kind residual_sum lifts this rule"
            )
        return None


def _conventions(sizes: Iterable[int]) -> Iterator[tuple[float, str]]:
    yield -1, "sign flip. The sign of a component, or the reference level, is arbitrary"
    yield 100, "factor of 100. One side gives a percentage, and the other a proportion"
    sizes = list(dict.fromkeys(sizes))
    for k in range(1, _MOST_PARAMETERS + 1):
        label = "n/(n-1)" if k == 1 else "n/(n-k)"
        cause = (
            "the divisor of a variance (ddof)"
            if k == 1
            else "HC0 against HC1, or the residual ddof"
        )
        for power, name in ((1, label), (0.5, f"sqrt({label})")):
            for n in (n for n in sizes if n > k):
                yield (
                    (n / (n - k)) ** power,
                    f"{name} with n = {n}, k = {k}. The usual cause is {cause}",
                )


def hint(a: float, b: float, sizes: Iterable[int]) -> str:
    """The first convention that explains the ratio of two values; empty if none does."""
    if a and b and math.isfinite(a) and math.isfinite(b):
        for constant, text in _conventions(sizes):
            if min(abs(a / b - constant), abs(b / a - constant)) <= 1e-4 * abs(constant - 1):
                return f". Hint: {text}"
    return ""
