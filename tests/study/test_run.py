"""`run` and its `Result`, in this process."""

import dataclasses
import json
import pickle
import random
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import CHECKED, MEAN_R, REPEATED

from pytest_studies import (
    Cell,
    Estimate,
    Margins,
    PyReference,
    Result,
    RMethod,
    Scenario,
    StudyError,
    StudyRecord,
    grid,
    judge,
    load,
    run,
)

KEY = ["implementation", "scenario", "estimand"]


def draw(rng, n, spread):
    return rng.normal(2, spread, n)


def student(x, n):
    return Estimate(x.mean(), x.std(ddof=1) / np.sqrt(n), df=n - 1)


def normal(x):
    return Estimate(x.mean(), x.std() / np.sqrt(len(x)))


def median(x, spread):
    return Estimate(np.median(x), 1.2533 * spread / np.sqrt(len(x)))


def declared(**fields):
    usual = {
        "slug": "means",
        "scenarios": grid(draw, {"mean": 2}, n=[5, 60], spread={"narrow": 1, "wide": 3}),
        "methods": {"student": student, "normal": normal, "median": median},
        "gate": ["student"],
        "replicates": 60,
        "seed": 1,
        "margins": Margins(bootstrap_replicates=200),
    }
    return StudyRecord(**usual | fields)


@pytest.fixture(scope="module")
def result():
    return run(declared(replicates=1500))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_rival_that_fails_or_does_better_is_shown_and_gates_nothing(result):
    outcomes = result.verdicts.set_index("item")
    assert result.passed
    assert outcomes.loc["truth[normal-n=5,spread=wide-mean]", ["outcome", "gates"]].tolist() == [
        "fail",
        False,
    ]
    assert set(outcomes[outcomes["gates"]]["implementation"]) == {"student"}
    assert "(fail)" in repr(result)
    everyone = run(declared(replicates=1500, gate=None))
    assert not everyone.passed
    assert "truth[normal-n=5,spread=wide-mean]: fail" in "".join(everyone.diagnoses())


def test_coverage_is_what_theory_gives(result):
    summary = result.summary.set_index(["implementation", "n", "spread"])
    for n, spread in ((5, "narrow"), (5, "wide"), (60, "wide")):
        exact = 2 * stats.t.cdf(1.959964 * np.sqrt((n - 1) / n), n - 1) - 1
        for name, expected in (("normal", exact), ("student", 0.95)):
            row = summary.loc[name, n, spread]
            assert abs(row["coverage"] - expected) < 3.5 * row["coverage_mcse"]


def test_factors_are_columns_of_every_table(result):
    for table in (result.replicates, result.summary, result.verdicts, result.differences):
        assert (
            table["scenario"].eq("n=" + table["n"].astype(str) + ",spread=" + table["spread"]).all()
        )


def test_differences_are_paired_on_the_same_samples(result):
    rows = result.replicates.query("scenario == 'n=60,spread=wide'")
    errors = rows.pivot(index="replicate", columns="implementation", values="estimate") - 2
    gap = errors["student"] ** 2 - errors["median"] ** 2
    found = result.differences.set_index([*KEY, "other"])
    row = found.loc["student", "n=60,spread=wide", "mean", "median"]
    assert (row["mse"], row["mse_mcse"]) == pytest.approx((gap.mean(), gap.sem()))
    assert found.loc[
        ("student", "n=60,spread=wide", "mean", "normal"), ["bias", "bias_mcse"]
    ].tolist() == [0, 0]


def test_a_sample_is_drawn_again(result):
    rows = result.replicates.set_index([*KEY, "replicate"])
    sample = result.sample("n=60,spread=wide", 17)
    assert np.median(sample) == rows.loc[("median", "n=60,spread=wide", "mean", 17), "estimate"]
    with pytest.raises(StudyError, match="Did you mean 'n=60,spread=wide'"):
        result.sample("n=60, spread=wide", 17)
    with pytest.raises(StudyError, match="from 0 to 1,499"):
        result.sample("n=60,spread=wide", 1500)


