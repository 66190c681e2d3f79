"""`init` and `judge` on the command line."""

import pandas as pd
import pytest
from synthetic import of_family, replicates


@pytest.mark.parametrize(
    ("kind", "marker"), [("study", "study"), ("benchmark", "study"), ("crosscheck", "crosscheck")]
)
def test_a_starter_passes_without_r_and_overwrites_nothing(project, kind, marker):
    no_r = project.without("rpy2")
    assert f"-m {marker}" in project.cli("init", "new folder", "--kind", kind).green().output
    project.fast(env=no_r).red("there is no evidence")
    project.pytest("-m", marker, env=no_r).green()
    assert project.pytest(env=no_r).green().outcomes() == {"passed"}
    before = project.snapshot("new folder")
    assert project.cli("init", "new folder", "--kind", kind).red("exists already").status == 2
    assert project.snapshot("new folder") == before


@pytest.fixture
def theirs(project):
    """A table with another tool's names, in two designs."""
    parts = [
        replicates(name, design=design, se=se)
        for design in (1, 2)
        for name, se in (("01", 1.0), ("NA", 0.6))
    ]
    names = {"implementation": "Method", "replicate": "rep", "estimate": "b", "std_error": "se"}
    frame = pd.concat(parts).drop(columns="truth").rename(columns=names)
    frame.to_csv(project / "theirs.csv", index=False)
    flags = [f"--column={ours}={theirs}" for ours, theirs in names.items()]
    return frame, [*flags, "--truth", "0", "--by", "design"]


def test_judge_exits_with_its_verdict_and_writes_the_tables(project, theirs):
    command = ("judge", "theirs.csv", "--out", "out", *theirs[1])
    assert project.cli(*command).red("truth[NA-design=1-estimate]: fail", "too small").status == 1
    of_family("power")[1].to_csv(project / "cells.csv.gz", index=False)
    paired = (*command, "--subject", "01", "--reference", "NA", "--properties", "cells.csv.gz")
    project.cli(*paired).red("agreement: fail", "The worst sample is replicate")
    project.cli(*paired, "--comparison", "different estimator").green()
    paired = pd.read_csv(project / "out/equivalence.csv", dtype=str, keep_default_na=False)
    assert paired[["scenario", "subject", "reference", "route", "passed"]].to_numpy().tolist() == [
        [f"design={design}", "01", "NA", "superior", "True"] for design in (1, 2)
    ]
    assert {path.name for path in (project / "out").iterdir()} == {
        *(
            "summary.csv",
            "performance-tests.csv",
            "equivalence.csv",
            "properties.csv",
            "report.html",
            ".pytest-studies.json",
        )
    }
    project.cli(*command, "--subject", "01").green()
    assert not (project / "out/properties.csv").exists()


def test_judge_gives_one_result_for_each_way_of_saving_a_table(project, theirs):
    frame, flags = theirs
    frame.to_parquet(project / "a.parquet")
    frame.to_excel(project / "b.xlsx", index=False)
    frame.to_csv(project / "c.tsv", sep="\t", index=False)
    project.write(
        "d.csv",
        "Simulation\n\n"
        + frame.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False),
    )
    summaries = []
    for name in ("theirs.csv", "a.parquet", "b.xlsx", "c.tsv", "d.csv"):
        project.cli("judge", name, "--out", "out", "--subject", "01", *flags).green()
        summaries.append(pd.read_csv(project / "out/summary.csv"))
        pd.testing.assert_frame_equal(summaries[-1], summaries[0], atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv cannot be read"),
        (["rows.csv", "--reference", "subject"], "needs a subject"),
        (["rows.csv", "--subject", "subjct"], "Did you mean 'subject'"),
        (["rows.csv", "--column", "estimate=b"], "rows.csv: there is no column 'b'"),
        (["rows.csv", "--column", "estimat=b"], "Did you mean 'estimate'"),
        (["rows.csv", "--column", "estimate"], "OURS=THEIRS"),
        (["rows.csv", "--truth", "nan"], "finite"),
        (["rows.csv", "--truth", "one"], "--truth"),
        (["rows.csv", "--read", "encoding=klingon"], "klingon"),
        (["text.csv"], "'high' on line 3 in column 'estimate' is not a number"),
        (["rows.csv", "--comparison", "rival"], "comparison must be one of"),
        (["rows.csv", "--tolerance", "0.1"], "needs a reference"),
        (["case.csv"], "differ only in case"),
        (["out/summary.csv"], "would write over"),
    ],
)
def test_judge_gives_one_line_for_bad_input(project, arguments, message):
    replicates(count=50).to_csv(project / "rows.csv", index=False)
    project.write("text.csv", "truth,estimate\n0,1\n0,high\n0,2\n").write(
        "case.csv", "scenario,truth,estimate\na,0,1\nA,0,2\n"
    )
    run = project.cli("judge", *arguments, "--out", "out").red(message)
    assert (run.status, len(run.output.splitlines())) == (2, 1)
    assert not (project / "out").exists()


def test_a_name_that_the_terminal_cannot_show_is_escaped(project):
    project.write("t.csv", "implementation,estimate\nZoë,1\nZoë,2\nZoë,4\n")
    run = project.cli("judge", "t.csv", "--truth=0", "--out=o", env={"PYTHONIOENCODING": "ascii"})
    assert r"Zo\xeb" in run.red().output


DOORS = """
    from study_mean import STUDY, draw, fit

    from pytest_studies import Estimate, assert_valid, batched, load, run

    def test_one_line():
        assert_valid(fit, draw=draw, truth=2.0, n=500)
        assert_valid(batched(lambda x: Estimate(x.mean(axis=1), 0.1)), draw=draw, truth=2, n=400)

    def test_run_gives_the_published_rows():
        found, published = run(STUDY, workers=2), load("evidence/sample-mean")
        assert found.replicates["estimate"].tolist() == published.replicates["estimate"].tolist()
"""


def test_the_starter_goes_through_all_three_doors(project):
    project.cli("init", ".").green()
    project.run().green()
    assert project.write("test_doors.py", DOORS).pytest().green().outcomes("test_") == {"passed"}
