"""`judge` on tables as other tools write them."""

import numpy as np
import pandas as pd
import pytest

from pytest_studies import StudyError, judge, load

RNG = np.random.default_rng(20)
E, TRUTHS, IDS = RNG.normal(size=2000), RNG.normal(size=2000), np.arange(1, 2001)


def coverage(result):
    return dict(result.summary[["implementation", "coverage"]].to_numpy())


def share(reach):
    return pytest.approx((abs(E) <= reach).mean())


def test_declaredesigns_estimand_is_each_samples_truth(tmp_path):
    columns = {"design": "d", "sim_ID": IDS, "inquiry": "ATE", "estimand": TRUTHS, "term": "Z"}
    columns |= {"estimator": "DIM", "estimate": TRUTHS + E, "std.error": 1.0, "p.value": 0.5}
    table = pd.DataFrame(columns | {"conf.low": TRUTHS + E - 2, "conf.high": TRUTHS + E + 2})
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    result = judge(tmp_path / "t.csv")
    assert result.passed
    assert (coverage(result), result.summary["estimand"][0]) == ({"DIM": share(2)}, "ATE")
    assert "estimand as truth" in result.text()


def test_another_truth_that_varies_must_be_declared():
    table = pd.DataFrame({"b": TRUTHS + E, "se": 1.0, "true": TRUTHS})
    with pytest.raises(StudyError, match="truth varies"):
        judge(table)
    assert judge(table, truth_varies=True).passed


@pytest.mark.parametrize("ends", ["conf.low conf.high", "LL UL", "ci.lb ci.ub", "lower upper"])
def test_an_interval_under_another_name_is_judged(ends):
    table = pd.DataFrame({"b": E, **dict(zip(ends.split(), (E - 1, E + 1), strict=True))})
    result = judge(table, truth=0, columns={"estimate": "b"})
    assert (result.passed, coverage(result)) == (False, {"subject": share(1)})


@pytest.mark.parametrize("form", ["{method}_{column}", "{column}.{method}"])
def test_a_pair_of_columns_for_each_method(form):
    own = {("ols", "est"): E, ("ols", "se"): 1, ("rob_2", "est"): E, ("rob_2", "se"): 0.5}
    table = pd.DataFrame({form.format(method=m, column=c): v for (m, c), v in own.items()})
    result = judge(table.assign(rep=IDS), truth=0)
    assert coverage(result) == {"ols": share(1.959964), "rob_2": share(0.979982)}


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"se_robust": 0.1}, "'se_robust' may hold standard errors"),
        ({"se": 1, "lower95": 0, "upper95": 1}, "'lower95', 'upper95' may hold"),
        ({"est": E}, "could be 'estimate'"),
        ({"se": 1, "stderr": 2}, "could be 'std_error'"),
        ({"method": "a", "model": "b"}, "could be 'implementation'"),
        ({"ols_est": E}, "could be the estimate"),
        ({"lower": E - 2}, "ci_upper"),
    ],
)
def test_what_is_ambiguous_is_refused(more, words):
    with pytest.raises(StudyError, match=words):
        judge(pd.DataFrame({"b": E, **more}), truth=0)


def test_a_column_can_be_ignored_and_a_spare_one_is_named():
    table = pd.DataFrame({"b": E, "se": 1, "se_robust": 0.1})
    assert judge(table, truth=0, ignore="se_robust").passed
    assert "did not read 'se_robust'" in judge(table.assign(ll=E - 2, ul=E + 2), truth=0).text()


def test_by_columns_stay_factors(tmp_path):
    table = pd.DataFrame({"theta": E, "se": 1, "model": "Cox", "dataset": IDS // 4})
    table = table.assign(size=np.where(IDS % 2, 100, 20), code=np.where(IDS % 4 < 2, "01", "1"))
    judge(table, truth=0, by=["size", "code"]).save(tmp_path)

    result = load(tmp_path)
    expected = [[20, "01"], [20, "1"], [100, "01"], [100, "1"]]
    assert result.summary[["size", "code"]].to_numpy().tolist() == expected
    assert result.table("bias").to_frame().index.names == ["size", "code"]


def test_statas_and_rs_own_files(project):
    table = pd.DataFrame(
        {"method": np.where(IDS % 2, "a", "b"), "b": E + 0.1, "se": 1.0, "true": 0.1}
    )
    table.loc[3, "se"] = np.nan
    table.to_csv(project / "t.csv", index=False)
    table.astype({"method": "category", "true": "float32"}).to_stata(
        project / "t.dta", write_index=False
    )
    save = "t <- read.csv('t.csv', stringsAsFactors = TRUE); class(t) <- c('tbl_df', class(t)); "
    project.command("Rscript", "-e", save + "saveRDS(t, 't.rds'); saveRDS(1:3, 'v.rds')").green()
    expected = judge(project / "t.csv").summary
    for name in ("t.dta", "t.rds"):
        pd.testing.assert_frame_equal(judge(project / name).summary, expected)
    for name, words in (
        ("v.rds", "holds no data frame"),
        ("t2.dta", "cannot be read"),
        ("t2.rds", "cannot be read"),
    ):
        with pytest.raises(StudyError, match=words):
            judge(project.write("t2.dta", "b").write("t2.rds", "b") / name)


def test_the_command_sets_the_level_a_margin_the_losses_and_how_to_read(project):
    table = pd.DataFrame(
        {"b": E, "se": np.where(IDS < 4, np.nan, 1), "ll": E - 1.645, "ul": E + 1.645}
    )
    table.to_csv(project / "t.csv", index=False)
    command = "judge", "t.csv", "--out", "out", "--truth", "0", "--alpha", "0.1"
    project.cli(*command).red("lost")
    command += "--failure-bound", "0.01"
    project.cli(
        *command, "--read", "types=b:number", "--read", "dates=dmy", "--read", "repair=false"
    ).green()
    project.cli(
        *command,
        "--margin",
        "coverage_tolerance=0.895,0.9001",
        "--margin",
        "standardized_bias=0.01",
    ).red("bias")
    project.cli(*command, "--margin", "coverage_flor=1").red("coverage_floor")
