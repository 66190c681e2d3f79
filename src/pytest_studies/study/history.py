"""The record of every verdict that a study has had, which makes easing need an amendment."""

from __future__ import annotations

import datetime
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_studies.engine import laws
from pytest_studies.engine.recipe import Fingerprint
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by, manifest, publish
from pytest_studies.judging.regions import PASS
from pytest_studies.judging.terms import MATCHING
from pytest_studies.runtime import hashing
from pytest_studies.study import description, format_1
from pytest_studies.study.description import ABSENT, Description, Difference
from pytest_studies.study.model import Study

Entry = dict[str, Any]
_KEYS = {"date", "design", "laws", "amendments", "verdicts", "failures"}
#: The first line after those of format 1 also has its design in their terms, to compare with.
_AS_FORMAT_1 = "design_as_format_1"
_TIGHTER_WHEN_HIGHER = ("confidence_level", "coverage_floor", "coverage_noninferiority", "power")
_NEVER_TIGHTER = ("alpha", "bootstrap_replicates")
_TIGHT_SETTING = {
    "calibrated": True,
    "conservative": False,
    "point_only": False,
    "publication_policy": "gated",
}


def entry(
    study: Study,
    found: Mapping[str, Fingerprint],
    verdicts: Mapping[str, str],
    failures: Sequence[str],
) -> Entry:
    """A line of history. `failures` names the implementations that lost replicates."""
    earlier = read(study)
    follows_format_1 = bool(earlier) and format_1.is_of(earlier[-1]["design"])
    return {
        **({_AS_FORMAT_1: format_1.describe(study)} if follows_format_1 else {}),
        "date": datetime.date.today().isoformat(),
        "design": description.describe(study),
        "laws": dict(found),
        "amendments": [each.reason for each in study.record.amendments],
        "verdicts": dict(verdicts),
        "failures": sorted(failures),
    }


def read(study: Study) -> list[Entry]:
    if not study.history.exists():
        return []
    entries = []
    for number, line in enumerate(study.history.read_bytes().splitlines(), 1):
        try:
            entries += [json.loads(line)] if line.strip() else []
        except ValueError:
            entries.append(None)
        if entries and not (isinstance(entries[-1], dict) and entries[-1].keys() >= _KEYS):
            raise StudyError(
                f"line {number} of {manifest.shown(study.history)} is damaged: restore the file "
                "with git"
            )
    return entries


def stamp(entries: Sequence[Entry]) -> dict[str, Any]:
    """What a manifest records of the history that led to it."""
    return {"entries": len(entries), "sha256": hashing.digest_of(entries)}


def require_intact(study: Study, entries: Sequence[Entry], published: Mapping[str, Any]) -> None:
    """Refuse a history that has lost or changed a line since the evidence was published."""
    recorded = published.get("history")
    if recorded and stamp(entries[: recorded["entries"]]) != recorded:
        path = manifest.shown(study.history)
        raise StudyError(
            f"{path} is {'not as it was' if entries else 'missing, though it existed'} when the "
            f"evidence was published. Restore it: git checkout -- {path}"
        )


def record(study: Study, new: Entry) -> list[Entry]:
    """Add a line, unless it repeats the last one, and return the whole history."""
    entries = read(study)
    last = entries[-1] if entries else None
    if last and _AS_FORMAT_1 not in new and not changes(last, new):
        same = ("amendments", "verdicts", "failures", made_by.KEY)
        if all(last.get(key) == new.get(key) for key in same):
            return entries
    lines = (json.dumps(each, ensure_ascii=False, sort_keys=True) for each in [*entries, new])
    publish.write_text(study.history, "\n".join(lines) + "\n")
    return read(study)


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Difference]:
    """How the design and the laws differ. A new seed or size explains new samples already."""
    designs = before["design"], after.get(_AS_FORMAT_1, after["design"])
    then, now = ({**each, "methods": description.methods_of(each)} for each in designs)
    found = description.differences(then, now)
    if any(change.path == ("seed",) for change in found):
        return found
    resized = {change.path[1] for change in found if change.path[2:] == ("n",)}
    return found + [
        Difference(("laws", name), law, after["laws"][name])
        for name, law in before["laws"].items()
        if name in after["laws"].keys() - resized and not laws.same(law, after["laws"][name])
    ]


def easings(before: Entry, after: Entry) -> list[Difference]:
    """The changes that are neither an addition nor a tightening, where there are verdicts."""
    if not (_gated(before) or _gated(after)):
        return []
    return [each for each in changes(before, after) if not _is_free(each, before["design"])]


def _gated(entry: Entry) -> set[str]:
    return {name for name, own in description.methods_of(entry["design"]).items() if own["gates"]}


