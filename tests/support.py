"""Driving the product from outside, as a user does."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import forking
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "tests" / "data"
#: The fits with which a run checks that a method repeats itself, and that stored answers hold.
REPEATED, CHECKED = 6, 44
MEAN_R = """
fit <- function(data, ...) {
  data.frame(estimand = "mean", estimate = mean(data), std_error = sd(data) / sqrt(length(data)))
}
"""
_DECLARING = (
    "Amendment, Cell, Discoveries, Draw, Estimate, Handoff, Interval, Margins, PValue, Posterior, PyReference, "
    "RMethod, RReference, Scenario, Score, StudyError, StudyRecord, batched, from_statsmodels, grid, simulated"
)
_STUDY = """\
import os, signal, sys, time
from functools import partial
from pathlib import Path
import numpy as np
{imports}

from pytest_studies import cells, rules

def draw(rng, n):
    return rng.normal(2.0, 1.0, n)

def mean(x, shift=0.0, scale=1.0):
    return {{"mean": Estimate(x.mean() + shift, std_error=scale * x.std(ddof=1) / np.sqrt(len(x)))}}

fit = mean
{code}
STUDY = StudyRecord({fields})
"""


def study(code="", **fields):
    """A study file. `code` may replace `draw` and `fit`, and each field is Python source."""
    defaults = {
        "slug": "'mean'",
        "scenarios": "{'normal': Scenario(draw, truth={'mean': 2.0})}",
        "fit": "fit",
        "n": 100,
        "replicates": 1200,
        "seed": 1,
        "margins": "Margins(bootstrap_replicates=500)",
    }
    listed = ", ".join(f"{key}={value}" for key, value in (defaults | fields).items())
    # A fit process starts sooner without pandas, and there are hundreds of them.
    imports = ["import pandas as pd"] * ("pd." in code + listed)
    imports.append(f"from pytest_studies import {_DECLARING}")
    return _STUDY.format(imports="; ".join(imports), code=textwrap.dedent(code), fields=listed)


@dataclass
class Run:
    status: int
    output: str
    #: The outcome and the message of each item, by `declaration::name`.
    items: dict

    def named(self, part):
        found = {name: item for name, item in self.items.items() if part in name}
        assert found, f"no item has {part!r} in its name:\n{self.output}"
        return found

    def outcomes(self, part=""):
        return {outcome for outcome, _ in self.named(part).values()}

    def message(self, part=""):
        return "\n".join(message for _, message in self.named(part).values())

    def green(self):
        assert self.status == 0, self.output
        return self

    def red(self, *phrases):
        assert self.status != 0, self.output
        for phrase in phrases:
            assert phrase in self.output, self.output
        assert "INTERNALERROR" not in self.output
        assert "src/pytest_studies" not in self.output, "a traceback of ours:\n" + self.output
        return self


def _items(report):
    items = {}
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        name = f"{case.get('classname').rpartition('.')[2]}::{case.get('name')}"
        if case.get("classname").endswith("yaml"):
            name = f"{case.get('classname').split('.')[-2]}::{case.get('name')}"
        outcome, message = items.get(name, ("passed", ""))
        for child in case:
            if child.tag in ("failure", "error", "skipped"):
                xfailed = child.get("type") == "pytest.xfail"
                outcome = (
                    "xfailed" if xfailed else "skipped" if child.tag == "skipped" else "failed"
                )
                message += f"{child.get('message') if child.tag == 'skipped' else child.text}\n"
        items[name] = outcome, message
    return items


def _variables():
    own = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    return own | {"COLUMNS": "200", "PYTHONDONTWRITEBYTECODE": "1"}


class Project:
    def __init__(self, path):
        self.path = path
        self.write("pyproject.toml", "[tool.pytest]\n")

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return self

    def study(self, code="", slug="mean", **fields):
        text = study(code, **{"slug": repr(slug)} | fields)
        return self.write(f"study_{slug.replace('-', '_')}.py", text)

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, 1))
        return self

    def copy_from(self, other):
        shutil.copytree(other.path, self.path, dirs_exist_ok=True)
        return self

    def start(self, *command, env=None, **options):
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.path,
            env=_variables() | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def start_pytest(self, *arguments, **options):
        return self.start(
            sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *arguments, **options
        )

    def pytest(self, *arguments, stdin="", **options):
        """Given any option, it runs in a new interpreter, which reads its variables anew."""
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "report.xml")
            if not (stdin or options):
                given = ["-p", "no:hypothesispytest", f"--junitxml={report}", *map(str, arguments)]
                return Run(*forking.pytest(given, self.path, _variables()), _items(report))
            process = self.start_pytest(f"--junitxml={report}", *arguments, **options)
            output, _ = process.communicate(stdin, timeout=300)
            return Run(process.returncode, output, _items(report))

    def run(self, *arguments, **options):
        return self.pytest("-m", "study", *arguments, **options)

    def fast(self, *arguments, **options):
        return self.pytest("-m", "fast", *arguments, **options)

    def command(self, *command, **options):
        process = self.start(*command, **options)
        output, _ = process.communicate(timeout=300)
        return Run(process.returncode, output, {})

    def cli(self, *arguments, **options):
        return self.command(Path(sys.executable).with_name("pytest-studies"), *arguments, **options)

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return self.command("git", *identity, *arguments).green().output

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "A commit")
        return self

    def table(self, name, slug="mean", under="evidence"):
        return pd.read_csv(self / under / slug / name, float_precision="round_trip")

    def manifest(self, slug="mean", under="evidence"):
        return json.loads((self / under / slug / "manifest.json").read_text())

    def snapshot(self, folder="evidence"):
        files = (path for path in (self / folder).rglob("*") if path.is_file())
        return {str(path.relative_to(self.path)): path.read_bytes() for path in files}

    def without(self, *packages):
        """Variables under which these packages cannot be imported, as if not installed."""
        for name in packages:
            self.write(f".hidden/{name}.py", f"raise ModuleNotFoundError(name={name!r})")
        return {"PYTHONPATH": str(self / ".hidden")}


def reseal(folder):
    """Give edited evidence matching hashes, as someone covering their tracks would."""
    from pytest_studies.evidence import manifest
    from pytest_studies.runtime import hashing

    recorded = json.loads((folder / manifest.NAME).read_text())
    for index in folder.glob("*/artefact*.csv"):
        table = pd.read_csv(index)
        table["hash"] = [hashing.digest(folder / name) for name in table["path"]]
        table.to_csv(index, index=False)
    recorded["sha256"] = {name: hashing.digest(folder / name) for name in recorded["sha256"]}
    del recorded["seal"]
    manifest.write(folder, manifest.sealed(recorded["kind"], recorded))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
