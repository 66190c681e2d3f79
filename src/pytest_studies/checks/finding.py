"""What a hunt found, or what it tried in vain."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from pytest_studies.checks import failure
from pytest_studies.checks.search import Confirmation, Search
from pytest_studies.checks.space import Point, Space
from pytest_studies.laws import Laws
from pytest_studies.report import figures
from pytest_studies.study.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("replicates", "distance", "clause", "estimand", "value")
_SHOWN = 8.0


@dataclass(frozen=True, repr=False, eq=False)
class HuntFinding:
    """The outcome of a `hunt`. Test its `found`: it has no truth value of its own."""

    #: Whether a fault was confirmed.
    found: bool
    #: That law's factors. Without a fault it is empty.
    factors: dict[str, Any]
    #: The confirmation of that law or, without a fault, that of the most suspect one.
    result: Result
    #: A row for each law that was searched, the most suspect first: its factors, its `replicates`,
    #: and its worst `clause`, with that clause's `value` and `distance` past its tolerance.
    tried: pd.DataFrame
    #: The samples that were fitted.
    fits: int
    _text: str
    _point: Point = field(default_factory=dict)

    @classmethod
    def of(
        cls, search: Search, worst: Confirmation | None, law: Any, truth: Any, n: int | None
    ) -> HuntFinding:
        """The last three are as the user gave them."""
        space, spent = search.space, search.fitter.spent
        names = [f"hunt_{each}" if each in space else each for each in _COLUMNS]
        rows = [
            search.points[name] | dict(zip(names, (size, *own), strict=True))
            for name, (size, own) in search.tried.items()
        ]
        tried = pd.DataFrame(rows).sort_values(names[:2], ascending=False, ignore_index=True)
        shown = worst or search.confirmations[0]
        line = _as_code(space, shown.point, law, truth, n)
        if worst is None:
            text = "\n".join(_in_vain(shown, line, len(tried), min(tried[names[0]]), spent))
            return cls(False, {}, shown.result, tried, spent, text)
        told = failure.text(worst.result, worst.study, "finding.result")
        text = f"Found in {spent:,} fits:\n  {line}\n{told}"
        return cls(
            True, space.values_at(worst.point), worst.result, tried, spent, text, worst.point
        )

    def __repr__(self) -> str:
        return self._text

    def __bool__(self) -> NoReturn:
        raise TypeError("a hunt's finding is neither true nor false: write `not finding.found`")

    def plot(self) -> Figure:
        """Each law's distance past its tolerance, against each factor. A line marks the finding."""
        count = self.tried.shape[1] - len(_COLUMNS)
        size = 0.6 + 2.2 * min(count, 4), 2.3 * math.ceil(count / 4)
        return figures.Plot("hunt", "", self._draw, size).figure()

    def _draw(self, figure: Figure) -> None:
        *factors, replicates, distance, _, _, _ = self.tried
        rows, columns = math.ceil(len(factors) / 4), min(len(factors), 4)
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
        past = self.tried[distance].clip(-_SHOWN, _SHOWN)
        area = 4 + 30 * np.sqrt(self.tried[replicates] / self.tried[replicates].max())
        colours = np.where(past > 2, figures.RED, figures.GREY)
        for axes, name in zip(panels.flat, factors, strict=False):
            read = (lambda level: level) if self.tried[name].dtype.kind in "iuf" else str
            axes.scatter(self.tried[name].map(read), past, area, colours, alpha=0.7, linewidths=0)
            axes.axhline(0, color="black", linewidth=0.7)
            axes.set_xlabel(name)
            axes.tick_params(axis="x", labelrotation=45 * (read is str))
            if self.found:
                axes.axvline(read(self._point[name]), color=figures.BLUE, linewidth=1, zorder=0)
        for axes in panels.flat[len(factors) :]:
            axes.remove()
        for axes in panels[:, 0]:
            axes.set_ylabel("errors past the tolerance")


def _written(value: Any, otherwise: str) -> str:
    """As the user may have typed it."""
    if isinstance(value, partial):
        given = [_written(each, "...") for each in (value.func, *value.args)]
        given += [f"{name}={_written(each, name)}" for name, each in value.keywords.items()]
        return f"partial({', '.join(given)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k!r}: {_written(v, '...')}" for k, v in value.items()) + "}"
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    name = getattr(value, "__name__", "")
    return name if name.isidentifier() else otherwise


def _as_code(space: Space, point: Point, law: Any, truth: Any, n: int | None) -> str:
    """The law as a line for a study's `scenarios`."""
    given = [f"truth={_written(truth, 'truth')}"] * (truth is not None) + [f"n=[{n}]"] * bool(n)
    for name, value in space.values_at(point).items():
        label, own = _written(point[name], ""), _written(value, str(point[name]))
        given.append(f"{name}=[{own}]" if own == label else f"{name}={{{label}: {own}}}")
    if isinstance(law, Laws):
        return f"{law}.grid({', '.join(given)})"
    return f"grid({', '.join([_written(law, 'draw'), *given])})"


def _in_vain(suspect: Confirmation, line: str, laws: int, least: int, spent: int) -> Iterator[str]:
    yield f"No fault was confirmed in {spent:,} fits, which proves nothing."
    yield (
        f"It tried {laws:,} law{'s' * (laws > 1)}, with at least {least:,} replicates each. "
        "A fault in under "
        f"{1 - 0.05 ** (1 / laws):.1%} of the space, or outside it, may have met none of them."
    )
    judgement = suspect.result._judgement
    assert judgement
    outcome = "passed" if suspect.result.passed else "was left undecided. More fits may settle it"
    yield f"The most suspect law had {suspect.replicates:,} fresh replicates, and {outcome}:"
    yield f"  {line}"
    if limits := list(dict.fromkeys(_would_show(suspect))):
        yield f"A confirmation could have shown these: {'; '.join(limits[:6])}."


def _would_show(suspect: Confirmation) -> Iterator[str]:
    """The values that fail 95% of the time, with all the replicates that it was allowed."""
    judgement, record = suspect.result._judgement, suspect.study.record
    assert judgement
    z = NormalDist().inv_cdf((1 + suspect.study.terms().level) / 2)
    for each in next(v for v in judgement.verdicts if v.gates).findings:
        measure, bands = each.measure, each.bands
        if measure.estimate or measure.lower == measure.upper:
            continue
        error = (measure.upper - measure.lower) / (2 * z)
        reach = (z + 1.645) * error * math.sqrt(measure.size / record.most_replicates)
        low, high = (bands.tolerance or bands.margin).ends
        is_rate = each.statistic.label == "support"
        ends = (("under", low - reach), ("over", high + reach))
        if own := [
            f"{w} {e:.3g}" for w, e in ends if math.isfinite(e) and (0 < e < 1 or not is_rate)
        ]:
            yield f"{each.statistic.title} {' or '.join(own)}"
