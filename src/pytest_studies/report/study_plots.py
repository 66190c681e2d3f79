"""The plots of a study, from its tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pytest_studies.answers import registry
from pytest_studies.judging import kind_rows, rows, scales
from pytest_studies.judging.families import RUNGS
from pytest_studies.judging.kinds import Kind
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.plan import label_and_kind
from pytest_studies.judging.primary import ROWS
from pytest_studies.report.figures import BLUE, GREY, RED, Plot, colour, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 24
_MOST_POINTS, _MOST_LOLLIPOPS, _MANY_SCENARIOS = 1500, 60, 4
EXPLANATIONS = {
    "lollipop": "Each measure, with its ideal value as the stem's foot, and 1.96 Monte Carlo "
    "standard errors on each side.",
    "nested-loop": (
        "Every scenario in turn. The steps below show which level of each factor it has."
    ),
    "zip": "Each replicate's interval around the truth, ranked by how far it is "
    "off, for its width. Orange ones miss, and should fill only the part above the dashed line.",
    "bland-altman": "The subject less the reference on each sample, against their mean. The lines "
    "are the mean difference and 1.96 standard deviations on each side.",
    "rate": "The spread of the estimates and the mean standard error, against the sample size. The "
    "dashed line has the slope of one over root n.",
    **dict(kind.picture for kind in registry.KINDS.values()),
}


def plots(
    frames: Mapping[str, pd.DataFrame], subject: str | None, given: Mapping[str, Any]
) -> Iterator[Plot]:
    """Every plot. Where there are too many panels, those of red verdicts come first."""
    margins = Margins(**given)
    alpha = margins.alpha
    summary, replicates = frames["summary.csv"], frames[ROWS]
    positions = replicates.groupby(rows.KEY, observed=True).indices
    tests = frames["performance-tests.csv"].sort_values("passed", kind="stable")
    yield from _of_other_kinds(tests, replicates, positions, subject, margins)
    tests, summary = (each[kind_rows.names(each) == ""] for each in (tests, summary))
    if summary["truth"].notna().any():
        yield from _lollipops(summary, alpha)
        yield from _nested_loops(summary)
    own = tests[tests["coverage"].notna() & (subject is None or tests["implementation"] == subject)]
    for key in own[rows.KEY][:MOST_PANELS].itertuples(index=False):
        draw = partial(_zip, replicates.iloc[positions[key]], alpha)
        yield Plot("zip", ", ".join(key[bool(subject) :]), draw)
    for pair in (
        frames["equivalence.csv"].sort_values("passed", kind="stable")[:MOST_PANELS].itertuples()
    ):
        first, second = (
            replicates.iloc[positions[name, pair.scenario, pair.estimand]].set_index("replicate")[
                "estimate"
            ]
            for name in (pair.subject, pair.reference)
        )
        if first.isna().all():
            continue
        caption = f"{pair.reference}: {pair.scenario}, {pair.estimand}"
        yield Plot("bland-altman", caption, partial(_bland_altman, first, second))
    if "properties.csv" in frames:
        rungs = frames["properties.csv"].query(
            "property == @RUNGS and n > 0", local_dict={"RUNGS": RUNGS}
        )
        for label, ladder in rungs.groupby(rungs["cell"].map(lambda cell: label_and_kind(cell)[0])):
            yield Plot("rate", label or "the estimator", partial(_rate, ladder.sort_values("n")))


def _of_other_kinds(
    tests: pd.DataFrame,
    replicates: pd.DataFrame,
    positions: Mapping[Any, np.ndarray],
    subject: str | None,
    margins: Margins,
) -> Iterator[Plot]:
    def draw(kind: Kind, cell: pd.DataFrame, figure: Figure) -> None:
        kind.plot(partial(rows.numbers, cell), margins, figure.subplots())

    shown = tests[tests["implementation"] == subject] if subject else tests
    for name, kind in registry.KINDS.items():
        for key in shown[kind_rows.names(shown) == name][rows.KEY][:MOST_PANELS].itertuples(
            index=False
        ):
            cell = replicates.iloc[positions[key]]
            yield Plot(kind.picture[0], ", ".join(key[bool(subject) :]), partial(draw, kind, cell))


def _thinned(count: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int))


def _zip(cell: pd.DataFrame, alpha: float, figure: Figure) -> None:
    truth = rows.numbers(cell, "truth")
    error = rows.numbers(cell, "inference_estimate") - scales.forward(truth, rows.scale_codes(cell))
    lower, upper = (rows.numbers(cell, end) - truth for end in ("ci_lower", "ci_upper"))
    distance = abs(error) / rows.yardsticks(cell)
    if cell["std_error"].isna().all():
        # An interval given alone need not be symmetric, so it is ranked by its own ends.
        distance = abs(lower + upper) / np.where(upper > lower, upper - lower, np.nan)
    distance[np.isnan(distance) & (error == 0)] = 0
    order = np.argsort(distance, kind="stable")[_thinned(len(cell))]
    lower, upper = lower[order], upper[order]
    covered, centile = rows.numbers(cell, "covered")[order] == 1, np.linspace(0, 100, len(order))
    axes = figure.subplots()
    for chosen, shade in ((covered, "#9cc3de"), (~covered, RED)):
        # One broken line draws far faster than a line for each interval.
        ends = np.column_stack([lower, upper, np.full(len(order), np.nan)])[chosen]
        axes.plot(ends.ravel(), centile[chosen].repeat(3), color=shade, linewidth=0.4)
        if (flat := chosen & (lower == upper)).any():
            axes.plot(lower[flat], centile[flat], ".", color=shade, markersize=1)
    axes.axvline(0, color="black", linewidth=0.7)
    axes.axhline(100 * (1 - alpha), color="black", linewidth=0.7, linestyle="--")
    axes.set(
        xlabel="interval less the truth", ylabel="centile of |z|", yticks=[0, 50, 100 * (1 - alpha)]
    )
    axes.locator_params(axis="x", nbins=4)


def _bland_altman(first: pd.Series, second: pd.Series, figure: Figure) -> None:
    difference, middle = (first - second).dropna(), ((first + second) / 2).dropna()
    shown = np.union1d(_thinned(len(difference)), [difference.argmin(), difference.argmax()])
    axes = figure.subplots()
    axes.plot(middle.iloc[shown], difference.iloc[shown], ".", color=BLUE, markersize=1.5)
    for reach, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
        axes.axhline(difference.mean() + reach * difference.std(), color="black", lw=0.7, ls=style)
    axes.set(xlabel="mean of the two", ylabel="difference")
    axes.locator_params(nbins=4)


def _rate(ladder: pd.DataFrame, figure: Figure) -> None:
    sizes, spread = rows.numbers(ladder, "n"), rows.numbers(ladder, "empirical_se")
    axes = figure.subplots()
    axes.loglog(sizes, spread[0] * (sizes / sizes[0]) ** -0.5, "--", color=GREY)
    axes.loglog(sizes, spread, "o-", color=BLUE, markersize=4, label="empirical SD")
    if ladder["mean_std_error"].notna().any():
        axes.loglog(sizes, rows.numbers(ladder, "mean_std_error"), "x", color=RED, label="mean SE")
    axes.minorticks_off()
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    axes.set_yticks(spread, [f"{value:.2g}" for value in spread])
    axes.set(xlabel="n")
    axes.legend()


def _lollipops(summary: pd.DataFrame, alpha: float) -> Iterator[Plot]:
    places = summary["scenario"].astype(str) + ", " + summary["estimand"].astype(str)
    shown = summary.assign(place=places)[places.isin(places.unique()[:_MOST_LOLLIPOPS])]
    height = 1.0 + shown["place"].nunique() * (0.1 + 0.06 * shown["implementation"].nunique())
    ideals = {"bias": 0, "coverage": 1 - alpha, "relative_se_error": 0}
    ideals = {name: ideal for name, ideal in ideals.items() if shown[name].notna().any()}
    yield Plot(
        "lollipop", "Performance measures", partial(_lollipop, shown, ideals), (8, min(height, 30))
    )


def _lollipop(summary: pd.DataFrame, ideals: Mapping[str, float], figure: Figure) -> None:
    places, methods = list(summary["place"].unique()), summary["implementation"].unique()
    panels = figure.subplots(1, len(ideals), squeeze=False)[0]
    for axes, (measure, ideal) in zip(panels, ideals.items(), strict=True):
        handles = []
        for index, method in enumerate(methods):
            own = summary[summary["implementation"] == method]
            y = own["place"].map(places.index).to_numpy(float) + 0.7 * (
                (index + 0.5) / len(methods) - 0.5
            )
            value, reach = own[measure].to_numpy(), 1.96 * own[f"{measure}_mcse"].to_numpy()
            axes.hlines(y, ideal, value, color=colour(index), linewidth=0.8)
            axes.plot(
                [*(value - reach), *(value + reach)], [*y, *y], "|", color=colour(index), ms=4
            )
            handles += axes.plot(value, y, "o", color=colour(index), markersize=3)
        axes.axvline(ideal, color=GREY, linewidth=0.7)
        title = "SE error (%)" if measure == "relative_se_error" else measure
        axes.set(xlabel=title, ylim=(len(places) - 0.5, -0.5), yticks=[])
        axes.locator_params(axis="x", nbins=4)
    panels[0].set_yticks(range(len(places)), [short(place) for place in places])
    figure.legend(handles, [short(name) for name in methods], loc="outside upper right", ncols=4)


def _nested_loops(summary: pd.DataFrame) -> Iterator[Plot]:
    for estimand, part in list(summary.groupby("estimand"))[:6]:
        if part["scenario"].nunique() >= _MANY_SCENARIOS:
            yield Plot("nested-loop", estimand, partial(_nested_loop, part), (8, 4.5))


def _factors(scenarios: np.ndarray) -> pd.DataFrame:
    """Scenarios named `a=1,b=2` as a column for each factor, in nested order."""
    parts = [[part.partition("=") for part in name.split(",")] for name in scenarios]
    levels = [
        {key if equals else "scenario": value or key for key, equals, value in p} for p in parts
    ]
    factors = pd.DataFrame(levels, index=scenarios).fillna("")

    def rank(column: pd.Series) -> pd.Series:
        numeric = pd.to_numeric(column, errors="coerce")
        return numeric if numeric.notna().all() else column

    return factors.sort_values(list(factors), key=rank)


def _nested_loop(summary: pd.DataFrame, figure: Figure) -> None:
    factors = _factors(summary["scenario"].unique())
    measures = [name for name in ("standardized_bias", "coverage") if summary[name].notna().any()]
    *panels, ladder = figure.subplots(len(measures) + 1, sharex=True)
    edges = np.arange(len(factors) + 1)
    for axes, measure in zip(panels, measures, strict=True):
        wide = summary.pivot(index="scenario", columns="implementation", values=measure)
        wide = wide.reindex(factors.index).replace([np.inf, -np.inf], np.nan)
        steps = [
            axes.stairs(wide[m], edges, baseline=None, color=colour(i)) for i, m in enumerate(wide)
        ]
        axes.set_ylabel(measure.replace("_", " "))
    figure.legend(steps, [short(name) for name in wide], loc="outside upper right", ncols=4)
    for row, name in enumerate(factors):
        codes, levels = pd.factorize(factors[name])
        ladder.stairs(0.55 * codes / max(codes.max(), 1) - row, edges, baseline=None, color=GREY)
        ladder.text(0, 0.62 - row, short(f"{name}: {', '.join(levels)}", 120), fontsize=7)
    ladder.set(ylim=(0.9 - len(factors.columns), 1))
    ladder.set_axis_off()
