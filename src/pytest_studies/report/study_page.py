"""A study's `report.html`, built from its tables and its manifest alone."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_studies.engine import stopping
from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.regions import PASS
from pytest_studies.report import provenance, study_cards, study_plots, study_tables
from pytest_studies.report.page import (
    Block,
    Bullets,
    Card,
    Cards,
    Folded,
    Grid,
    Page,
    Pictures,
    number,
)
from pytest_studies.report.study_verdicts import Frames, Row, VerdictRows, level_of, outcome_of

_MOST_CARDS = 200
_HEADINGS = {
    "truth": "Against the truth",
    "paired": "Against the references",
    "property": "Properties",
}
_QUESTIONS = {
    "truth": "Is the bias small, do the intervals cover, and do the standard errors match the "
    "spread of the estimates?",
    "paired": "On the same samples, does the subject give the reference's estimates, and is it no "
    "worse in accuracy, coverage and calibration? Those three have one-sided bounds. A matching "
    "implementation must also agree on each sample.",
    "property": "Does the estimator do what its theory claims? A control is built to be wrong, and "
    "passes when the test can tell.",
}
_OF_OTHER_KINDS = {
    "truth": "Does each answer do what its kind promises, such as to cover, or to hold its size?",
    "paired": "On the same samples, does the subject give the reference's answers?",
}
_MEASURED = (
    ("measures", "Measures", "Each measure has its Monte Carlo standard error in brackets."),
    (
        "differences",
        "Differences",
        "Each method less another, on the same samples, with the difference's own Monte Carlo "
        "standard error in brackets.",
    ),
)
_ACCOUNTING = (
    *("implementation", "reference", "scenario", "estimand", "property", "cell", "lost", "allowed"),
    *("clause", "complete_slack", "worst_slack", "tipping_point", "gate"),
)


def render(frames: Frames, manifest: Mapping[str, Any]) -> str:
    return _Report(frames, manifest).page().html()


class _Report:
    def __init__(self, frames: Frames, manifest: Mapping[str, Any]) -> None:
        self.frames, self.manifest = frames, manifest
        self.subject, self.margins = manifest["design"]["subject"], manifest["design"]["margins"]
        self.documentation = manifest.get("documentation", {})
        self.owned = self.documentation.get("red_cells", {})
        self.verdicts = VerdictRows(frames, manifest["design"])
        self.rows = self.verdicts.rows
        self.gating = self.verdicts.gating
        self.red = self.verdicts.red

    def page(self) -> Page:
        grids = study_tables.grids(self.frames, self.margins, verdicts=False)
        red_cards = [self._card(name, *self.gating[name]) for name in self.red]
        return Page(
            self.manifest["slug"],
            *self._headline(),
            lead=list(self._lead()),
            sections={
                "Red verdicts": list(_limited(red_cards)),
                **{heading: list(self._verdicts(kind)) for kind, heading in _HEADINGS.items()},
                "Plots": list(self._plots()),
                **{
                    heading: [text, grids[name]]
                    for name, heading, text in _MEASURED
                    if name in grids
                },
                "Failures": list(self._failures()),
                "Warnings": list(self._warnings()),
                "Amendments": list(self._amendments()),
                "Scope": list(self._scope()),
                "Provenance": provenance.blocks(self.manifest),
            },
        )

    def _headline(self) -> tuple[str, str]:
        total, red = len(self.gating), len(self.red)
        if not total:
            return "No method gates: each is measured and shown.", "amber"
        if not red:
            text = f"All {total} verdicts pass." if total > 1 else "The one verdict passes."
            if shown := [outcome_of(row) for row in self.verdicts.ungated]:
                text += f" Of {len(shown)} results that gate nothing, {shown.count(PASS)} would."
            return text, "green"
        text = f"{red} of {total} verdicts {'is' if red == 1 else 'are'} red"
        if self.owned.keys() >= set(self.red):
            return f"{text}, and published as such, with an owner and a reason.", "amber"
        return f"{text}.", "red"

    def _lead(self) -> Iterator[Block]:
        level = f"{100 * level_of(self.manifest['design']):.4g}%"
        yield (
            f"Each bar is a {level} Monte Carlo interval. It passes when all of it lies in the "
            "green margin, and its point in the darker tolerance, where there is one. It fails "
            "when it is wholly outside either. Otherwise it is undecided, which is red too."
        )
        lines = list(self.manifest.get("notes", ()))
        if self.manifest["design"]["point_only"] and not lines:
            lines.append("Inference was not tested: there are point estimates only.")
        lines += [
            f"{each} The intervals are widened, so that all its looks at the verdicts together "
            f"have a confidence of {100 * self.margins['confidence_level']:g}%."
            for each in stopping.notes(self.manifest)
        ]
        lines += [
            f"The comparison with {name} is pending, and has not run: {block['reason']}"
            for name, block in self.manifest.get("comparators", {}).items()
            if block["status"] == "pending"
        ]
        lines += [
            f"The comparison with {name} was skipped." for name in self.manifest.get("skipped", ())
        ]
        if self.manifest.get("history", True) is None:
            lines.append("This run was not published.")
        if "regeneration.json" in self.manifest.get("sha256", ()):
            lines.append("Some replicates were fitted again in a later run: see regeneration.json.")
        if upgraded := self.manifest.get("upgraded"):
            lines.append(
                f"These rows were made under format {upgraded['from']}, and judged again without "
                "a refit."
            )
        carried = self.manifest.get("carried", {}).keys() - {"probed"}
        lines += [
            f"The rows of the {phase} were carried over from an earlier run."
            for phase in sorted(carried)
        ]
        if lines:
            yield Bullets(lines)

    def _card(self, name: str, kind: str, row: Row) -> Card:
        described = self.documentation.get("descriptions", {})
        keys = (
            [f"{row['property']}/{row['cell']}", row["cell"]]
            if kind == "property"
            else [row["estimand"]]
        )
        notes = [described[key] for key in keys if key in described][:1]
        if name in self.owned:
            notes.append("Owner: {}. {}".format(*self.owned[name]))
        return study_cards.card(kind, row, self.margins, notes)

    def _verdicts(self, kind: str) -> Iterator[Block]:
        cards = {True: list[Card](), False: list[Card]()}
        for name, row in self.rows[kind].items():
            cards[self.verdicts.gates(row)].append(self._card(name, kind, row))
        if cards[True]:
            is_other = kind != "property" and KIND in self.frames["summary.csv"]
            yield _OF_OTHER_KINDS[kind] if is_other else _QUESTIONS[kind]
            yield from _limited(cards[True])
        if cards[False]:
            yield Folded("The results that gate nothing", list(_limited(cards[False])))
        for name, block in self.manifest.get("comparators", {}).items():
            if kind == "paired" and cards[True] and block["unmatched"]:
                yield Folded(
                    f"What could not be matched with {name}", [Bullets(block["unmatched"])]
                )

    def _plots(self) -> Iterator[Block]:
        plots = study_plots.plots(self.frames, self.subject, self.margins)
        for group, members in itertools.groupby(plots, lambda plot: plot.group):
            pictures = [plot.picture() for plot in members]
            cut = f" At most {study_plots.MOST_PANELS} are shown." * (
                len(pictures) == study_plots.MOST_PANELS
            )
            yield f"{group.title()} plot. {study_plots.EXPLANATIONS[group]}{cut}"
            yield Pictures(pictures)

    def _failures(self) -> Iterator[Block]:
        for prefix in ("", "property-"):
            if (records := self.frames.get(f"{prefix}failures.csv")) is not None:
                causes = ["implementation", "scenarios", "kind", "error_type"]
                counted = records.groupby(causes, as_index=False).agg(
                    records=("replicate", "size"),
                    first=("replicate", "first"),
                    message=("message", "first"),
                )
                accounting = self.frames[f"{prefix}failure-accounting.csv"]
                yield study_tables.as_grid(counted)
                yield (
                    "Slack is the distance by which a clause clears its margin: on the "
                    "survivors, and "
                    "with the least favourable values for those lost. The tipping point is "
                    "how many SDs "
                    "beyond the survivors' range the lost values must lie to change the verdict."
                )
                yield study_tables.as_grid(
                    accounting, [name for name in _ACCOUNTING if name in accounting]
                )
        if (witnesses := self.frames.get("property-failure-witnesses.csv")) is not None:
            yield Folded("Were the lost samples unusual?", [study_tables.as_grid(witnesses)])

    def _warnings(self) -> Iterator[Block]:
        if warnings := [f"{name}: {text}." for name, text in self.verdicts.warnings().items()]:
            yield Bullets(warnings[:_MOST_CARDS])
        if messages := self.manifest.get("messages"):
            rows = [(number(count), kind, source, text) for source, kind, text, count in messages]
            yield Grid(["times", "kind", "from", "message"], rows)

    def _amendments(self) -> Iterator[Block]:
        rows = []
        for each in self.manifest.get("amended_after", ()):
            before = each["followed"]
            red = "\n".join(f"{name}: {outcome}" for name, outcome in before["red"].items())
            verdict = f"{before['date']}: {len(before['red'])} of {before['verdicts']} red\n{red}"
            rows.append((each["reason"], "\n".join(each["changes"]), verdict.strip()))
        known = {row[0] for row in rows}
        rows += [
            (reason, "", "")
            for reason in self.manifest.get("amendments", ())
            if reason not in known
        ]
        if rows:
            yield Grid(["reason", "what changed", "the verdict that it followed"], rows)

    def _scope(self) -> Iterator[Block]:
        if limitations := self.documentation.get("limitations"):
            yield "What this study does not show:"
            yield Bullets(limitations)
        for key, title in (
            ("descriptions", "What each name means"),
            ("comparator_survey", "Comparators considered"),
        ):
            if entries := self.documentation.get(key):
                yield Folded(title, [Grid(["name", "description"], list(entries.items()))])


def _limited(cards: list[Card]) -> Iterator[Block]:
    if cards:
        yield Cards(cards[:_MOST_CARDS])
    if len(cards) > _MOST_CARDS:
        yield f"These are the first {_MOST_CARDS} of {len(cards):,}. The CSV files hold them all."
