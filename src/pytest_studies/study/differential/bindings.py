"""The committed witnesses of each clause, and the verified reasons for clauses that have none."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed, wrong
from pytest_studies.evidence import cells, csvfile, manifest, publish
from pytest_studies.judging import intervals, rows
from pytest_studies.judging.cell_statistics import Rate
from pytest_studies.judging.regions import PASS
from pytest_studies.readers.table import ReadOptions, read_table
from pytest_studies.study.differential import perturbations, search
from pytest_studies.study.differential.cases import Specimen
from pytest_studies.study.differential.perturbations import Step

FILES = {"perturbation": "clause-bindings.csv", "reason": "clause-binding-reasons.csv"}
FIXED, SAME, IMPLIED = "fixed at size", "same module as:", "implied by:"
Entries = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Bindings:
    """A specimen's two files. `other` gives the bindings of another study, by its slug."""

    name: str
    specimen: Specimen
    folder: Path
    renew: str
    other: Callable[[str], Bindings]

    def read(self, column: str) -> Entries:
        path, columns = self.folder / FILES[column], ["property", "clause", column]
        if not path.exists() or len(path.read_bytes().strip().splitlines()) < 2:
            return {}
        options = ReadOptions(names=[*columns, "study"], respell=str.lower, drop_rows=())
        frame = csvfile.map_text(read_table(path, options).frame, cells.from_text).fillna("")
        try:
            rows.require_columns(frame, columns)
        except StudyError as error:
            raise StudyError(f"{path.name}: {error}") from None
        return {(family, clause): value for family, clause, value in frame[columns].to_numpy()}

    def _write(self, column: str, entries: Entries) -> None:
        lines = [(self.name, *key, value) for key, value in sorted(entries.items())]
        frame = pd.DataFrame(lines, columns=["study", "property", "clause", column])
        if lines:
            publish.write_text(self.folder / FILES[column], csvfile.text_of(frame))
        else:
            (self.folder / FILES[column]).unlink(missing_ok=True)

    @property
    def _clauses(self) -> set[tuple[str, str]]:
        return {(check.rows[0][0], check.clause.name) for check in self.specimen.plan.checks}

    @contextlib.contextmanager
    def _renewable(self) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            raise StudyError(f"{error}\nTo renew the witnesses: {self.renew}") from None

    def require_no_strays(self) -> None:
        """Neither file names a clause that the study lacks, and no clause is in both."""
        witnesses, reasons = map(self.read, FILES)
        with self._renewable():
            if strays := (witnesses.keys() | reasons.keys()) - self._clauses:
                raise StudyError(
                    f"{manifest.shown(self.folder)} binds {listed(strays)}, which no rule has"
                )
            if both := witnesses.keys() & reasons.keys():
                raise StudyError(f"{listed(both)} has a witness, so its reason no longer holds")

    def require_bound(self, family: str, clause: str) -> None:
        """Replay the clause's witness, or verify its reason."""
        witnesses, reasons = map(self.read, FILES)
        if (family, clause) in reasons and (family, clause) not in witnesses:
            with self._renewable():
                return self._verify(family, clause, reasons[family, clause])
        return self._replay(family, clause)

    def _replay(self, family: str, clause: str) -> None:
        specimen, encoded = self.specimen, self.read("perturbation").get((family, clause))
        with self._renewable():
            if encoded is None:
                raise StudyError(f"the clause {clause!r} of {family} has no witness in {self.name}")
            case = specimen.case(family, perturbations.decode(encoded))
        specimen.require_agreement(family, case)
        with self._renewable():
            if not search.binds(case, clause, specimen.plan):
                raise StudyError(
                    f"the witness of {clause!r} in {family} is stale: under "
                    f"{perturbations.text(case.perturbation)}, that clause alone decides no verdict"
                )

    def _verify(self, family: str, clause: str, reason: str) -> None:
        if reason == FIXED:
            holds = self._is_fixed(family, clause)
        elif reason.startswith(SAME):
            other = self.other(reason.removeprefix(SAME).strip())
            ours, theirs = self.specimen, other.specimen
            holds = other.name != self.name and ours.margins == theirs.margins
            holds = holds and ours.plan.rules[family] == theirs.plan.rules.get(family)
            if holds:
                other._replay(family, clause)
        elif reason.startswith(IMPLIED):
            other_clause = reason.removeprefix(IMPLIED).strip()
            holds = other_clause in self._implying(family, clause)
            if holds:
                # Two clauses that excused each other would both be unbound.
                self._replay(family, other_clause)
        else:
            raise wrong(
                f"the reason of {clause!r}",
                reason,
                f"'{FIXED}', '{SAME} STUDY' or '{IMPLIED} CLAUSE'",
            )
        if not holds:
            raise StudyError(f"the reason {reason!r} no longer holds for {clause!r} of {family}")

    def _is_fixed(self, family: str, clause: str) -> bool:
        """Whether a clause on a rate gives one verdict at every count."""
        level = self.specimen.margins.confidence_level
        for check in self.specimen.checks(family, clause):
            row, bands = self.specimen.plan.rows[check.reads[0]], check.clause.bands
            if not isinstance(check.clause.statistic, Rate):
                return False
            size = row.verdict_replicates or row.replicates
            measures = (intervals.exact_rate(count, size, level) for count in range(size + 1))
            if len({bands.outcome(measure) == PASS for measure in measures}) > 1:
                return False
        return True

    def _implying(self, family: str, clause: str) -> set[str]:
        """The clauses that do not pass wherever this one does not."""
        specimen, source = self.specimen, self.specimen.source(family)
        steps = perturbations.grid(specimen.plan, specimen.arms, source)
        for target in perturbations.targets(specimen.plan, source):
            steps += [Step("scale_bias", times, source, target) for times in np.linspace(-3, 3, 25)]
        for check in specimen.checks(family, clause):
            steps += search.crossings(specimen, check, (), passing=False)
        found = [
            {rival.finding.name for rival in search.rivals(case, each, specimen.plan)}
            for case in (specimen.case(family, (step,)) for step in steps)
            for each in search.failures(case, clause)
        ]
        return set.intersection(*found) if found else set()

    def find(self, family: str, clause: str) -> tuple[str, str]:
        """The column and the value of the clause's entry: the one it has, if that still holds."""
        specimen, key = self.specimen, (family, clause)
        with contextlib.suppress(StudyError):
            self._replay(family, clause)
            return "perturbation", self.read("perturbation")[key]
        if self._is_fixed(family, clause):
            return "reason", FIXED
        if (found := search.witness(specimen, family, clause)) is not None:
            return "perturbation", perturbations.encode(found)
        with contextlib.suppress(StudyError):
            self._verify(family, clause, self.read("reason").get(key, ""))
            return "reason", self.read("reason")[key]
        for other in sorted(self._implying(family, clause)):
            if search.witness(specimen, family, other) is not None:
                return "reason", f"{IMPLIED} {other}"
        raise StudyError(
            f"no perturbation lets {clause!r} of {family} decide a verdict alone. If another study "
            f"binds the same rule, give the reason '{SAME} SLUG' in {FILES['reason']}"
        )

    def mend(self) -> None:
        """Give every clause an entry that holds, and drop those of no clause."""
        for family, clause in sorted(self._clauses):
            self.store((family, clause, *self.find(family, clause)))

    def store(self, entry: tuple[str, str, str, str] | None = None) -> None:
        """Put an entry (family, clause, column, value) in its file, and drop those of no clause."""
        for column in FILES:
            entries = {k: v for k, v in self.read(column).items() if k in self._clauses}
            if entry:
                entries.pop(entry[:2], None)
                entries |= {entry[:2]: entry[3]} if column == entry[2] else {}
            self._write(column, entries)
