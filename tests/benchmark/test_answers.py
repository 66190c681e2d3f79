"""What a benchmark takes from users' generators and estimators, and what it makes of failures."""

import json

import numpy as np
import pandas as pd
import pytest
from test_benchmarks import declare, estimates, estimator, grid

from pytest_studies import Margins, judge, load

PARTS = """
import functools, numpy as np, pandas as pd
from pytest_studies import Estimate, batched

def normal(rng, n, spread):
    return {"values": rng.normal(0, spread, n), "truths": {"centre": 0}}

def shaped(rng, n, form):
    x = rng.normal(0, 1, (n, 2))
    forms = {"matrix": x, "frame": pd.DataFrame(x, columns=["a", "b"]), "dict": {"a": x[:, 0], "b": x[:, 1]}}
    return {"values": forms[form], "truths": {"centre": 0}}

def doubled(x):
    return {k: 2 * v for k, v in x.items()} if isinstance(x, dict) else 2 * x

def second(x):
    return np.mean(x[:, 1] if isinstance(x, np.ndarray) else x["b"])

def with_se(x):
    return {"point": x.mean(), "stderr": x.std(ddof=1) / len(x) ** 0.5}

def own(x, half=0.3):
    return {"point": x.mean(), "ci_low": x.mean() - half, "ci_high": x.mean() + half}

def misspelt(x):
    return {"point": x.mean(), "se": 0.1}

def shrunk(x, center, n_bootstrap=0):
    return center + n_bootstrap

def subsampled(x):
    return x[:, np.random.permutation(x.shape[1])[:20]].mean(axis=1)

@batched
def marked(x):
    return (x[..., 1] if isinstance(x, np.ndarray) else x["b"]).mean(axis=1)

filled = functools.partial(batched(lambda x, by: by * marked.__wrapped__(x)), by=1)

def of_a_study(x):
    return Estimate(x.mean(), 0.1)

def mixing(x):
    return {"point": x.mean(axis=1), "stderr": x.std() / x.shape[1] ** 0.5}

def masking(x):
    return np.ma.masked if x[0] > 0 else x.mean()

def gaps(x):
    return np.ma.masked_greater(x, 0)

def quitter(x):
    if abs(x.mean()) > 0.2:
        raise ValueError("no convergence")
    return own(x)
"""


def values(project):
    """Each metric of each estimator, over all cells."""
    table = project.table("tables/per_stratum_metrics.csv", "b")
    return table[table["stratum_json"].str.contains("global")].set_index(
        ["estimator_name", "metric_name"]
    )["value"]


def half_widths(project, name):
    limits = estimates(project).loc[name, "bootstrap_cis_json"].map(json.loads)
    rows = pd.DataFrame(limits.sum())
    return ((rows["ci_high"] - rows["ci_low"]) / 2).groupby(rows["nominal"]).mean().to_dict()


MEASURES = [
    *("bias", "mse", "empirical_se", "model_se", "relative_se_error", "coverage", "mean_width"),
    *("bias_eliminated_coverage", "rejection_rate", "miss_below", "miss_above"),
]


@pytest.fixture(scope="module")
def ran(shared):
    project = declare(
        shared().write("parts.py", PARTS),
        source=grid(200),
        estimators=[
            estimator("se", "with_se", params={"ci_levels": [0.5, 0.95]}),
            estimator("own", "own"),
            estimator("boot", "own", params={"n_bootstrap": 20, "ci_levels": [0.5, 0.95]}),
            estimator("normal", "own", params={"ci_method": "normal"}),
            estimator("ninety", "own", params={"ci_levels": [0.9]}),
            estimator("shrunk", "shrunk", params={"center": 0.5, "n_bootstrap": 7}),
            estimator("batch", "subsampled", batch=True),
            estimator("quitter", "quitter"),
        ],
        metrics=[*MEASURES, "se_ratio", "standardized_bias"],
        uncertainty={"metrics": ["se_ratio"]},
        leaderboards=[
            {
                "name": name,
                "mode": "ground_truth",
                "component_metrics": [name],
                "weights": {name: 1},
            }
            for name in ("rmse", "unconditional_coverage")
        ],
        gates=[
            {
                "name": "calibrated",
                "metric": "se_ratio",
                "min": 0.75,
                "max": 1.3,
                "estimators": ["se"],
            },
            {
                "name": "wide",
                "metric": "se_ratio",
                "min": 1.5,
                "estimators": ["se"],
                "expect": "fail",
            },
            {
                "name": "survivors",
                "metric": "coverage",
                "min": 0.9,
                "max_missing": 0.5,
                "estimators": ["quitter"],
            },
            {
                "name": "worst",
                "metric": "coverage",
                "min": 0.6,
                "max_missing": 0.5,
                "estimators": ["quitter"],
            },
        ],
    )
    return project, project.pytest("-m", "study or fast")


