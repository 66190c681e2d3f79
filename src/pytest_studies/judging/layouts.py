"""Which column of another tool's table is which, from their names alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.judging.outside import NAME_COLUMNS, NUMBER_COLUMNS, names_of

_ENDS = "conf_{0} ci_{0} ci_{1} {1} {1}_ci conf_int_{0} {2} ci_{2} {3} {4} {5} {6}"
#: Other tools' names for our columns: broom's, DeclareDesign's, rsimsum's, Stata's and the like.
#: Case is ignored, and so is whatever is no letter or digit.
_THEIRS = {
    "estimate": "b est coef coefficient theta",
    "std_error": "se std_err standard_error",
    "ci_lower": _ENDS.format("low", "lower", "lb", "ll", "lcl", "lci", "lwr") + " low min95 2.5",
    "ci_upper": _ENDS.format("high", "upper", "ub", "ul", "ucl", "uci", "upr") + " high max95 97.5",
    "p_value": "pval",
    "truth": "true true_value",
    "implementation": "method estimator estimator_label model",
    "scenario": "design design_label dgm",
    "estimand": "inquiry estimand_label",
    "replicate": "sim sim_id simulation rep repno repetition dataset iter iteration",
}
#: Such a name serves only if there is no better.
_LAST_RESORT = {"estimand": ("term", "parameter")}
_OF_A_METHOD = ("estimate", "std_error", "ci_lower", "ci_upper", "p_value", "df")
_INFERENCE = re.compile(
    r"(?<![a-z])(se|s\.e|std[\W_]?err(or)?|standard[\W_]?error|sem|ci|conf|[lu]c[il]|lwr|upr"
    r"|lower|upper|lb|ub|ll|ul)(?![a-z])"
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_OURS = {_plain(each): ours for ours, names in _THEIRS.items() for each in (ours, *names.split())}


@dataclass
class ColumnMap:
    #: The table's name for each of our columns.
    sources: dict[str, str] = field(default_factory=dict)
    #: In a table with a row for each replicate: each method's own columns.
    methods: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The factors, as the user names them and as the table does.
    by: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: Whether it is DeclareDesign's, in which each sample has a truth of its own.
    truth_varies: bool = False

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Our name and the table's, of every column that is read."""
        return [pair for own in (self.sources, *self.methods.values()) for pair in own.items()]

    def applied(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, dict[str, object]]]:
        """The table under our names, with its factors joined into scenarios; and their levels."""
        frame = frame.rename(columns=str).reset_index(drop=True)
        table = pd.DataFrame(
            {ours: frame[name] for ours, name in self.sources.items()}, frame.index
        )
        given = {name: names_of(frame[theirs], name) for name, theirs in self.by.items()}
        if given:
            parts = [names_of(table["scenario"], "scenario")] if "scenario" in table else []
            first, *rest = *parts, *(f"{name}=" + each for name, each in given.items())
            table["scenario"] = first.str.cat(rest, sep=",") if rest else first
        levels = pd.DataFrame(given).groupby(table["scenario"]).first() if given else pd.DataFrame()
        if self.methods:
            table = pd.concat(
                [
                    table.assign(implementation=method, **{k: frame[v] for k, v in own.items()})
                    for method, own in self.methods.items()
                ],
                ignore_index=True,
            )
        return table, levels.apply(_numbers_if_all).to_dict("index")


def _numbers_if_all(levels: pd.Series) -> pd.Series:
    """Unless that would make two levels one, as it would "01" and "1"."""
    numbers = pd.to_numeric(levels, errors="coerce")
    is_same = numbers.notna().all() and numbers.nunique() == levels.nunique()
    return numbers if is_same and not levels.str.match(r"0\d").any() else levels


