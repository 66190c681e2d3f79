"""One study whose fit gives every kind of answer, through pytest, R, `run` and `judge`."""

import numpy as np
import pandas as pd
import pytest
from support import Project

from pytest_studies import Result, StudyError, judge, rules

CODE = """
from scipy.special import ndtr

REAL = np.arange(8) < 2

def draw(rng, n):
    theta = rng.normal()
    data = {"noise": rng.normal(size=8), "y": theta + rng.normal(size=1)}
    return Draw(data, truth={"theta": theta, "next": rng.normal()})

def fit(data):
    x, y = data["noise"], data["y"][0]
    return {
        "mean": Estimate(x[0], std_error=1.0),
        "test": PValue(ndtr(x[1])),
        "power": PValue(ndtr(x[1] - 2)),
        "next": Interval(x[2] - 2.772, x[2] + 2.772),
        "band": Interval(x - 1.96, x + 1.96),
        "found": Discoveries(x + 3 * REAL > 2.4),
        "theta": Posterior(y / 2 + 0.5**0.5 * QUANTILES),
        "loss": Score(x[3] ** 2),
    }

from scipy.special import ndtri
QUANTILES = ndtri(np.arange(1, 20) / 20)
TRUTH = {
    "mean": 0.0, "test": "null", "power": "alternative", "next": None, "band": np.zeros(8),
    "found": REAL, "theta": None, "loss": rules.at_most(1.5),
}
"""
IN_R = """
fit <- function(data) {
  x <- data$noise
  parts <- list(
    data.frame(estimand = "mean", estimate = x[1], std_error = 1),
    data.frame(estimand = c("test", "power"), p_value = pnorm(x[2] - c(0, 2))),
    data.frame(estimand = "next", ci_lower = x[3] - 2.772, ci_upper = x[3] + 2.772),
    data.frame(estimand = "band", ci_lower = x - 1.96, ci_upper = x + 1.96),
    data.frame(estimand = "found", rejected = x + 3 * (1:8 <= 2) > 2.4),
    data.frame(estimand = "theta", draws = data$y[1] / 2 + sqrt(0.5) * qnorm(1:19 / 20)),
    data.frame(estimand = "loss", score = x[4]^2)
  )
  columns <- unique(unlist(lapply(parts, names)))
  do.call(rbind, lapply(parts, function(part) {
    part[setdiff(columns, names(part))] <- NA
    part
  }))
}
"""
KINDS = {
    "band": "Interval",
    "found": "Discoveries",
    "loss": "Score",
    "next": "Interval",
    "power": "PValue",
    "test": "PValue",
    "theta": "Posterior",
}


@pytest.fixture(scope="module")
def ran(shared):
    project = shared().write("same.R", IN_R)
    project.study(
        CODE,
        scenarios="{'law': Scenario(draw, TRUTH)}",
        replicates="'auto'",
        references="[RReference('same', 'same.R')]",
        n=8,
    )
    project.first = project.run().green()
    return project


@pytest.fixture
def copy(ran, project) -> Project:
    return project.copy_from(ran)


def test_each_is_judged_and_agrees_with_r(ran):
    tests = ran.table("performance-tests.csv")
    own = tests[tests["implementation"] == "subject"].set_index("estimand")
    assert dict(own["answer_kind"].dropna()) == KINDS
    assert dict(own["outcome"][own["outcome"] != "pass"]) == {"power": "measured"}
    paired = ran.table("equivalence.csv")
    assert list(paired["outcome"]) == ["pass"] * 8
    assert (paired["largest_gap"] < 1e-9).all()
    assert ran.first.outcomes("truth[subject-law-power") == {"skipped"}


def test_each_has_a_plot_and_stores_one_row(ran):
    ran.cli("report", "--out", "report").green()
    figures = " ".join(each.name for each in (ran / "report").rglob("*.png"))
    assert [
        k for k in ("p-value", "interval", "discovery", "rank", "score") if k not in figures
    ] == []
    assert Result.load(ran / "evidence/mean").replicates.groupby("estimand").size().nunique() == 1


def test_the_plan_reads_each_kinds_own_clauses(ran):
    lines = ran.cli("plan").green().output.splitlines()
    (line,) = (each for each in lines if "of Posterior" in each and "uniformity" in each)
    assert "not planned" not in line


