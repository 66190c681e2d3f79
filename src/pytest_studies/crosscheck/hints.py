"""Which convention explains why two numbers differ, if one does."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pytest_studies.crosscheck.agreement import are_whole

_MOST_PARAMETERS = 30


@dataclass(frozen=True)
class Sizes:
    """What is known of the rows behind a statistic that may be a variance or a standard error."""

    #: Each number that may be its n. There are none for any other statistic.
    rows: Collection[int] = ()
    #: Numbers of rows that a side may have dropped, which give n/(n-k) just as a divisor does.
    droppable: Collection[int] = ()
    #: Its model's number of terms, where that is known.
    parameters: int | None = None


def _divisors(sizes: Sizes) -> Iterator[tuple[float, str]]:
    for k in (1, sizes.parameters) if sizes.parameters else range(1, _MOST_PARAMETERS + 1):
        label, cause = "n/(n-k)", "HC0 against HC1, or the residual ddof"
        if k == 1:
            label, cause = "n/(n-1)", "the divisor of a variance (ddof)"
        for power, name in ((1, label), (0.5, f"sqrt({label})")):
            for n in (n for n in sizes.rows if n > k):
                if power < 1 or k not in sizes.droppable:
                    yield (
                        (n / (n - k)) ** power,
                        f"{name} with n = {n}, k = {k}. The usual cause is {cause}",
                    )


def hint(a: float, b: float, sizes: Sizes) -> str:
    """The first convention that is the ratio of two values; empty if none is."""
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return ""
    for constant, text in (
        (-1, "sign flip. The sign of a component, or the reference level, is arbitrary"),
        (100, "factor of 100. One side gives a percentage, and the other a proportion"),
        # Any two counts are n and n - k.
        *(() if are_whole(a, b) else _divisors(sizes)),
    ):
        if min(abs(a / b - constant), abs(b / a - constant)) <= 1e-4 * abs(constant - 1):
            return f". Hint: {text}"
    return ""