def test_a_result_is_saved_and_loaded(result, tmp_path):
    edited = pickle.loads(pickle.dumps(result))
    edited.summary["coverage"] = 1.0
    edited.save("out")
    again = load("out")
    for name in ("replicates", "summary", "differences"):
        pd.testing.assert_frame_equal(
            getattr(again, name), getattr(result, name), check_dtype=False
        )
    assert (again.passed, again.text()) == (True, result.text())
    again.save("out")
    (tmp_path / "out/summary.csv").write_text("mine")
    with pytest.raises(StudyError, match="changed after the run"):
        load("out")
    with pytest.raises(StudyError, match=r"summary\.csv"):
        result.save("out")
    assert (tmp_path / "out/summary.csv").read_text() == "mine"


def test_judge_gives_a_result_too(result):
    judged = judge(
        result.replicates.query("implementation == 'normal'"),
        margins=Margins(bootstrap_replicates=200),
    )
    assert isinstance(judged, Result)
    judged.save("out")
    assert (judged.passed, load("out").passed) == (False, False)
    with pytest.raises(StudyError, match="only the result of run"):
        judged.sample("n=5,spread=wide", 0)


def test_it_writes_nothing_and_leaves_global_state_alone(tmp_path):
    def noisy(x):
        print("a line")
        return Estimate(x.mean() + np.random.normal(0, 0.01) + random.random() / 100, 1)

    def next_numbers(action):
        np.random.seed(3), random.seed(3)
        action()
        return np.random.random(), random.random(), list(sys.path)

    assert next_numbers(
        lambda: run(declared(methods={"student": noisy})).sample("n=5,spread=wide", 0)
    ) == next_numbers(list)
    assert list(tmp_path.iterdir()) == []


def test_rows_depend_neither_on_the_workers_nor_on_the_other_methods_and_levels(result):
    shift = 0.0
    small = declared(
        scenarios=grid(draw, {"mean": 2}, n=[60], spread={"wide": 3}),
        methods={"student": lambda x, n: student(x + shift, n)},
    )
    expected = result.replicates.query(
        "implementation == 'student' and n == 60 and spread == 'wide'"
    )
    pd.testing.assert_frame_equal(
        run(small, workers=2).replicates, expected[:60].reset_index(drop=True)
    )


def test_a_cache_fits_only_what_is_new_and_never_serves_another_function(tmp_path):
    def fits(shift, **fields):
        def logged(x):
            with open("log", "a") as log:
                log.write(".")
            return normal(x + shift)

        (tmp_path / "log").write_text("")
        found = run(declared(methods={"student": logged}, **fields), cache="cache")
        return len((tmp_path / "log").read_text()), found.replicates["estimate"]

    count, first = fits(0)
    assert count == 240 + REPEATED
    assert fits(0, replicates=100)[0] == 160 + CHECKED
    count, shifted = fits(1)
    assert (count, shifted.tolist()) == (240 + REPEATED, pytest.approx((first + 1).tolist()))


def undefined_when_small(x):
    return normal(x) if len(x) > 5 else 1 / 0


def test_a_rival_may_be_undefined_in_some_scenarios_but_a_gated_method_may_not():
    methods = {"student": student, "rival": undefined_when_small}
    found = run(declared(methods=methods))
    lost = found.summary.set_index(["implementation", "n", "spread"])["failed_replicates"]
    assert (lost["rival", 5, "wide"], lost["rival", 60, "wide"], len(found.failures)) == (
        60,
        0,
        120,
    )
    assert "n=5,spread=wide" in found.html()
    for fields in (
        {"methods": methods, "gate": None},
        {"methods": methods | {"rival": lambda x: 1 / 0}},
    ):
        with pytest.raises(StudyError, match="'rival' failed on each of the first 20 replicates"):
            run(declared(**fields))


