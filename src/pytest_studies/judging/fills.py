"""Candidate values for lost replicates: the sets E, S and J."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, cast

import numpy as np

from pytest_studies.judging import spreads
from pytest_studies.judging.arms import ERROR, SE, Arm, Fill

Named = tuple[str, Fill]
Candidate = tuple[str, tuple[Arm, ...]]
T = TypeVar("T")

_EVERY_SPLIT_UP_TO = 32


def value_range(values: np.ndarray, widen: float = 0.0) -> tuple[float, float]:
    """The survivors' range, widened at each end by `widen` standard deviations."""
    reach = widen * spreads.sd(values)
    return float(values.min() - reach), float(values.max() + reach)


def errors(arm: Arm, widen: float, column: str = ERROR) -> list[Named]:
    """E: the splits between the ends of the range, and the equal fills at stationary points."""
    values, k = arm[column], len(arm.lost)
    low, high = value_range(values, widen)
    unit = spreads.magnitude(values)
    fills: list[Named] = [
        (f"{j} at the top, {k - j} at the bottom", {column: np.where(np.arange(k) < j, high, low)})
        for j in _splits(values / unit, k, low / unit, high / unit)
    ]
    total = values.sum()
    equal = {"the mean": values.mean(), "the median": np.median(values), "the truth": 0.0}
    if k:
        equal["the value that cancels the bias"] = -total / k
    if total:
        equal["the value of largest standardized bias"] = (values * (values / total)).sum()
    fills += [(f"all at {name}", {column: np.clip(at, low, high)}) for name, at in equal.items()]
    return fills


def _splits(values: np.ndarray, k: int, low: float, high: float) -> list[int]:
    """Every split of a few losses. Of many, those where a function of mean and SD is extreme."""
    j = np.arange(k + 1)
    if k <= _EVERY_SPLIT_UP_TO:
        return j.tolist()
    size, centre = len(values) + k, values.mean()
    shift = (j * (high - centre) + (k - j) * (low - centre)) / size
    squares = values.var() * len(values) + j * (high - centre) ** 2 + (k - j) * (low - centre) ** 2
    mean, sd = centre + shift, np.sqrt((squares - size * shift**2) / (size - 1))
    keys = (mean, abs(mean), sd, mean / sd, abs(mean) / sd, abs(mean) + 2 * sd / np.sqrt(size))
    orders = [np.argsort(key) for key in keys]
    return cast("list[int]", np.unique([[*order[:4], *order[-4:]] for order in orders]).tolist())


def standard_errors(arm: Arm) -> list[Named]:
    """S without the errors: every lost SE at the smallest survivor, or at the largest."""
    return [("the smallest SE", {SE: arm[SE].min()}), ("the largest SE", {SE: arm[SE].max()})]


def errors_and_ses(arm: Arm, widen: float) -> list[Named]:
    """E x S."""
    se, fills = arm[SE], list[Named]()
    for name, fill in errors(arm, widen):
        sd = spreads.sd(arm.completed(fill)[ERROR])
        balanced = (sd * arm.requested - se.sum()) / max(len(arm.lost), 1)
        at_one: Named = ("the SE of ratio 1", {SE: np.clip(balanced, se.min(), se.max())})
        fills += [(f"{name}; {n}", {**fill, **f}) for n, f in (*standard_errors(arm), at_one)]
    return fills


def indicators(arm: Arm, column: str, counts: Sequence[int] = ()) -> Iterator[Named]:
    """J: the indicator is 1 on j of the k lost replicates, for these counts j or else for all."""
    k = len(arm.lost)
    return ((f"{j} of {k} {column}", {column: np.arange(k) < j}) for j in counts or range(k + 1))


def extremes(items: Sequence[T], key: Callable[[T], float], each: int = 4) -> list[T]:
    """The lowest and the highest few items."""
    if len(items) <= 2 * each:
        return list(items)
    order = np.argsort([key(item) for item in items], kind="stable")
    return [items[index] for index in (*order[:each], *order[-each:])]


def crossed(
    arms: Sequence[Arm],
    fills: Callable[[Arm], Sequence[Named]],
    key: Callable[[Arm], float] | None = None,
    each: int = 4,
) -> Iterator[Candidate]:
    """Every combination of the arms' fills.

    A statistic that is monotone in one number from each arm passes that number as `key`, since
    its extremes are among the combinations of each arm's extremes.
    """
    options = []
    for arm in arms:
        own = fills(arm) if len(arm.lost) or len(arms) == 1 else fills(arm)[:1]
        done = [(name if len(arm.lost) else "as is", arm.completed(fill)) for name, fill in own]
        options.append(extremes(done, lambda item: key(item[1]), each) if key else done)
    for choice in itertools.product(*options):
        yield " | ".join(name for name, _ in choice), tuple(arm for _, arm in choice)
