"""The plugin's markers and command-line flags."""

from __future__ import annotations

import os
import re
import shlex
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_studies.runtime.options import Options

MARKERS = {
    "study": "runs a simulation study or a benchmark; slow, so only when asked for",
    "crosscheck": "runs an analysis in Python and in R; slow, so only when asked for",
    "differential": "tests the property rules on committed rows; only when asked for",
    "fast": "checks committed evidence, in seconds and without R",
}
_SWITCHES = {
    "smoke": "fit a few replicates, to prove that a study runs; publish nothing",
    "skip-r": "leave out R: paired items skip, and a study that needs R publishes nothing",
    "no-record": "stop at the first failed fit, rather than record it",
    "fresh": "fit everything again, and reuse no stored answer",
    "bind": "search for the differential's witnesses, and write clause-bindings.csv",
}
_VALUES = {
    "out": ("DIR", "write to DIR/<slug>/, green or red, and leave the evidence alone"),
    "replay": ("SCENARIO:REPLICATE", "redo one replicate in this process, and print its rows"),
    "changed": ("REF", "only what a change since this git ref can affect"),
    "cluster": ("ADDRESS", "fit on the Dask cluster that has this scheduler"),
    "phases": ("1,3,5", "run only these phases of a cross-check"),
    "refit-reason": ("TEXT", "why the replicates of --study-refit are fitted again"),
}
_EXCLUSIVE = (
    ("refit", "smoke", "replay", "skip_r", "fresh", "out"),
    ("replay", "smoke", "cluster"),
)


def add(parser: pytest.Parser) -> None:
    group = parser.getgroup("studies", "simulation studies, benchmarks and cross-checks")
    group.addoption(
        "--study", action="append", default=[], metavar="SLUG", help="only these (repeatable, glob)"
    )
    for name, meaning in _SWITCHES.items():
        group.addoption(f"--study-{name}", action="store_true", help=meaning)
    for name, (value, meaning) in _VALUES.items():
        group.addoption(f"--study-{name}", metavar=value, help=meaning)
    group.addoption(
        "--study-refit",
        action="append",
        default=[],
        metavar="SCENARIO:REPLICATES",
        help="fit only these replicates again (such as 3,10-12), and keep the other published rows",
    )
    group.addoption("--study-seed", type=int, metavar="N", help="another seed for a cross-check")
    parser.addini("study_notebooks", "notebooks that must have a stamp (globs)", type="args")
    parser.addini(
        "study_probe_seconds", "the replay probe's budget for one study", type="float", default=20.0
    )


def check(config: pytest.Config) -> None:
    """Refuse flags that contradict each other, or that are empty."""

    def given(name: str) -> bool:
        return bool(config.getoption(f"study_{name}"))

    for name in _VALUES:
        if config.getoption(f"--study-{name}") == "":
            raise pytest.UsageError(f"--study-{name} is empty")
    for first, *others in _EXCLUSIVE:
        for other in filter(given, others) if given(first) else ():
            raise pytest.UsageError(
                f"--study-{first} cannot go with --study-{other.replace('_', '-')}"
            )
    if not re.fullmatch(r"[1-6]( *, *[1-6])*", (phases := config.option.study_phases) or "1"):
        raise pytest.UsageError(
            f"--study-phases must be like 1,3,5, from 1 to 6, but is {phases!r}"
        )
    if abs(config.option.study_seed or 0) >= 2**31 - 10_000:
        raise pytest.UsageError("--study-seed must fit in one of R's integers")
    if given("refit") != given("refit_reason"):
        raise pytest.UsageError("--study-refit and --study-refit-reason go together")


def options(config: pytest.Config) -> Options:
    from pytest_studies.runtime.options import Options

    given, invocation = config.option, config.invocation_params
    return Options(
        out=given.study_out and (invocation.dir / os.path.expanduser(given.study_out)).resolve(),
        smoke=given.study_smoke,
        skip_r=given.study_skip_r,
        recording=not given.study_no_record,
        cluster=given.study_cluster,
        fresh=given.study_fresh,
        refit=tuple(given.study_refit),
        refit_reason=given.study_refit_reason,
        probe_seconds=config.getini("study_probe_seconds"),
        seed=given.study_seed,
        phases="".join(re.findall("[1-6]", given.study_phases or "12345")),
        command=shlex.join(["pytest", *map(str, invocation.args)]),
    )


def positive_names(expression: str) -> set[str]:
    """The names in a marker expression that are under an even number of `not`."""
    names, groups, negated = set(), [False], False
    for token in re.findall(r"[()]|[^\s()]+", expression):
        if token == "not":
            negated = not negated
            continue
        if token == "(":
            groups.append(groups[-1] != negated)
        elif token == ")":
            del groups[max(1, len(groups) - 1) :]
        elif groups[-1] == negated:
            names.add(token)
        negated = False
    return names