def test_a_standard_error_gives_a_studys_interval_and_its_measures(ran):
    rows = estimates(ran[0]).loc["se"]
    table = pd.DataFrame({"estimate": rows["point"], "std_error": rows["stderr"]})
    expected = judge(table, truth=0, margins=Margins(bootstrap_replicates=100)).summary.iloc[0]
    found = ran[0].table("tables/per_stratum_metrics.csv", "b").query("estimator_name == 'se'")
    found = found[~found["stratum_json"].str.contains("global")].set_index("metric_name")
    for name in (*MEASURES, "se_ratio", "standardized_bias"):
        assert found.loc[name, "value"] == pytest.approx(expected[name]), name
    for name in MEASURES:
        assert found.loc[name, "mcse"] == pytest.approx(expected[f"{name}_mcse"]), name
    widths = half_widths(ran[0], "se")
    assert widths[0.5] / widths[0.95] == pytest.approx(0.67449 / 1.959964)
    assert ran[1].outcomes("calibrated") == ran[1].outcomes("wide") == {"passed"}


def test_an_estimators_own_interval_is_kept_and_a_conflict_is_named(ran):
    project, run = ran
    for name in ("own", "boot", "normal", "ninety"):
        assert half_widths(project, name)[0.95] == pytest.approx(0.3)
    assert half_widths(project, "boot")[0.5] < 0.15
    for text in ("boot gives its own interval", "normal gives its own", "ninety gives its own"):
        assert text in run.output
    assert "own gives its own" not in run.output


def test_a_function_gets_a_parameter_that_is_named_like_a_setting(ran):
    rows = estimates(ran[0]).loc["shrunk"]
    assert (set(rows["point"]), rows["ci_low"].count()) == ({7.5}, 0)


def test_a_batch_that_draws_from_the_global_generator_passes_its_probe(ran):
    assert ran[1].outcomes("probe") == {"passed"}
    assert values(ran[0])["batch", "empirical_se"] == pytest.approx(20**-0.5, rel=0.2)


def test_failing_never_improves_a_rank(ran):
    assert values(ran[0])["quitter", "mse"] < values(ran[0])["own", "mse"]
    ranks = (
        ran[0]
        .table("tables/leaderboard.csv", "b")
        .set_index(["leaderboard", "estimator_name"])["rank"]
    )
    for board in ("rmse", "unconditional_coverage"):
        assert ranks[board, "quitter"] > ranks[board, "own"]
    assert "quitter lacks some values of rmse" in ran[1].output


def test_a_gate_must_hold_whatever_the_missing_values_were(ran):
    assert values(ran[0])["quitter", "coverage"] == 1
    assert "passes on the survivors, but not" in ran[1].message("gate[survivors")
    assert ran[1].outcomes("gate[worst") == {"passed"}


def test_an_answer_that_contradicts_itself_or_is_misspelt_is_named(project):
    project.write("parts.py", PARTS)
    wrong = [estimator("swapped", "own", params={"half": -1}), estimator("typo", "misspelt")]
    declare(project, estimators=wrong).run().red(
        "ci_low is above ci_high", "it gave 'se', which is not read"
    )
    unknown = estimator("own", "own", params={"center": 0.5, "ci_method": "bca"})
    declare(project, estimators=[unknown]).run().red("own.params.center", "'bca' is unknown")


def test_a_sample_may_have_any_shape(project):
    params = {"n": 30, "form": ["matrix", "frame", "dict"]}
    generator = {"family": "g", "python": "parts.py:shaped", "params": params, "replicates": 6}
    declare(
        project.write("parts.py", PARTS),
        mode="stress_test",
        source={"type": "generator_grid", "generators": [generator]},
        contamination={"operators": [{"name": "doubled", "python": "parts.py:doubled"}]},
        estimators=[
            estimator("second", "second", params={"n_bootstrap": 50, "bootstrap_block_len": 1})
        ],
        confirmation={"summary_draws": 9},
    )
    project.pytest("-m", "study or fast").green()
    rows = estimates(project).loc["second"]
    for row in rows.itertuples():
        stored = np.load(project / "evidence/b" / row.values_path)
        second = stored[:, 1] if '"matrix"' in row.annotations_json else stored[30:]
        assert (row.n, row.point) == (30, pytest.approx(second.mean()))
        assert row.stderr == pytest.approx(second.std() / 30**0.5, rel=0.4)
    assert len(rows) == 36
    project.cli("validate", "evidence/b").green()


def observed(project, text, **keys):
    series = {"path": "s.csv", "value_column": "v", "missing_policy": "error"} | keys
    return declare(
        project.write("parts.py", PARTS).write("s.csv", text),
        mode="observational",
        source={"type": "csv_series_index", "series": [series]},
        estimators=[estimator("own", "own")],
        metrics=["validity_rate"],
    )