def test_a_bug_stops_the_run_even_in_a_method_that_gates_nothing():
    with pytest.raises(
        StudyError, match=r"(?s)the fit of 'rival' to replicate 0 of .*AttributeError"
    ):
        run(declared(methods={"student": student, "rival": lambda x: x.meen()}))


def test_a_factor_keeps_clear_of_a_column_of_its_name():
    def heavy(rng, n, df):
        return rng.standard_t(df, n)

    found = run(declared(scenarios=grid(heavy, 0, n=[9], df=[4]), methods={"student": student}))
    assert found.replicates[["factor_df", "df"]].drop_duplicates().to_numpy().tolist() == [[4, 8]]
    assert list(found.summary["df"]) == [4]


def test_references_and_cells_go_with_the_subject():
    law = Scenario(lambda rng, n: rng.normal(2, 1, n), {"mean": 2}, n=30)
    found = run(
        declared(
            subject="normal",
            gate=["normal"],
            references=[PyReference("twin", normal)],
            cells=[Cell("power", "a", scenario=law)],
        )
    )
    assert set(found.equivalence["subject"]) == {"normal"}
    assert found.verdicts.groupby(found.verdicts["item"].str[:6])["gates"].sum().to_dict() == {
        "paired": 4,
        "proper": 1,
        "truth[": 4,
    }
    alone = run(
        declared(
            scenarios={},
            methods={},
            gate=None,
            cells=[Cell("power", "a", scenario=law, fit=normal)],
        )
    )
    assert (alone.passed, len(alone.summary), list(alone.verdicts["item"])) == (
        True,
        0,
        ["property[power-a]"],
    )
    assert "power: a" in alone.html()


def test_a_method_in_r_is_given_its_factors(tmp_path):
    (tmp_path / "known.R").write_text(
        "fit <- function(data, spread, by) list(estimate = mean(data), std_error = by * spread)"
    )
    found = run(declared(methods={"student": student, "r": RMethod("known.R", args={"by": 0.5})}))
    rows = found.replicates.set_index(["implementation", "scenario", "replicate"]).sort_index()
    assert rows.loc["r", "estimate"].to_dict() == pytest.approx(
        rows.loc["student", "estimate"].to_dict()
    )
    assert rows.loc["r"].groupby("spread")["std_error"].max().to_dict() == {
        "narrow": 0.5,
        "wide": 1.5,
    }


def test_what_cannot_reach_a_worker_is_named():
    lock = threading.Lock()
    with pytest.raises(StudyError, match="cannot be sent to another process"):
        run(declared(methods={"student": lambda x: lock and normal(x)}), workers=2)


SCRIPT = """
    import sys
    import helper
    from pytest_studies import *

    helper.SHIFT = float(sys.argv[1])
    law = Scenario(lambda rng, n: rng.normal(2, 1, n), {"mean": 2})
    study = StudyRecord(slug="s", scenarios={"a": law}, fit=lambda x: helper.fit(x), n=9, replicates=30, seed=1)
    print(run(study, workers=2))
"""
HELPER = """
    from pytest_studies import Estimate
    SHIFT = 0.0
    def fit(x):
        return Estimate(x.mean() + SHIFT, 1)
"""


def test_a_worker_that_would_miss_a_change_to_a_module_is_refused(project):
    project.write("script.py", SCRIPT).write("helper.py", HELPER)
    assert "Verdicts: " in project.command(sys.executable, "script.py", 0).green().output
    assert "a worker gives other rows" in project.command(sys.executable, "script.py", 1).output


def test_functions_of_a_notebook_reach_workers_and_the_result_shows_itself(project):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    source = HELPER.replace("\n    ", "\n") + SCRIPT.replace("\n    ", "\n").split("argv[1])")[1]
    source = "from pytest_studies import *\n" + source.replace("helper.", "").replace("print(", "(")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    nbclient.execute(notebook, cwd=str(project.path))
    assert "<iframe sandbox" in notebook.cells[0].outputs[-1].data["text/html"]


