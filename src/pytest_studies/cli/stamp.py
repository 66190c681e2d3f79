"""Execute notebooks, and stamp their code and outputs for the fast tier."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("notebooks", type=Path, nargs="+", metavar="NOTEBOOK")
    parser.add_argument("--timeout", type=int, default=3600, help="seconds for each cell")


def run(given: argparse.Namespace) -> int:
    from pytest_studies.evidence import notebooks

    for path in given.notebooks:
        notebooks.stamp(path, given.timeout)
        print(f"Executed and stamped {path}")
    return 0