def dated(dates):
    return "date,v\n" + "".join(
        f"{each:%Y-%m-%d},{12.345 + (-1) ** i}\n" for i, each in enumerate(dates)
    )


DAYS = pd.date_range("2020-01-01", periods=40)


def test_the_estimates_of_observed_series_come_first(project):
    output = observed(project, dated(DAYS), time_column="date").run().green().output
    page = (project / "evidence/b/html/report.html").read_text()
    for text in (output, page):
        assert 0 < text.index("12.0 to 12.6") < text.index("validity_rate")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (dated(DAYS.repeat(2)), "40 repeated times, the first being 2020-01-01"),
        (dated(DAYS.delete(range(10, 30))), "the longest from 2020-01-10 to 2020-01-31"),
        (dated(DAYS.delete(7)), "the longest from 2020-01-07 to 2020-01-09"),
        ("v\n1\n2\n\n3\n4\n", "1 empty cells, the first on line 4"),
        (dated(pd.bdate_range("2020-01-01", periods=40)), None),
        (dated(pd.date_range("2020-01-01", periods=40, freq="MS")), None),
        ("v\n\n1\n\n2\n\n3\n\n\n", None),
    ],
)
def test_rows_that_repeat_or_are_missing_are_refused_with_the_cause(project, text, cause):
    observed(project, text, time_column="date" if "date" in text else None)
    planned = project.cli("plan", "benchmark_b.yaml")
    assert (planned.red(cause) if cause else planned.green()).status == (2 if cause else 0)


def test_a_tiny_real_error_is_not_shown_as_rounding_error(project):
    parts = """
        def near_one(rng):
            return {"values": rng.normal(1, 1e-5, 4), "truths": {"centre": 1}}

        def first(x):
            return x[0]
    """
    manifest = """
        manifest_id: b
        name: b
        mode: ground_truth
        source: {type: generator_grid, generators: [{family: near_one, python: "parts.py:near_one", replicates: 200}]}
        estimators: [{name: first, python: "parts.py:first", target_estimand: centre}]
        metrics: [mse]
        seeds: {global_seed: 1}
    """
    project.write("parts.py", parts).write("b.yaml", manifest).pytest("b.yaml").green()
    assert load(project / "evidence/b").summary["mse"].item() == pytest.approx(
        1e-10, rel=0.3, abs=0
    )


@pytest.mark.parametrize("replicates", [1, 40])
def test_a_batch_whose_samples_mix_stops_the_run(project, replicates):
    """With one record, it is the bootstrap's draws that come in a batch."""
    mixing = estimator("m", "mixing", batch=True, params={"n_bootstrap": 20})
    declare(project.write("parts.py", PARTS), source=grid(replicates), estimators=[mixing])
    project.run().red("a sample's answer depends on the others: its stderr")
    assert not (project / "evidence/b").exists()


def test_a_function_that_is_marked_batched_gives_the_plain_rows_for_any_shape(project):
    block = {"family": "shaped", "python": "parts.py:shaped", "replicates": 20}
    block["params"] = {"n": 30, "form": ["matrix", "frame", "dict"]}
    boot = {"params": {"n_bootstrap": 20}}
    declare(
        project.write("parts.py", PARTS),
        source={"type": "generator_grid", "generators": [block]},
        estimators=[
            estimator("plain", "second", **boot),
            estimator("marked", "marked", **boot),
            estimator("both", "filled", batch=True, **boot),
        ],
    )
    project.run().green()
    rows = estimates(project)[["point", "ci_low", "ci_high"]]
    assert rows.notna().all(axis=None)
    for name in ("marked", "both"):
        pd.testing.assert_frame_equal(rows.loc[name], rows.loc["plain"], rtol=1e-12)


def test_what_is_masked_is_no_number(project):
    declare(
        project.write("parts.py", PARTS),
        mode="stress_test",
        contamination={"operators": [{"name": "gaps", "python": "parts.py:gaps"}]},
        estimators=[estimator("masking", "masking"), estimator("own", "own")],
    )
    project.run()
    rows = estimates(project)
    first = rows["values_path"].map(lambda path: np.load(project / "evidence/b" / path)[0])
    is_clean = rows["source_type"] == "synthetic"
    assert list(rows.loc["own", "valid"]) == list(is_clean["own"])
    assert list(rows.loc["masking", "valid"]) == list((is_clean & (first <= 0))["masking"])


def test_a_study_s_kind_of_answer_is_refused_with_what_to_return(project):
    declare(project.write("parts.py", PARTS), estimators=[estimator("e", "of_a_study")])
    project.run().red("it gave a study's Estimate. In a benchmark, return a number or a dict")
