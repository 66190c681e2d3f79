"""Any sequence of edits, additions, interruptions and runs publishes the rows of a fresh run."""

import itertools
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from pytest_studies import load, run
from pytest_studies.engine import spot_checks
from pytest_studies.engine.runner import Runner
from pytest_studies.engine.store import cache_folder
from pytest_studies.report import study_page
from pytest_studies.runtime import usercode
from pytest_studies.runtime.board import Board
from pytest_studies.runtime.options import Options
from pytest_studies.study import model
from pytest_studies.study.registered import RegisteredWork

STUDY = """
import functools
from pathlib import Path
import sequence_helper
from pytest_studies import *

def draw(rng, n):
    x = rng.normal(0, 1, n)
    return x + {law} * (x[1] > 1)

@functools.cache
def offset():
    return float(Path("offset.txt").read_text())

def plain(x):
    return Handoff(Estimate(x.mean() + {plain} * (x[0] > 1), 1), x[:2] + {plain} * (x[0] > 1))

def reads(x):
    return Estimate(x.mean() + offset() * (x[2] > 1), ci=(-9, 9))

def also_reads(x):
    return Estimate(x.max() + offset() * (x[0] < -1), 1, df=3) if x[1] > -1 else 1 / 0

def helped(x):
    return Estimate(sequence_helper.centre(x), 2)

STUDY = StudyRecord(
    slug="s",
    scenarios=grid(draw, {truth}, n={levels}),
    methods={{"plain": plain}} | {{name: globals()[name] for name in {methods}}},
    references=[PyReference("fed", lambda x: Estimate(x.sum(), 1), from_subject=True)] * {fed},
    gate=[],
    replicates={replicates},
    seed={seed},
    margins=Margins(alpha={alpha}, bootstrap_replicates=100),
)
"""
HELPER = "def centre(x):\n    return x.mean() + {helper} * (x[2] < -1)"
#: An edit takes a setting to its next value.
SETTINGS = {
    **dict.fromkeys(("law", "plain", "helper", "offset", "truth", "seed"), (0, 1)),
    "fed": (1, 0),
    "levels": ([4], [3, 4], [5, 3]),
    "methods": (["reads", "also_reads"], ["helped", "also_reads", "reads"], ["helped"]),
    "replicates": (60, 100, 40),
    "alpha": (0.05, 0.1),
}
EDITS = st.lists(st.sampled_from(sorted(SETTINGS)), min_size=1, max_size=2, unique=True)


class Sequences(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name).resolve() / "project"
        self.folder.mkdir()
        (self.folder / "pytest.ini").touch()

    def study(self):
        (self.folder / "study_sequence.py").write_text(STUDY.format(**self.state))
        (self.folder / "sequence_helper.py").write_text(HELPER.format(**self.state))
        (self.folder / "offset.txt").write_text(str(self.state["offset"]))
        self.unload()
        return model.load(self.folder / "study_sequence.py")[0]

    def unload(self):
        usercode.forget(lambda file: file.startswith(str(self.folder)))

    def attempt(self, turns=None, **options):
        study, board = self.study(), Board(self.folder.with_name(uuid.uuid4().hex))
        work, taken = RegisteredWork(study, Options(**options), board.once), itertools.count()
        home = cache_folder(self.folder, "s")
        Runner(work, board, home, board.folder.name, 0, None, lambda: next(taken) != turns).join()

    def edit(self, names):
        for name in names:
            values = SETTINGS[name]
            self.state[name] = values[(values.index(self.state[name]) + 1) % len(values)]

    @initialize()
    def begin(self):
        self.state = {name: values[0] for name, values in SETTINGS.items()}
        self.attempt()

    @rule(names=EDITS, turns=st.integers(1, 4), fresh=st.booleans())
    def edit_and_interrupt(self, names, turns, fresh):
        self.edit(names)
        self.attempt(turns, fresh=fresh)

    @rule(names=EDITS)
    def edit_and_draft(self, names):
        self.edit(names)
        self.attempt(out=self.folder.with_name("draft"))

    @rule(names=EDITS)
    def edit_and_publish(self, names):
        self.edit(names)
        self.publish()

    @rule(names=EDITS)
    def clone_edit_and_publish(self, names):
        shutil.rmtree(self.folder / ".studies-cache")
        self.edit_and_publish(names)

    def publish(self):
        self.attempt()
        published, fresh = load(self.folder / "evidence/s"), run(self.study().record)
        for table in ("replicates", "failures"):
            found, expected = getattr(published, table), getattr(fresh, table)
            assert (found is None) == (expected is None)
            if found is not None:
                pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)

    def teardown(self):
        try:
            if hasattr(self, "state"):
                self.publish()
        finally:
            self.unload()
            self.scratch.cleanup()


def test_any_sequence_publishes_the_rows_of_a_fresh_run(monkeypatch):
    # The checking refits would hide a recipe that misses something.
    monkeypatch.setattr(spot_checks, "moved", lambda *_: None)
    monkeypatch.setattr(study_page, "render", lambda *_: "")
    monkeypatch.setattr("sys.path", list(sys.path))
    quick = settings(
        max_examples=5,
        stateful_step_count=12,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Sequences, settings=quick)
