"""The `pytest-studies` command. It exits with 0 for green, 1 for red and 2 for bad input."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from pytest_studies.cli import init, judge, listing, plan, report, stamp, upgrade, validate
from pytest_studies.errors import StudyError

BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _Parser(prog="pytest-studies", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (init, listing, plan, judge, report, validate, upgrade, stamp):
        name = module.__name__.rpartition(".")[2].removesuffix("ing")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    given = parser.parse_args(arguments)
    try:
        return int(given.run(given))
    except StudyError as error:
        print(f"pytest-studies: error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"pytest-studies: error: {error.filename or ''}: {error.strerror}", file=sys.stderr)
    return BAD_INPUT