def test_the_fast_tier_passes(ran):
    assert ran.fast().green().outcomes("probe") == {"passed"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ndtr(x[1])", "ndtr(x[1] + 1e-3)"),
        ("x[3] ** 2", "x[3] ** 2 + 1e-3"),
        ("x - 1.96", "x - 1.961"),
        ("> 2.4", "> 2.3"),
        ("0.5**0.5 *", "0.7 *"),
        ('"next": rng.normal()', '"next": rng.normal() + 1e-3'),
        ("np.zeros(8)", "np.zeros(8) + 1e-9"),
        ("at_most(1.5)", "at_most(2.5)"),
    ],
)
def test_the_fast_tier_sees_a_change_to_any(copy, old, new):
    copy.edit("study_mean.py", old, new).fast("--study-skip-r").red()


def test_judge_gives_the_same_verdicts_on_the_published_rows(ran):
    stored = Result.load(ran / "evidence/mean")
    chosen = "estimand != 'mean' and implementation == 'subject'"
    found = judge(stored.replicates.query(chosen), truth=rules.at_most(1.5))
    assert found.passed
    names = ["coverage", "rejection_rate", "fdr", "contraction", "score"]
    expected = stored.summary.query(chosen)
    np.testing.assert_allclose(found.summary[names], expected[names])


RNG = np.random.default_rng(18)
X = RNG.normal(size=2000)
TABLES = {
    "p_value": ({"p_value": (U := RNG.random(2000))}, {"p_value": U**1.5}, "null"),
    "interval": ({"ci_lower": X - 2, "ci_upper": X + 2}, {"ci_lower": X - 1}, 0),
    "discoveries": (
        {"discoveries": 10, "false_discoveries": 1 * (U < 0.4)},
        {"false_discoveries": 3 * (U < 0.5)},
        None,
    ),
    "ranks": ({"rank": (U * 100) // 1, "draws": 99}, {"rank": (U**2 * 100) // 1}, None),
    "score": ({"score": X}, {"score": X + 1}, rules.at_most(0.5)),
}


@pytest.mark.parametrize(("right", "wrong", "truth"), TABLES.values(), ids=TABLES)
def test_judge_tells_the_kind_from_the_columns(tmp_path, right, wrong, truth):
    table = pd.DataFrame({"replicate": range(2000), **right})
    table.rename(columns=str.upper).to_csv(tmp_path / "rows.csv", sep=";", index=False)
    assert judge(tmp_path / "rows.csv", truth=truth).passed
    assert not judge(table.assign(**wrong), truth=truth).passed
    assert not judge(
        table.assign(**{next(iter(right)): np.where(U < 0.1, np.nan, table.iloc[:, 1])}),
        truth=truth,
    ).passed


def test_the_command_judges_p_values(project):
    table = pd.DataFrame({"replicate": range(2000), "p_value": U})
    table.to_csv(project / "rows.csv", index=False)
    project.cli("judge", "rows.csv", "--out", "out", "--truth", "null").green()
    project.cli("judge", "rows.csv", "--out", "out").red("--truth")
    project.cli("judge", "rows.csv", "--out", "out", "--truth", "alternative").red(
        "nothing could fail"
    )
    with pytest.raises(StudyError, match="from 0 to 1"):
        judge(table.assign(p_value=U * 2), truth="null")


def test_property_cells_read_other_kinds_and_the_differential_checks_them(project):
    code = """
    from scipy.special import ndtr
    def fit(x, power=1):
        return PValue(ndtr((x[0] - 2)) ** power)
    even = rules.Clause("even", rules.Uniformity("p"), rules.at_most(0.1))
    uneven = rules.Clause("uneven", rules.Uniformity("p"), rules.above(0.1), role="control")
    """
    project.study(
        code,
        scenarios="{'law': Scenario(draw, 'null')}",
        cells="[Cell('even', 'right'), "
        "Cell('even', 'wrong', role='control', fit=partial(fit, power=2))]",
        rules="{'even': rules.Rule([even, uneven])}",
        n=1,
    )
    assert len(project.run().green().named("property[even")) == 2
    project.pytest("-m", "differential", "--study-bind").green()
