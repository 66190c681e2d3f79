"""A study's declaration, and how its fields must fit together."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Collection, KeysView, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pytest_studies.errors import StudyError, nearest, wrong
from pytest_studies.judging.looks import AUTO, FINEST, Looks
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.terms import check_tolerance
from pytest_studies.study import constraints, grids, truths
from pytest_studies.study.constraints import (
    Count,
    File,
    Finite,
    Function,
    Name,
    Positive,
    Size,
    Slug,
    Switch,
    Text,
    Whole,
    among,
    an,
    between,
    must_be,
    one_or_a_list,
)
from pytest_studies.study.declare import (
    Amendment,
    Cell,
    Fit,
    PyReference,
    Reference,
    RMethod,
    RReference,
    Scenario,
)

FILE_PATTERN = "study_*.py"
#: The slugs that `run` has been given in this process.
RAN: set[str] = set()
_SUBJECT = "subject"
Bound = Annotated[Finite, between(0, 0.05)]
_ErrorType = Annotated[
    type[Exception],
    must_be(
        "a particular kind of Exception",
        lambda kind: (
            isinstance(kind, type) and issubclass(kind, Exception) and kind is not Exception
        ),
    ),
]


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyRecord:
    """A study: laws with known truths, methods, and what they must be shown to do.

    pytest collects one from a file `study_*.py`, and `run` runs one anywhere. All fields are
    keywords, and paths start at the study's file. A mistake raises `StudyError`.

    Parameters
    ----------
    slug
        Its short name, and that of its folder of evidence.
    scenarios
        Each `Scenario` by its name, such as `grid` gives. With `cells` they may be left out.
    fit, methods
        One estimator, or several by name. Each is a function of a sample, a `batched` one or an
        `RMethod`. A function returns an answer, such as an `Estimate`, or a dict of them by
        estimand. It is given a seeded `rng`, the `scenario`'s name and the factors, if it has
        parameters so named.
    gate
        The methods whose verdicts can turn the run red: all of them by default.
    n, seed
        The sample size where a scenario has none, and the seed of all samples.
    replicates, max_replicates
        How many samples each scenario has. With "auto" it stops when its verdicts are known, or
        else at `max_replicates`.
    precision
        With "auto": go on until no rate has a larger Monte Carlo error than this.
    references
        Each `RReference` or `PyReference` that the subject is compared with.
    subject
        Your estimator's name in the tables. With `methods`, the one that references and cells go
        with; the first by default.
    margins
        The `Margins` that its statistics must keep.
    calibrated
        Hold standard errors and coverage to narrower bands.
    conservative
        Allow intervals that cover too often, and tests that reject too seldom.
    point_only
        Test only the bias, of a method that gives no standard error or interval.
    truth_varies_by_replicate
        Each `Estimate` gives its own `truth`, for a target that depends on the fit. There can then
        be no reference. Where the law can tell the truth, use a `Draw`.
    failure_bound
        The share of its replicates that a method may lose, at most 0.05. It may be a dict by
        method.
    recorded_errors
        Further types of exception that cost a replicate, rather than stop the run.
    timeout
        The seconds after which a fit is lost.
    publication_policy, red_cells
        With "reporting", the items in `red_cells` may be published red. Each has a pair (owner,
        reason).
    cells, rules
        The `Cell`s that test properties. For a family, `rules` may have a `Rule`, or regions by the
        names of its default clauses.
    witness
        A function from a sample to a number. The evidence shows whether the samples that cells lost
        were unusual in it.
    summarizer
        Your own judge of the property rows, which the differential holds the engine against.
    optional_packages
        Packages that the fast tier may find missing. It then skips the fits that need them.
    modules
        Files that bear on the answers, and cannot be seen to.
    known_gaps
        Modules that the published manifest is known to lack.
    amendments
        An `Amendment` for each change of design that followed a verdict.
    document
        The Markdown file, or files, that quote the study and must stay true.
    descriptions, limitations, comparator_survey
        For the report and the document: what each name means, what the study does not show, and
        each implementation that you considered.
    declared_in
        The study's file. It is filled in for you, and `dataclasses.replace` keeps it.

    Examples
    --------
    >>> from pytest_studies import Estimate, Scenario
    >>> STUDY = StudyRecord(
    ...     slug="mean",
    ...     scenarios={"normal": Scenario(lambda rng, n: rng.normal(0, 1, n), {"mean": 0})},
    ...     fit=lambda x: Estimate(x.mean(), std_error=x.std(ddof=1) / len(x) ** 0.5),
    ...     n=100,
    ...     seed=1,
    ... )
    """

    slug: Slug
    scenarios: Mapping[Name, Annotated[Scenario, an("a Scenario", Scenario)]] = field(
        default_factory=dict
    )
    fit: Fit | None = None
    methods: Mapping[Name, Fit] = field(default_factory=dict)
    gate: Annotated[Collection[str], an("a list", list, tuple, set, frozenset, KeysView)] | None = (
        None
    )
    n: Size | None = None
    replicates: Annotated[int | str, an("anything", object)] = AUTO
    max_replicates: Count | None = None
    precision: Annotated[Finite, between(FINEST, 0.5)] | None = None
    seed: Annotated[Whole, between(-(2**128), 2**128)]
    references: Sequence[
        Annotated[Reference, an("an RReference or a PyReference", RReference, PyReference)]
    ] = ()
    subject: Name = _SUBJECT
    margins: Annotated[Margins, an("a Margins", Margins)] = field(default_factory=Margins)
    calibrated: Switch = False
    conservative: Switch = False
    point_only: Switch = False
    truth_varies_by_replicate: Switch = False
    failure_bound: Annotated[float | Mapping[str, float], an("anything", object)] = 0.0
    recorded_errors: Sequence[_ErrorType] = ()
    timeout: Positive | None = None
    publication_policy: Annotated[str, among(("gated", "reporting"))] = "gated"
    red_cells: Mapping[Text, Any] = field(default_factory=dict)
    cells: Sequence[Annotated[Cell, an("a Cell", Cell)]] = ()
    #: For each family, a `Rule`, or regions by the names of its default clauses.
    rules: Mapping[Text, Any] = field(default_factory=dict)
    witness: Function | None = None
    summarizer: Function | None = None
    optional_packages: Sequence[Text] = ()
    modules: Sequence[File] = ()
    known_gaps: Sequence[File] = ()
    amendments: Sequence[Annotated[Amendment, an("an Amendment", Amendment)]] = ()
    document: Annotated[File | Sequence[File], one_or_a_list("a path", str, PathLike)] | None = ()
    descriptions: Mapping[Any, Text] = field(default_factory=dict)
    limitations: Annotated[str | Sequence[str], one_or_a_list("text", str)] = ()
    comparator_survey: Mapping[Any, Text] = field(default_factory=dict)
    #: The study file whose import made this record. Another that imports it does not own it.
    declared_in: Path | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        constraints.require("slug", self.slug, Slug)
        try:
            constraints.check(self)
            _Relations(self).check()
        except StudyError as error:
            raise StudyError(f"study {self.slug!r}: {error}") from None
        frame = inspect.currentframe()
        while frame and not (
            frame.f_code.co_name == "<module>"
            and Path(frame.f_code.co_filename).match(FILE_PATTERN)
        ):
            frame = frame.f_back
        if frame:
            object.__setattr__(self, "declared_in", Path(frame.f_code.co_filename).resolve())

    @cached_property
    def lead(self) -> str:
        """The method that references are compared with, and whose properties the cells test."""
        return (
            self.subject if self.subject in self.methods else next(iter(self.methods), self.subject)
        )

    @cached_property
    def fits(self) -> dict[str, Any]:
        """Each method by its name, the lead first."""
        return {self.lead: self.fit, **self.methods}

    @cached_property
    def looks(self) -> Looks | None:
        """When a run may stop, unless it has a fixed number of replicates."""
        is_auto = isinstance(self.replicates, str)
        return (
            Looks.of(self.max_replicates, self.precision, self.margins.alpha) if is_auto else None
        )

    @property
    def most_replicates(self) -> int:
        return self.looks.most if self.looks else int(self.replicates)

    @property
    def gated(self) -> Collection[str]:
        return self.fits if self.gate is None else self.gate

    @cached_property
    def owners(self) -> dict[str, tuple[str, str]]:
        """The owner and the reason of each item that is declared red."""
        return {item: _owner_and_reason(item, entry) for item, entry in self.red_cells.items()}

    def scenarios_of(self, reference: Reference) -> Collection[str]:
        return self.scenarios if reference.scenarios is None else reference.scenarios

    def bound_of(self, implementation: str) -> float:
        bound = self.failure_bound
        return float(bound.get(implementation, 0) if isinstance(bound, Mapping) else bound)

    def law_of(self, cell: Cell) -> tuple[str | None, Scenario]:
        """A cell's scenario, and its name if the study gives it one."""
        if isinstance(cell.scenario, Scenario):
            names = (k for k, each in self.scenarios.items() if each.draw is cell.scenario.draw)
            return next(names, None), cell.scenario
        name = cell.scenario or next(iter(self.scenarios))
        return name, self.scenarios[name]


