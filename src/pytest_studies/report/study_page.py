"""A study's `report.html`, built from its tables and its manifest alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_studies.engine import stopping
from pytest_studies.judging.regions import PASS
from pytest_studies.report import ademp, provenance, study_plots, study_tables
from pytest_studies.report.figures import Plot, picture_blocks
from pytest_studies.report.page import (
    Block,
    Bullets,
    Folded,
    Grid,
    Page,
    Worst,
    number,
)
from pytest_studies.report.study_matrix import StudyCards
from pytest_studies.report.study_verdicts import Frames, VerdictRows, level_of, outcome_of

_MOST_WARNINGS, _MOST_ROWS = 200, 300
_MEASURED = {
    "measures": ("Every measure", "A Monte Carlo standard error stands in brackets."),
    "differences": (
        "Differences between methods",
        "Each method less another, on the same samples, with the difference's own Monte Carlo "
        "standard error in brackets.",
    ),
}
_ACCOUNTING = (
    *("implementation", "reference", "scenario", "estimand", "property", "cell", "lost", "allowed"),
    *("clause", "complete_slack", "worst_slack", "tipping_point", "gate"),
)


def render(frames: Frames, manifest: Mapping[str, Any]) -> str:
    return _Report(frames, manifest).page().html()


def plots(frames: Frames, manifest: Mapping[str, Any]) -> Iterator[Plot]:
    return _Report(frames, manifest).plots()


class _Report:
    def __init__(self, frames: Frames, manifest: Mapping[str, Any]) -> None:
        self.frames, self.manifest = frames, manifest
        self.margins = manifest["design"]["margins"]
        self.documentation = manifest.get("documentation", {})
        self.owned = self.documentation.get("red_cells", {})
        self.verdicts = VerdictRows(frames, manifest["design"])
        self.rows = self.verdicts.rows
        self.gating = self.verdicts.gating
        self.red = self.verdicts.red
        self.cards = StudyCards(frames, manifest, self.verdicts)

    def page(self) -> Page:
        cards = self.cards
        return Page(
            self.manifest["slug"],
            *self._headline(),
            lead=list(self._lead()),
            glance=Worst.of(cards.of_methods) | {"Which method is best where": cards.best()},
            sections={
                "Results": list(self._results()),
                "Properties": list(self._properties()),
                "Plots": list(self._plots()),
                "Measures": list(self._measures()),
                "Failures": list(self._failures()),
                "Warnings": list(self._warnings()),
                "Amendments": list(self._amendments()),
                "Design": ademp.blocks(ademp.of_study(self.frames, self.manifest)),
                "Scope": list(self._scope()),
                "Provenance": provenance.blocks(self.manifest),
            },
        )

    def plots(self) -> Iterator[Plot]:
        return study_plots.plots(self.frames, self.manifest["design"], self.cards.order)

    def _plots(self) -> Iterator[Block]:
        yield from picture_blocks(self.plots(), study_plots.EXPLANATIONS)
        if (count := len(self.frames["summary.csv"])) > study_plots.MOST_PANELS:
            yield (
                f"Of the {count:,} cells, each kind of plot shows at most "
                f"{study_plots.MOST_PANELS}, the red ones first. Result.plot draws any other."
            )

    def _headline(self) -> tuple[str, str]:
        total, red = len(self.gating), len(self.red)
        if not total:
            return "No method gates: each is measured and shown.", "amber"
        if not red:
            text = f"All {total:,} verdicts pass." if total > 1 else "The one verdict passes."
            if shown := [outcome_of(row) for row in self.verdicts.ungated]:
                text += (
                    f" Of {len(shown):,} results that gate nothing, {shown.count(PASS):,} would."
                )
            return text, "green"
        text = f"{red:,} of {total:,} verdicts {'is' if red == 1 else 'are'} red"
        if self.owned.keys() >= set(self.red):
            return f"{text}, and published as such, with an owner and a reason.", "amber"
        return f"{text}.", "red"

    def _lead(self) -> Iterator[Block]:
        lines = list(self.manifest.get("notes", ()))
        if self.manifest["design"]["point_only"] and not lines:
            lines.append("Inference was not tested: there are point estimates only.")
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

    def _results(self) -> Iterator[Block]:
        if self.cards.of_cells:
            yield self.cards.matrix()
        level = f"{100 * level_of(self.manifest['design']):.4g}%"
        yield (
            f"In a cell's detail, each bar is a {level} Monte Carlo interval, and a bracket is a "
            "one-sided bound. It passes when all of it lies in the green margin, and its point in "
            "the darker tolerance, where there is one. It fails when it is wholly outside either. "
            "Otherwise it is undecided, which is red too."
        )
        for each in stopping.notes(self.manifest):
            yield (
                f"{each} The intervals are widened, so that all its looks at the verdicts together "
                f"have a confidence of {100 * self.margins['confidence_level']:g}%."
            )
        if self.rows["paired"]:
            yield (
                "A column headed vs asks whether, on the same samples, the subject gives that "
                "reference's answers, and is no worse in accuracy, coverage and calibration."
            )
        for name, block in self.manifest.get("comparators", {}).items():
            if self.rows["paired"] and block["unmatched"]:
                yield Folded(
                    f"What could not be matched with {name}", [Bullets(block["unmatched"])]
                )

    def _properties(self) -> Iterator[Block]:
        if self.rows["property"]:
            yield (
                "Does the estimator do what its theory claims? A control is built to be wrong, "
                "and passes when the test can tell."
            )
            yield self.cards.property_matrix()

    def _measures(self) -> Iterator[Block]:
        """A large table is left to its file. Each cell's detail has its main measures."""
        grids = study_tables.grids(
            self.frames, self.manifest["design"], verdicts=False, most=_MOST_ROWS
        )
        for name, (title, text) in _MEASURED.items():
            if name in grids:
                yield Folded(title, [text, grids[name]])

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
            yield Bullets(warnings[:_MOST_WARNINGS])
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
