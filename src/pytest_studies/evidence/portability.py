"""Refusing to publish a law that draws other samples on another processor."""

from __future__ import annotations

import contextlib
import platform
import re
import sys
from collections.abc import Mapping
from types import FrameType

import threadpoolctl

from pytest_studies.engine import fitting, laws
from pytest_studies.engine.design import Design
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.process import FitProcess, Interrupted

#: For each kind of processor: two of OpenBLAS's kernels that any such processor can run.
_KERNELS = {"x86_64": ("Nehalem", "Prescott"), "aarch64": ("armv8", "cortexa53")}
_DECOMPOSITIONS = re.compile(r"svd|(?<![a-z])(eig|orth)|null_space|multivariate")
_MOST_TRACED = 20


def _decomposes(design: Design, beacon: Beacon) -> bool:
    """Whether a draw calls a decomposition. It only tells if a second process is worthwhile."""
    called = set[str]()

    def note(frame: FrameType, *_: object) -> None:
        if ".linalg" in str(frame.f_globals.get("__name__")):
            called.add(frame.f_code.co_name)

    previous = sys.getprofile()
    with Messages().collecting():
        for task in design.tasks[:: 1 + len(design.tasks) // _MOST_TRACED]:
            sys.setprofile(note)
            try:
                task.data(0)
            finally:
                sys.setprofile(previous)
    return any(map(_DECOMPOSITIONS.search, called))


def _other_kernel() -> Mapping[str, str] | None:
    own = {str(each.get("architecture")).lower() for each in threadpoolctl.threadpool_info()}
    kernels = (each for each in _KERNELS.get(platform.machine(), ()) if each.lower() not in own)
    return next(({"OPENBLAS_CORETYPE": each} for each in kernels), None)


def require_portable(today: Today, published: Recipe | None) -> None:
    """Draw each law again as an older processor would. Those that are `published` have passed."""
    design, now = today.design, today.recipe
    if published and all(published.laws.get(key) == law for key, law in now.laws.items()):
        return
    # A decomposition that is made once, as a module loads, shows in no draw.
    texts = ((design.folder / name).read_text(errors="replace") for name in now.modules)
    is_suspect = any(map(_DECOMPOSITIONS.search, texts)) or today.remote.call(_decomposes)
    if not (is_suspect and (kernel := _other_kernel())):
        return
    elsewhere = {}
    with contextlib.suppress(StudyError, Interrupted), FitProcess(variables=kernel) as process:
        elsewhere = Remote(design.of_laws(), process).call(fitting.survey)
    for task in design.tasks:
        if task.key in elsewhere and not laws.same(elsewhere[task.key], now.samples[task.key]):
            raise StudyError(
                f"the law of {task.name!r} depends on the CPU: it draws other samples with the "
                f"linear algebra of another processor, so its evidence would not hold there. "
                f"{laws.REMEDY}"
            )
