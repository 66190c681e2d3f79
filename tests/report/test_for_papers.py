"""A result's plots, tables and description, and its closing text."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from synthetic import replicates

from pytest_studies import Estimate, PValue, StudyError, StudyRecord, grid, judge, load, run
from pytest_studies.report.measured import with_error

HOSTILE = r"a_b &%$#{}~^\input{x}[1]*<-"
BENCHMARK = """
manifest_id: b
name: b
mode: ground_truth
source:
  type: generator_grid
  generators:
    - {family: g, python: "parts.py:draw", params: {n: 9, side: [-0.5, 0.5]}, replicates: 9}
estimators:
  - {name: mean, python: "parts.py:mean", target_estimand: centre}
metrics: [bias]
leaderboards:
  - {name: all, mode: ground_truth, component_metrics: [bias], weights: {bias: 1}}
"""


def shipped(folder, slug=None):
    return load(ROOT / "studies" / folder / "evidence" / (slug or folder))


@pytest.fixture(scope="module")
def binomial():
    return shipped("binomial-intervals")


def test_lines_have_each_methods_values_and_errors_in_the_right_panel(binomial):
    figure = binomial.plot("lines", "coverage", x="n", col="p", method=["wilson", "wald"])
    assert [axes.get_title() for axes in figure.axes] == ["p=0.05", "p=0.2", "p=0.5"]
    assert [each.get_text() for each in figure.legends[0].texts] == ["wilson", "wald"]
    own = binomial.summary.query("implementation == 'wald' and p == 0.2").sort_values("n")
    line, _, (bars,) = figure.axes[1].containers[1]
    np.testing.assert_allclose(line.get_xydata().astype(float), own[["n", "coverage"]])
    np.testing.assert_allclose(
        np.ptp(bars.get_segments(), axis=1)[:, 1], 3.92 * own["coverage_mcse"]
    )


def test_what_is_not_placed_gets_panels_and_is_never_averaged(binomial):
    assert len(binomial.plot("lines", "bias", x="p").axes) == 3
    assert len(binomial.plot("lines", "bias", x="p", row="method").axes) == 15
    assert len(binomial.plot("zip", n=20, p=0.5).axes) == 5


def test_a_heat_map_and_a_nested_loop_hold_every_cell(binomial):
    wide = binomial.summary.pivot(index=["n", "p"], columns="implementation", values="coverage")
    axes = binomial.plot("heat map", "coverage").axes[0]
    methods = [each.get_text() for each in axes.get_xticklabels()]
    np.testing.assert_allclose(axes.images[0].get_array(), wide[methods])
    steps = binomial.plot("nested_loop", "coverage").axes[0].patches[1::2]
    np.testing.assert_allclose([each.get_data().values for each in steps], wide[methods].T)


@pytest.mark.parametrize(
    ("folder", "kind", "chosen"),
    [
        ("conformal-prediction", "interval", {"n": 20, "noise": "normal"}),
        ("conformal-prediction", "Bland-Altman", {"n": 20, "noise": "normal"}),
        ("posterior-calibration", "ranks", {"correlation": 0.9, "estimand": "slope"}),
        ("location", "lollipop", {}),
    ],
)
def test_other_results_plot_too(folder, kind, chosen):
    assert shipped(folder).plot(kind, **chosen)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("given", "named", "words"),
    [
        (("violin",), {}, "no kind of plot"),
        (("lines", "coverag"), {}, "'coverage'"),
        (("lines", "bias"), {"x": "size"}, "no factor"),
        (("lines", "bias"), {"x": "n", "col": "n"}, "must all differ"),
        (("lines", "bias"), {"n": 30}, "no cell has n=30"),
        (("rank",), {}, "none of these cells"),
    ],
)
def test_a_plot_that_cannot_be_made_says_why(binomial, given, named, words):
    with pytest.raises(StudyError, match=words):
        binomial.plot(*given, **named)


def test_a_table_has_factors_down_and_methods_across(binomial):
    table = binomial.table(["coverage", "mean_width"])
    assert table.to_frame().loc[(40, 0.5), ("coverage", "wald")] == 0.914
    assert "| 20 | 0.05 | 0.64 (0.01) | 0.927 (0.006) |" in table.to_markdown()
    assert "0.05 & 0.64 & 0.927 &" in binomial.table("coverage", errors=False).to_latex()


@given(st.floats(-1e12, 1e12), st.floats(1e-12, 1e12))
def test_rounding_loses_less_than_the_error(value, error):
    text, reach = with_error(value, error).replace(",", "").rstrip(")").split(" (")
    assert abs(float(text) - value) <= 0.55 * error + 1e-15 * abs(value)
    assert float(reach) == pytest.approx(error, rel=0.34)
    assert len(reach.partition("e")[0].replace(".", "").strip("0")) == 1


def test_latex_compiles_whatever_the_names(binomial, tmp_path):
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("pdflatex is not on PATH")
    frames = [replicates(f"{HOSTILE}{i % 2}", 50, scenario=f"[{HOSTILE}{i // 2}") for i in range(4)]
    tables = [
        binomial.table(["bias", "coverage"]),
        judge(pd.concat(frames)).table(),
        shipped("location").leaderboard(),
    ]
    body = "\n\n".join(each.to_latex() for each in tables)
    text = (
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(text)
    command = "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_the_description_states_what_was_run_and_nothing_pending(binomial):
    assert "every combination of n (20, 40 and 100) and p (0.05, 0.2 and 0.5)" in binomial.ademp()
    assert "SE ratio" not in binomial.ademp()
    assert "survtmle" not in shipped("point-survival-hazard").ademp()
    assert "14 of 8,000 answers were lost" in shipped("logit-separation").ademp()
    scenarios = grid(lambda rng, a, b: rng.normal(), 0, lambda a, b: a <= b, a=[1, 2], b=[1, 2])
    result = run(StudyRecord(slug="s", scenarios=scenarios, fit=lambda x: Estimate(x, 1), seed=1))
    counts = result.summary["replicates"]
    assert "some of the combinations" in result.ademp()
    assert f"{counts.min()} to {counts.max()} replicates" in result.ademp()


def test_a_test_that_breaks_its_size_is_not_best_in_power():
    def test(scale):
        return lambda x: PValue(min(1, scale * np.exp(-x)))

    scenarios = grid(
        lambda rng, shift: rng.exponential() + shift,
        lambda shift: "alternative" if shift else "null",
        shift=[0, 2],
    )
    methods = {"exact": test(1), "timid": test(2), "cheat": test(0.2)}
    result = run(
        StudyRecord(slug="s", scenarios=scenarios, methods=methods, replicates=800, seed=1)
    )
    assert "Highest power: exact." in result.html()


def test_a_large_grid_closes_with_its_worst_rows_and_calls_no_equal_best():
    rows = pd.MultiIndex.from_product(
        [range(150), ["x", "y"], range(100)], names=["k", "method", "rep"]
    )
    rows = rows.to_frame(index=False).assign(b=np.random.default_rng(0).normal(size=30_000), se=1.0)
    rows.loc[(rows["k"] == 77) & (rows["method"] == "y"), "se"] = 0.2
    result = judge(rows, truth=0, by="k")
    lines = result.text().splitlines()
    assert len(lines) <= 24
    assert lines[2].split()[:2] == ["y", "k=77"]
    assert "Lowest RMSE: x in 1 of 150 (k=77); none in 149." in result.html()


def test_signed_totals_of_a_benchmark_do_not_cancel(project):
    project.write(
        "parts.py",
        """
        def draw(rng, n, side):
            return {"values": rng.normal(side, 0.01, n), "truths": {"centre": 0.0}}
        def mean(x):
            return x.mean()
        """,
    ).write("benchmark_b.yaml", BENCHMARK)
    project.run().green()
    result = load(project / "evidence/b")
    assert result.summary["bias"].sum() == pytest.approx(0, abs=0.01)
    assert result.leaderboard().to_frame()["|bias|"].iloc[0] == pytest.approx(0.5, abs=0.01)
    page = (project / "evidence/b/html/report.html").read_text()
    assert page == result.html()
    assert page.count("<th>|bias|</th>") == 2
    assert "<img" in page
    assert "nothing was judged" not in page


def test_a_page_says_that_it_plots_only_some_cells(binomial):
    assert "each kind of plot shows at most 12" in binomial.html()