def of(
    header: Sequence[str],
    columns: Mapping[str, str],
    by: Sequence[str] = (),
    ignore: Sequence[str] = (),
    others: Collection[str] = (),
) -> ColumnMap:
    """`columns` are those that the user maps, and `others` those of the other kinds of answer."""
    if repeated := [name for name in set(header) if header.count(name) > 1]:
        raise StudyError(f"it has the column {repeated[0]!r} twice")
    spellings, known = {each.casefold(): each for each in header}, (*NAME_COLUMNS, *NUMBER_COLUMNS)

    def find(name: str) -> str:
        if name not in header and name.casefold() not in spellings:
            raise StudyError(f"there is no column {name!r}. {nearest(name, header)}")
        return name if name in header else spellings[name.casefold()]

    for ours in columns.keys() - {*known, *others}:
        raise StudyError(f"{ours!r} is not a column that is judged. {nearest(ours, known)}")
    layout = ColumnMap(
        {k: find(v) for k, v in columns.items()}, by={name: find(name) for name in by}
    )
    sources, spent = layout.sources, {*layout.sources.values(), *map(find, ignore)}
    free = [name for name in header if name not in spent]

    def take_exact(names: Collection[str]) -> None:
        for ours in (each for each in names if each in spellings and each not in sources):
            if find(ours) in free:
                free.remove(sources.setdefault(ours, find(ours)))

    # There, `estimand` holds numbers, and another column names them.
    if {"estimand", "inquiry"} <= spellings.keys() or {
        "estimand",
        "estimand_label",
    } <= spellings.keys():
        if find("estimand") in free and not {"truth", "true"} & {*spellings, *sources}:
            free.remove(sources.setdefault("truth", find("estimand")))
            layout.truth_varies = True
    take_exact(known)
    free[:] = [name for name in free if name not in layout.by.values()]
    if not {"estimate", "implementation"} & sources.keys():
        _take_methods(layout, free)
    _take_theirs(layout, free)
    if "answer_kind" in sources or not (layout.methods or "estimate" in sources):
        take_exact(others)
    read = {*sources, *(ours for own in layout.methods.values() for ours in own)}
    _mind_inference([name for name in free if _INFERENCE.search(name.casefold())], read, layout)
    told = [
        f"{name} as {ours}"
        for ours, name in sources.items()
        if name != ours and ours not in columns
    ]
    told += [f"{' and '.join(own.values())} as the method {k}" for k, own in layout.methods.items()]
    layout.notes += [f"It read {', '.join(told)}."] * bool(told)
    return layout


def _take_theirs(layout: ColumnMap, free: list[str]) -> None:
    for ours in (each for each in _THEIRS if each not in layout.sources):
        if layout.methods and ours in ("estimate", "implementation"):
            continue
        found = [name for name in free if _OURS.get(_plain(name)) == ours]
        found = found or [name for name in free if _plain(name) in _LAST_RESORT.get(ours, ())]
        if found[1:]:
            raise StudyError(
                f"each of the columns {listed(found)} could be {ours!r}: give --column "
                f"{ours}=NAME, and --by NAME for one that is a factor"
            )
        for name in found:
            free.remove(layout.sources.setdefault(ours, name))


def _take_methods(layout: ColumnMap, free: list[str]) -> None:
    """Such as `ols_est` and `ols_se`, or `b_ols` and `se_ols`."""
    found = defaultdict[str, dict[str, str]](dict)
    for name in (each for each in free if _plain(each) not in _OURS):
        cuts = [(name[: m.start()], name[m.end() :]) for m in re.finditer(r"[\W_]+", name)]
        readings = [pair for cut in cuts for pair in (cut, cut[::-1]) if all(cut)]
        ours = {pair: _OURS.get(_plain(pair[1]), pair[1]) for pair in readings}
        fitting = [pair for pair in readings if ours[pair] in _OF_A_METHOD]
        for pair in sorted(fitting, key=lambda pair: -len(pair[1]))[:1]:
            if (other := found[pair[0]].setdefault(ours[pair], name)) != name:
                raise StudyError(f"{name!r} and {other!r} are both the {ours[pair]} of {pair[0]!r}")
    methods = {
        name: own
        for name, own in found.items()
        if "estimate" in own and _OURS.get(_plain(name)) != "truth"
    }
    lone = [name for name in free if _OURS.get(_plain(name)) == "estimate"]
    if methods and lone:
        rival = next(iter(methods.values()))["estimate"]
        raise StudyError(
            f"{lone[0]!r} or {rival!r} could be the estimate: give --column estimate=NAME"
        )
    layout.methods = methods
    free[:] = [name for name in free if not any(name in own.values() for own in methods.values())]


def _mind_inference(unread: Sequence[str], read: Collection[str], layout: ColumnMap) -> None:
    """To pass over such a column could leave only the bias judged, or the wrong interval."""
    if not unread:
        return
    if not layout.methods and {"std_error", "ci_lower", "ci_upper"} <= set(read):
        layout.notes.append(f"It did not read {listed(unread)}.")
        return
    raise StudyError(
        f"{listed(unread)} may hold standard errors or ends of intervals, and would not be read. "
        "Give --column with std_error, ci_lower or ci_upper=NAME, or else --ignore NAME"
    )


def of_properties(header: Sequence[str]) -> ColumnMap:
    """Such a table has our own names, in any case."""
    known = (*NAME_COLUMNS, *NUMBER_COLUMNS)
    return ColumnMap(
        {
            ours: name
            for name in header
            if (ours := name.casefold()) in known and (name == ours or ours not in header)
        }
    )
