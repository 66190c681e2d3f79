"""Rows, seeds, item ids and verdicts stay as they were frozen."""

import json
import shutil

import pandas as pd
import pytest
from support import DATA

GOLDEN = DATA / "golden"
EXPECTED = GOLDEN / "expected"
TABLES = sorted(str(path.relative_to(EXPECTED)) for path in EXPECTED.rglob("*.csv*"))


@pytest.fixture(scope="module")
def ran(shared):
    project = shared()
    shutil.copytree(GOLDEN, project.path, dirs_exist_ok=True)
    return project, project.run("--study-out=out")


def test_the_items_and_their_outcomes(ran):
    found = {name: outcome for name, (outcome, _) in ran[1].items.items()}
    assert found == json.loads((EXPECTED / "items.json").read_text())


@pytest.mark.parametrize("name", TABLES)
def test_the_tables(ran, name):
    (written,) = (ran[0] / "out").glob(name.removesuffix(".gz") + "*")
    expected, found = pd.read_csv(EXPECTED / name), pd.read_csv(written)
    for table in (expected, found):
        for column in table.filter(regex="_json$|^clauses$"):
            table[column] = table[column].str.replace(r"(\.\d{6})\d+", r"\1", regex=True)
    found = found.drop(columns="runtime_seconds", errors="ignore")
    pd.testing.assert_frame_equal(found, expected, rtol=1e-8, atol=1e-12)
