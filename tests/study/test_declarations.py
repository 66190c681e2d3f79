"""A wrong declaration is an error that names the field and the value."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from support import study

from pytest_studies import (
    Amendment,
    Cell,
    PyReference,
    RReference,
    Scenario,
    StudyError,
    StudyRecord,
    from_statsmodels,
)
from pytest_studies.study.model import Study


def fit(x, option=0):
    return {}


LAW = Scenario(print, {"mean": 1.0})
VALID = {"slug": "a", "scenarios": {"s": LAW}, "fit": fit, "n": 10, "replicates": 100, "seed": 1}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"slug": "../up"}, "slug must be .* '../up'"),
        ({"scenarios": {}}, "scenarios must be"),
        ({"scenarios": {"s": print}}, r"scenarios\['s'\] must be a Scenario"),
        ({"scenarios": {"s;t": LAW}}, "a key of scenarios"),
        (
            {"scenarios": {"s": Scenario(print, {"m": float("nan")})}},
            r"truth\['m'\] must be a finite number, but is nan",
        ),
        ({"scenarios": {"s": Scenario(3, {"m": 1})}}, "draw must be a function"),
        ({"fit": None}, "fit must be a function"),
        ({"n": None}, "n is missing"),
        ({"n": 10.5}, "n must be a whole number, but is 10.5"),
        ({"replicates": 1}, "replicates must be from 2"),
        ({"replicates": 10**9}, "replicates must be from 2 to 10,000,000"),
        ({"seed": "1"}, "seed must be a whole number"),
        ({"margins": {}}, "margins must be a Margins"),
        ({"calibrated": True, "conservative": True}, "cannot be true together"),
        ({"failure_bound": 0.1}, "from 0 to 0.05, but is 0.1"),
        ({"failure_bound": {"subjet": 0.01}}, "Did you mean 'subject'"),
        ({"recorded_errors": [Exception]}, "a particular kind"),
        ({"timeout": 0}, "timeout must be a positive"),
        ({"publication_policy": "lax"}, "'lax'"),
        ({"red_cells": {"truth[subject-s-mean]": ("me", "why")}}, "needs publication_policy"),
        (
            {"red_cells": {"truth[subject-s-mean]": "no owner"}, "publication_policy": "reporting"},
            "a pair",
        ),
        (
            {"red_cells": {"truth[s-mean]": ("me", "why")}, "publication_policy": "reporting"},
            "which is no item",
        ),
        ({"amendments": [Amendment(" ")]}, "reason must be some text"),
        ({"references": [PyReference("subject", fit)]}, "'subject' is repeated"),
        ({"references": [PyReference("r", fit, scenarios=["t"])]}, "names 't'"),
        ({"references": [PyReference("r", fit, comparison="close")]}, "'close'"),
        (
            {
                "references": [
                    PyReference("r", fit, comparison_overrides={"s:men": "related target"})
                ]
            },
            "'s:mean'",
        ),
        (
            {"references": [PyReference("r", fit)], "truth_varies_by_replicate": True},
            "cannot have references",
        ),
        ({"references": [RReference("r", "absent.R")]}, "'absent.R', which is no file"),
        ({"references": [RReference("r", "a.R", packages={"tmle": 2})]}, "a version"),
        ({"modules": ["absent.csv"]}, "modules names 'absent.csv'"),
        ({"cells": [Cell("power", "a", estimand="men")]}, "Did you mean 'mean'"),
        ({"cells": [Cell("power", "a", role="negative")]}, "'negative'"),
        ({"cells": [Cell("power", "a", verdict_replicates=101)]}, "verdict_replicates"),
        (
            {"cells": [Cell("power", "a"), Cell("power", "b", role="control", base="a")]},
            "derived cell",
        ),
        ({"cells": [Cell("type_i_error", "a")]}, "family 'power'"),
        (
            {"scenarios": {"a-b": Scenario(print, {"c": 1}), "a": Scenario(print, {"b-c": 1})}},
            "both be called",
        ),
        (
            {"replicates": 10**7, "scenarios": {"s": Scenario(print, dict.fromkeys("abcdef", 1))}},
            "60,000,000 rows",
        ),
    ],
)
def test_each_fault_is_named(tmp_path, fields, message):
    with pytest.raises(StudyError, match=message):
        Study(StudyRecord(**VALID | fields), tmp_path / "study_a.py").check()


def test_a_fault_is_a_collection_error_with_its_file_and_line(project):
    project.study(slug="first", seed="1.5").study("import absent", slug="second").study(
        "sys.exit(0)", slug="third"
    )
    project.write("study_fourth.py", study()).write("sub/study_fifth.py", study())
    project.pytest().red(
        "study_first.py:17: study 'first': seed must be a whole number, but is 1.5",
        "No module named 'absent'",
        "SystemExit",
        "the slug 'mean' is repeated",
    )


def test_cells_with_one_law_size_and_fit_share_it(tmp_path):
    cells = [
        Cell("power", "a", fit=partial(fit, option=1), replicates=50),
        Cell("bootstrap_coverage", "b", fit=partial(fit, option=1)),
        Cell("power", "c", fit=partial(fit, option=2)),
        Cell("power", "d", fit=partial(fit, option=1), n=20),
    ]
    tasks = Study(StudyRecord(**VALID, cells=cells), tmp_path / "study_a.py").tasks.values()
    assert [[name for _, name in task.cells] for task in tasks] == [[], ["b", "a"], ["c"], ["d"]]


def test_a_statsmodels_result_keeps_its_own_inference():
    x = np.random.default_rng(0).normal(size=(12, 2))
    result = sm.OLS(x[:, 0], sm.add_constant(x[:, 1])).fit()
    slope = from_statsmodels(result, {"slope": "x1"})["slope"]
    assert (slope.value, slope.std_error, slope.df) == (result.params[1], result.bse[1], 10)
    assert slope.ci == tuple(result.conf_int()[1])
    assert list(from_statsmodels(result)) == ["const", "x1"]
    with pytest.raises(StudyError, match="no coefficient 'x2'"):
        from_statsmodels(result, {"slope": "x2"})