def records_in(value: Any) -> list[StudyRecord]:
    """The studies that a module's variable holds: itself, or its members."""
    members = value.values() if type(value) is dict else value
    inside = members if type(value) in (list, tuple, set, dict) else [value]
    return [each for each in inside if issubclass(type(each), StudyRecord)]


def _owner_and_reason(item: str, entry: object) -> tuple[str, str]:
    """A red cell's entry: a pair, a dict with those two keys, or the text "owner: reason"."""
    parts: object = entry
    if isinstance(entry, Mapping):
        parts = entry.get("owner"), entry.get("reason")
    elif isinstance(entry, str):
        parts = entry.split(":", 1)
    match parts:
        case [str(owner), str(reason)] if owner.strip() and reason.strip():
            return owner.strip(), reason.strip()
    raise wrong(f"red_cells[{item!r}]", entry, "a pair (owner, reason)")


def _known(field: str, name: object, known: Collection[str]) -> None:
    if name not in known:
        raise StudyError(f"{field} names {name!r}, which is not declared. {nearest(name, known)}")


def _is_unsized(draw: Callable[..., Any]) -> bool:
    return isinstance(draw, grids.GridLaw) and not draw.size


class _Relations:
    """The rules that tie one field to another."""

    def __init__(self, record: StudyRecord) -> None:
        self._record = record

    def check(self) -> None:
        record = self._record
        chosen = [k for k in ("calibrated", "conservative", "point_only") if getattr(record, k)]
        if len(chosen) > 1:
            raise StudyError(f"{' and '.join(chosen)} cannot be true together")
        if not (record.scenarios or record.cells):
            raise wrong("scenarios", record.scenarios, "a dict with at least one entry")
        self._replicates()
        if record.owners and record.publication_policy != "reporting":
            raise StudyError("red_cells needs publication_policy='reporting'")
        for amendment in record.amendments:
            constraints.check(amendment, "an amendment's ")
        settled, settler = {}, truths.Settler(record.fits[record.lead], record.margins.alpha)
        for name, scenario in record.scenarios.items():
            constraints.check(scenario, f"scenarios[{name!r}].")
            if not (scenario.n or record.n or _is_unsized(scenario.draw)):
                raise StudyError(f"n is missing: give it to the study or to scenarios[{name!r}]")
            n = scenario.n or record.n or 0
            settled[name] = self._settled(settler, f"scenarios[{name!r}]", scenario, name, n)
        if any(settled[name] is not each for name, each in record.scenarios.items()):
            object.__setattr__(record, "scenarios", grids.Scenarios(settled))
        object.__setattr__(record, "cells", [self._with_settled_law(each) for each in record.cells])
        for reference in record.references:
            self._reference(f"references[{reference.name!r}]", reference)
        for cell in record.cells:
            self._cell(f"cells[{cell.family}/{cell.name}]", cell)
        self._methods()
        self._factors()

    def _replicates(self) -> None:
        record = self._record
        if not isinstance(record.replicates, str):
            constraints.require("replicates", record.replicates, Count)
        elif record.replicates != AUTO:
            raise wrong("replicates", record.replicates, f"a whole number, or {AUTO!r}")
        for name in ("max_replicates", "precision"):
            if getattr(record, name) is not None and not record.looks:
                raise StudyError(
                    f"{name} is {getattr(record, name)!r}, but only replicates={AUTO!r} has one, "
                    f"and replicates is {record.replicates!r}"
                )

    def _methods(self) -> None:
        record = self._record
        if record.fit is not None and record.methods:
            raise StudyError("it has both fit and methods: keep one")
        is_needed = record.scenarios or any(not (each.fit or each.base) for each in record.cells)
        if is_needed and record.fit is None and not record.methods:
            raise wrong("fit", None, "a function or an RMethod, unless there are methods")
        if record.methods and record.subject != _SUBJECT:
            _known("subject", record.subject, record.methods)
        for name, fit in record.fits.items():
            if isinstance(fit, RMethod):
                constraints.check(fit, f"methods[{name!r}]." if record.methods else "fit.")
        for name in record.gated:
            _known("gate", name, record.fits)
        names = [*record.fits, *(each.name for each in record.references)]
        for name in (name for name, count in Counter(names).items() if count > 1):
            raise StudyError(f"the name {name!r} is repeated among the methods and the references")
        by_name = record.failure_bound if isinstance(record.failure_bound, Mapping) else None
        hint = Bound if by_name is None else Mapping[Text, Bound]
        constraints.require("failure_bound", record.failure_bound, hint)
        for name in by_name or ():
            _known("failure_bound", name, names)

    def _factors(self) -> None:
        """A factor that nothing reads, such as a misspelt one, would label the same law twice."""
        record = self._record
        fits = [*record.fits.values(), *(each.method for each in record.references)]
        if not any(isinstance(fit, RMethod) for fit in fits):
            laws = (each.draw for each in record.scenarios.values())
            unread = {n for law in laws if isinstance(law, grids.GridLaw) for n in law.unread}
            for name in sorted(unread.difference(*(grids.named(f, unread, 1) for f in fits))):
                raise StudyError(
                    f"the factor {name!r} is a parameter of neither draw, truth nor any method, so "
                    "its levels would all be the same"
                )

    def _settled(
        self, settler: truths.Settler, field: str, scenario: Scenario, name: str | None, n: int
    ) -> Scenario:
        if self._record.truth_varies_by_replicate or truths.is_plain(scenario):
            constraints.require(f"{field}.truth", scenario.truth, Mapping[Name, Any])
            return scenario
        return settler.settled(field, scenario, name, n)

    def _with_settled_law(self, cell: Cell) -> Cell:
        record, law, field = self._record, cell.scenario, f"cells[{cell.family}/{cell.name}]"
        constraints.check(cell, f"{field}.")
        if not isinstance(law, Scenario):
            return cell
        constraints.check(law, f"{field}.scenario.")
        constraints.require(f"{field}.n", n := cell.n or law.n or record.n, Size)
        settler = truths.Settler(cell.fit or record.fits[record.lead], record.margins.alpha)
        settled = self._settled(settler, f"{field}.scenario", law, None, n or 0)
        return cell if settled is law else replace(cell, scenario=settled)

    def _reference(self, field: str, reference: Reference) -> None:
        record = self._record
        if record.truth_varies_by_replicate:
            raise StudyError("a study with truth_varies_by_replicate cannot have references")
        constraints.check(reference, f"{field}.")
        if not reference.pending:
            constraints.require(f"{field}.fit", reference.method, Fit)
        for name in reference.scenarios or ():
            _known(f"{field}.scenarios", name, record.scenarios)
        cells = [(s, e) for s in record.scenarios_of(reference) for e in record.scenarios[s].truth]
        for key in reference.comparison_overrides:
            places = {f"{s}:{e}" for s, estimand in cells for e in (estimand, "*")}
            _known(f"{field}.comparison_overrides", key, places)
        for name in reference.incomparable_se:
            _known(f"{field}.incomparable_se", name, {estimand for _, estimand in cells})
        kinds = [reference.comparison, *reference.comparison_overrides.values()]
        check_tolerance(f"{field}.tolerance", reference.tolerance, kinds)

    def _cell(self, field: str, cell: Cell) -> None:
        record = self._record
        if cell.base is not None:
            fitted = [c.name for c in record.cells if c.family == cell.family and c.base is None]
            _known(f"{field}.base", cell.base, fitted)
            for name in ("scenario", "estimand", "fit", "n", "replicates", "verdict_replicates"):
                if getattr(cell, name) is not None:
                    raise wrong(f"{field}.{name}", getattr(cell, name), "left to its base")
            return
        if isinstance(cell.fit, RMethod):
            constraints.check(cell.fit, f"{field}.fit.")
        if isinstance(cell.scenario, str):
            _known(f"{field}.scenario", cell.scenario, record.scenarios)
        elif cell.scenario is None and len(record.scenarios) != 1:
            has = "several" if record.scenarios else "none"
            raise StudyError(f"{field}.scenario is missing, and the study has {has}")
        scenario = record.law_of(cell)[1]
        if cell.estimand is not None:
            _known(f"{field}.estimand", cell.estimand, scenario.truth)
        elif len(scenario.truth) > 1:
            raise StudyError(f"{field}.estimand is missing, and its scenario has several")
        constraints.require(f"{field}.n", cell.n or scenario.n or record.n, Size)
        if (cell.verdict_replicates or 0) > (most := cell.replicates or record.most_replicates):
            raise wrong(
                f"{field}.verdict_replicates", cell.verdict_replicates, f"from 2 to {most:,}"
            )
