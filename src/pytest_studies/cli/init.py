"""Write a starter that passes. Nothing is overwritten."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from pytest_studies.errors import StudyError

STARTERS = Path(__file__).with_name("starters")
_MARKERS = {"study": "study", "benchmark": "study", "crosscheck": "crosscheck"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--kind", choices=list(_MARKERS), default="study")


def run(given: argparse.Namespace) -> int:
    starter = STARTERS / given.kind
    sources = sorted(path for path in starter.glob("*.*") if path.is_file())
    for source in sources:
        if os.path.lexists(given.folder / source.name):
            raise StudyError(f"{given.folder / source.name} exists already, so nothing was written")
    given.folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        (given.folder / source.name).write_bytes(source.read_bytes())
        print(f"Wrote {given.folder / source.name}")
    folder = shlex.quote(str(given.folder))
    print(f"Run it, and publish its evidence:  pytest {folder} -m {_MARKERS[given.kind]}")
    print(f"Check the evidence, in seconds:    pytest {folder} -m fast")
    return 0