def _is_free(change: Difference, earlier: Description) -> bool:
    before, after = change.before, change.after
    match change.path:
        case (setting,) if setting in _TIGHT_SETTING:
            return bool(after == _TIGHT_SETTING[setting])
        case ("margins", _) if ABSENT in (before, after):
            return bool(before == ABSENT)
        case ("margins", name) if name not in _NEVER_TIGHTER:
            if isinstance(before, list):
                return bool(before[0] <= after[0] and after[1] <= before[1])
            return bool(after > before if name in _TIGHTER_WHEN_HIGHER else after < before)
        case ("failure_bound", _):
            return ABSENT in (before, after) or after < before
        case ("references", name, *rest) if rest and earlier["references"][name]["pending"]:
            return True
        case ("references", _, "scenarios"):
            return set(before) <= set(after)
        case ("references", _, "incomparable_se"):
            return set(after) <= set(before)
        case ("references", _, "comparison", *_) | ("references", _, "comparison_overrides", _):
            return bool(after == MATCHING)
        case ("references", _, "tolerance"):
            # Declaring one lifts the default rules, which may have been the stricter.
            return None not in (before, after) and after < before
        case ("rules", _, "clauses", _, "tolerance") if ABSENT in (before, after):
            return bool(before == ABSENT)
        case ("rules", _, "clauses", _, "region" | "tolerance"):
            return all(any(_inside(new, old) for old in before) for new in after)
        case ("rules", _, "group"):
            return bool(after == "family")
        case ("references" | "methods", _, "packages", _) | ("scenarios", _, "truth", _):
            return bool(before == ABSENT)
        case ("methods", _, "gates"):
            return bool(after)
        case ("subject",):
            # Methods get a subject with their first reference or cell.
            return None in (before, after)
        case ("rules", _, "clauses", _):
            return bool(before == ABSENT)
        case ("scenarios" | "methods" | "references" | "cells" | "rules", _):
            return bool(before == ABSENT)
    return False


def _inside(new: list[Any], old: list[Any]) -> bool:
    """Whether one region, as `design` writes it, lies in another."""
    if "outside" in (new[0], old[0]):
        return bool(new[0] == old[0] and new[1] <= old[1] and old[2] <= new[2])
    (low, high), (floor, ceiling) = _ends(new), _ends(old)
    return floor <= low and high <= ceiling


def _ends(region: list[Any]) -> tuple[float, float]:
    kind, limit = region[:2]
    return {
        "within": (limit, region[-1]),
        "at_least": (limit, math.inf),
        "above": (math.nextafter(limit, math.inf), math.inf),
        "at_most": (-math.inf, limit),
        "below": (-math.inf, math.nextafter(limit, -math.inf)),
    }[kind]


def require_lawful(earlier: Sequence[Entry], new: Entry) -> None:
    """Refuse a design that eases the last one without a new amendment."""
    if not earlier:
        return
    last, bounds = earlier[-1], new["design"]["failure_bound"]
    for past in filter(lambda each: each["failures"] and _gated(each), earlier):
        old = past["design"]["failure_bound"]
        for name, bound in bounds.items():
            # A new name must not lift the bound of an implementation that has failed.
            renamed = [old[each] for each in past["failures"] if each not in bounds]
            limit = old.get(name, min(renamed, default=bound))
            if bound > limit:
                raise StudyError(
                    f"failure_bound of {name!r} was raised from {limit} to {bound} after a run "
                    "recorded failures. No amendment allows that: mend the fit, or publish the "
                    "cell red"
                )
    kept = new["amendments"][: len(last["amendments"])]
    if kept != last["amendments"]:
        raise StudyError(
            f"amendments must begin with those on record, {last['amendments']!r}, but has {kept!r}"
        )
    eased = easings(last, new)
    if eased and len(new["amendments"]) == len(kept):
        lines = "".join(f"\n  {each}" for each in eased[:10])
        raise StudyError(
            f"the design changed after the verdict of {last['date']}, and not only by additions "
            f'and tightenings:{lines}\nUndo that, or add Amendment("the reason") to the study\'s '
            "amendments. To try a design out, use --study-out=DIR"
        )


def amended_verdicts(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Each amendment, with what it changed and the verdict that it followed."""
    amended = []
    for before, after in itertools.pairwise(entries):
        red = {name: outcome for name, outcome in before["verdicts"].items() if outcome != PASS}
        followed = {"date": before["date"], "verdicts": len(before["verdicts"]), "red": red}
        amended += [
            {
                "reason": reason,
                "changes": list(map(str, changes(before, after))),
                "followed": followed,
            }
            for reason in after["amendments"][len(before["amendments"]) :]
        ]
    return amended