GRID = {
    "fit": None,
    "scenarios": "grid(lambda rng, n, spread: rng.normal(2, spread, n), {'mean': 2}, n=[50, 100], spread={'010': 1})",
    "methods": "{'good': mean, 'short': partial(mean, scale=0.5), 'in_r': RMethod('mean.R')}",
    "gate": "['good', 'in_r']",
}


def test_run_xdist_and_dask_give_the_same_rows_in_r_too(project, cluster):
    ran = (
        project.study(**GRID)
        .write("mean.R", MEAN_R)
        .pytest("-m", "study or fast", "-n", "2")
        .green()
    )
    assert set(ran.named("truth")) == {
        f"mean::truth[{name}-n={n},spread=010-mean]" for name in ("good", "in_r") for n in (50, 100)
    }
    script = f"""
        from pytest_studies import run
        from study_mean import STUDY
        run(STUDY).save("here")
        run(STUDY, cluster={cluster[0]!r}).save("dask")
    """
    project.write("script.py", script).command(sys.executable, "script.py").green()
    for name in ("replicates.csv.gz", "summary.csv", "differences.csv", "performance-tests.csv"):
        assert (
            len(
                {(project / each / name).read_bytes() for each in ("here", "dask", "evidence/mean")}
            )
            == 1
        )
    assert set(load(project / "evidence/mean").summary["spread"]) == {"010"}
    assert project.run("--study-skip-r").green().outcomes("in_r") == {"skipped"}
    assert project.edit("mean.R", "mean(data)", "median(data)").fast().outcomes("references") == {
        "failed"
    }


def test_a_study_that_gates_nothing_is_one_item_and_grows_freely_until_it_gates(project):
    fields = GRID | {
        "methods": "{'short': partial(mean, scale=0.5)}",
        "gate": "[]",
        "replicates": 50,
    }
    assert list(project.study(**fields).run().green().items) == ["mean::run"]
    fields |= {"methods": "{'good': mean, 'short': partial(mean, scale=0.5)}", "replicates": 1200}
    project.study(**fields).pytest("-m", "study or fast").green()
    assert project.edit("study_mean.py", "scale=0.5", "scale=0.6").fast().outcomes("probe") == {
        "failed"
    }
    project.study(**fields | {"gate": None}).run().red("truth[short-")
    project.study(**fields | {"gate": "['good']"}).run().red(
        "methods.short.gates changed from True to False"
    )
    assert json.loads((project / "evidence/mean/manifest.json").read_text())["verdicts"] == {}


def test_a_changed_copy_of_a_record_keeps_its_folder(project):
    record = dataclasses.replace(declared(declared_in=project / "study_a.py"), replicates=10)
    assert record.declared_in == project / "study_a.py"


def raises_its_own(x):
    raise ValueError("mine")


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (np.mean, "must be an Estimate with a value"),
        (lambda x: {"mean": x.mean()}, "must be an Estimate"),
        (lambda x: dict.fromkeys(("mean", "men"), normal(x)), "unknown estimand 'men'"),
        (lambda x: {}, "no estimate of 'mean'"),
        (lambda x: Estimate("2", 1), "value must be a number, but is '2'"),
        (lambda x: Estimate(x, 1), "value has the shape"),
        (lambda x: Estimate(x.mean()), "neither std_error nor ci"),
        (lambda x: Estimate(1, 1, scale="logit"), "'logit'"),
        (lambda x: Estimate(1, 1, truth=1), "truth_varies_by_replicate"),
        (lambda x: Estimate(np.nan, 1), "each of the first 20 replicates"),
        (raises_its_own, "ValueError: mine"),
    ],
)
def test_a_bad_answer_stops_the_run_with_its_cause(fit, message):
    with pytest.raises(StudyError, match=message):
        run(declared(methods={"student": fit}, failure_bound=0.05))


def test_a_law_that_ignores_its_seed_is_refused():
    unseeded = grid(lambda rng, n: np.random.default_rng().normal(2, 1, n), 2, n=[9])
    with pytest.raises(StudyError, match="two different samples"):
        run(declared(scenarios=unseeded, methods={"student": student}))
