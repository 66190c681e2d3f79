"""Working out a registered study's simulated truths, and checking those that it published."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from pytest_studies.answers.truths import Found
from pytest_studies.engine.remote import Remote
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.published import Published

#: A scenario or a cell, and an estimand.
Key = tuple[str, str]


def _firsts(design: StudyDesign, beacon: Beacon) -> dict[Key, float]:
    """This runs in the fit process, where the files that it reads are seen."""
    with Messages().collecting():
        own = {each: float(each.chunk(0).mean()) for each in set(design.study.simulations.values())}
    return {key: own[each] for key, each in design.study.simulations.items()}


def _whole(design: StudyDesign, beacon: Beacon, keys: list[Key]) -> dict[Key, Found]:
    with Messages().collecting():
        return {key: design.study.simulations[key].found for key in keys}


def _is_same(now: float, then: float, error: float) -> bool:
    return math.isclose(now, then, rel_tol=1e-12, abs_tol=1e-6 * error)


def found(
    remote: Remote, baseline: Published | None, once: Callable[..., Any]
) -> Mapping[Key, Found]:
    """A published one stands if no source has changed, and its first chunk comes out the same."""
    firsts, kept = remote.call(_firsts), {}
    if baseline and not made_by.edited(baseline.manifest, remote.design.folder):
        stored = baseline.study.simulated.items()
        kept = {key: each for key, each in stored if _is_same(firsts[key], each.first, each.error)}
    lacking = [key for key in firsts if key not in kept]
    return {**once("simulated", lambda: kept | remote.call(_whole, lacking))}


def require_same(remote: Remote, published: Published) -> None:
    for key, now in found(remote, published, lambda _, compute: compute()).items():
        then = published.study.simulated[key]
        if not _is_same(now.value, then.value, then.error):
            raise StudyError(
                f"the simulated truth of {key[1]!r} in {key[0]!r} was {then.value!r}, and is now "
                f"{now.value!r}"
            )
