"""A batched fit gives the rows of the plain one, or is refused."""

import collections
import dataclasses
import random
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_studies import (
    Cell,
    Discoveries,
    Draw,
    Estimate,
    Handoff,
    Interval,
    Posterior,
    PValue,
    PyReference,
    Scenario,
    Score,
    StudyError,
    StudyRecord,
    assert_agrees,
    assert_valid,
    batched,
    grid,
    hunt,
    run,
)
from pytest_studies.study import model, planning


def normal(rng, n):
    return rng.normal(0, 1, n)


def mean(x):
    return Estimate(x.mean(axis=-1), x.std(axis=-1, ddof=1) / np.sqrt(x.shape[-1]))


def ran(fit, draw=normal, truth=0.0, workers=1, **fields):
    fields = {"n": 12, "replicates": 150, "scenarios": {"a": Scenario(draw, truth)}} | fields
    return run(StudyRecord(slug="s", fit=fit, seed=1, **fields), workers)


def same_rows(first, second):
    pd.testing.assert_frame_equal(first.replicates, second.replicates, rtol=1e-11, atol=1e-13)


def ends(x):
    return x.min(axis=-1), x.max(axis=-1)


def matrix(rng, n):
    return rng.normal(0, 1, (2, n))


def drawn(rng, n):
    return Draw(rng.normal(0, 1, n), truth=rng.normal())


#: Each is written along the last axis, so that it takes one sample or a stack of them.
FORMS = {
    "estimate": (mean, normal, 0.0),
    "dict": (lambda x: {"a": mean(x), "b": mean(2 * x)}, normal, {"a": 0, "b": 0}),
    "shared fields": (lambda x: Estimate(np.exp(x.mean(-1)), 0.3, df=9, scale="log"), normal, 1.0),
    "a pair of ends": (lambda x: Estimate(x.mean(-1), ci=ends(x)), normal, 0.0),
    "ends first": (lambda x: Estimate(x.mean(-1), ci=np.array(ends(x))), normal, 0.0),
    "ends last": (lambda x: Estimate(x.mean(-1), ci=np.stack(ends(x), -1)), normal, 0.0),
    "extras": (lambda x: Estimate(x.mean(-1), 1, extra={"top": x.max(-1)}), normal, 0.0),
    "several estimands": (mean, matrix, np.zeros(2)),
    "their ends": (lambda x: Estimate(x.mean(-1), ci=np.stack(ends(x), -1)), matrix, np.zeros(2)),
    "p-value": (lambda x: PValue(stats.norm.cdf(x[..., 0])), normal, "null"),
    "scipy's test": (lambda x: stats.ttest_1samp(x, 0, axis=-1), normal, "null"),
    "prediction": (lambda x: Interval(*ends(x)), drawn, None),
    "band": (lambda x: Interval(x - 2, x + 2, simultaneous=True), normal, np.zeros(12)),
    "discoveries": (lambda x: Discoveries(x > 2, controls="fwer"), normal, np.zeros(12, bool)),
    "posterior": (lambda x: Posterior(np.repeat(x, 10, -1)), drawn, None),
    "score": (lambda x: Score(x.var(-1)), normal, {"loss": None}),
}


@pytest.mark.parametrize(("fit", "draw", "truth"), FORMS.values(), ids=FORMS)
def test_every_kind_of_answer_gives_the_plain_rows(fit, draw, truth):
    sizes = []

    def counted(x):
        sizes.append(len(x))
        return fit(x)

    same_rows(ran(batched(counted), draw, truth), ran(fit, draw, truth))
    assert max(sizes) > 50


Pair = collections.namedtuple("Pair", "x y")


@dataclasses.dataclass(frozen=True, slots=True)
class Held:
    y: np.ndarray
    note: str


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (lambda x: {"y": x, "k": 3}, lambda d: d["y"]),
        (lambda x: pd.DataFrame({"y": x, "group": "a"}), lambda d: d["y"]),
        (pd.Series, lambda d: d),
        (list, lambda d: d),
        (lambda x: (np.ones((12, 2)), x), lambda d: d[1]),
        (lambda x: [x[:3], x], lambda d: d[1]),
        (lambda x: Pair(0, x), lambda d: d.y),
        (lambda x: Held(x, "text"), lambda d: d.y),
    ],
)
def test_a_sample_keeps_its_form_and_its_parts_are_stacked(pack, unpack):
    shapes = set()

    @batched
    def fit(data):
        shapes.add(unpack(data).shape)
        return mean(unpack(data))

    same_rows(ran(fit, lambda rng, n: pack(normal(rng, n))), ran(mean))
    assert max(shapes) > (50, 12)


@settings(max_examples=8)
@given(st.integers(2, 60), st.integers(2, 3000))
def test_no_number_of_replicates_or_size_moves_a_row(replicates, n):
    same_rows(*(ran(fit, n=n, replicates=replicates) for fit in (batched(mean), mean)))


def test_samples_of_several_shapes_and_a_law_that_writes_over_its_last_one():
    def ragged(rng, n):
        return rng.normal(0, 1, n + rng.integers(3))

    held = {"x": np.zeros(12)}

    def reusing(rng, n):
        held["x"][:] = rng.normal(0, 1, n)
        return held["x"]

    same_rows(ran(batched(mean), ragged), ran(mean, ragged))
    same_rows(ran(batched(mean), reusing), ran(mean))


def test_a_method_of_a_class_that_writes_over_its_last_answer():
    class Keeper:
        held = np.zeros((1024, 2))

        @batched
        def fit(self, x):
            self.held[: len(x)] = x[:, :2]
            return Estimate(self.held[: len(x)], 1)

    same_rows(
        *(ran(fit, truth=np.zeros(2)) for fit in (Keeper().fit, lambda x: Estimate(x[:2], 1)))
    )


def hidden(x, values):
    """Masked for the samples that start above 2, which for a lone value gives `np.ma.masked`."""
    return np.ma.masked_where(x[..., 0] > 2, values)[()]


@pytest.mark.parametrize("mark", [batched, lambda fit: fit])
@pytest.mark.parametrize(
    ("fit", "truth"),
    [
        (lambda x: Estimate(hidden(x, x.mean(-1)), 0.3), 0),
        (lambda x: Estimate(x.mean(-1), hidden(x, x.std(-1))), 0),
        (lambda x: Estimate(x.mean(-1), ci=(hidden(x, x.min(-1)), x.max(-1))), 0),
        (lambda x: Estimate(np.ma.masked_greater(x[..., :1], 2), 1), np.zeros(1)),
        (lambda x: PValue(hidden(x, stats.norm.cdf(x[..., 1]))), "null"),
    ],
)
def test_a_masked_answer_is_lost_and_is_not_taken_for_0(fit, truth, mark):
    expected = ran(lambda x: Estimate(np.where(x[0] > 2, np.nan, 0), 1)).failures["replicate"]
    assert ran(mark(fit), truth=truth).failures["replicate"].tolist() == expected.tolist()


def test_a_batch_that_raises_loses_only_the_samples_that_do():
    def picky(x):
        if (x[..., 0] > 2).any():
            raise FloatingPointError("too large")
        return mean(x)

    found, plain = (ran(fit, failure_bound=0.05) for fit in (batched(picky), picky))
    same_rows(found, plain)
    assert 140 < len(found.replicates) < 150


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda x: Estimate(x.mean(1), x.std() / 12**0.5), "its std_error is"),
        (lambda x: Estimate(x.mean(1), x.std(1) / len(x) ** 0.5), "its std_error is"),
        (lambda x: mean(x - x.mean()), "depends on the others"),
        (lambda x: mean(x[::-1]), "depends on the others"),
        (lambda x: mean(x[[0] * len(x)]), "depends on the others"),
        (lambda x: Estimate(np.minimum(m := x.mean(1), np.quantile(m, 0.9)), 1), "its value is"),
        (lambda x: Estimate(x.mean(), 1), r"value has the shape \(\)"),
        (lambda x: [Estimate(each.mean(), x.std()) for each in x], "a list of answers"),
        (lambda x: mean(x.T), r"value has the shape \(12,\)"),
    ],
)
def test_a_fit_that_mixes_its_samples_is_refused(fit, words):
    with pytest.raises(StudyError, match=words):
        ran(batched(fit))
    with pytest.raises(StudyError, match=words):
        assert_valid(batched(fit), draw=normal, truth=0, n=12)


@pytest.mark.parametrize(
    "fit",
    [
        lambda x, rng: mean(x + rng.normal(size=x.shape)),
        lambda x: mean(x + np.random.normal(size=x.shape)),
        lambda x: mean(x + random.random()),
    ],
)
def test_one_that_draws_random_numbers_gives_the_plain_rows_and_says_why_it_is_slow(fit):
    found = ran(batched(fit))
    same_rows(found, ran(fit))
    assert "one sample at a time" in found.html()


def test_factors_partials_references_cells_and_workers():
    def scaled(x, n, factor, shift=0):
        return {"mean": Estimate(x.mean(-1) + shift, factor * x.std(-1) / n**0.5)}

    def result(mark, workers):
        handing = mark(lambda x, n: Handoff(scaled(x, n, 1), x + 1))
        record = StudyRecord(
            slug="s",
            scenarios=grid(normal, {"mean": 0}, n=[8, 20], factor=[1, 2]),
            methods={
                "a": handing,
                "b": partial(mark(scaled), shift=1),
                "c": mark(partial(scaled, factor=3)),
            },
            references=[PyReference("r", mark(partial(scaled, shift=-1)), from_subject=True)],
            cells=[Cell("power", "size", scenario="n=8,factor=1")],
            replicates=100,
            seed=1,
        )
        return run(record, workers)

    found, plain = result(batched, 2), result(lambda fit: fit, 1)
    same_rows(found, plain)
    assert found.verdicts["outcome"].tolist() == plain.verdicts["outcome"].tolist()


def test_the_other_doors():
    fit = batched(lambda x: stats.ttest_1samp(x, 0, axis=1))
    assert assert_valid(fit, draw=normal, truth="null", n=10).passed
    assert assert_agrees(batched(mean), mean, draw=normal, n=10, tolerance=1e-9).passed
    assert assert_agrees(batched(lambda x: x.mean(1)), np.mean, draw=normal, n=10).passed
    assert hunt(batched(mean), draw=normal, truth=0, space={"n": (3, 30)}, fits=4000).found
    assert batched(mean)(np.arange(3.0)).value == 1
    with pytest.raises(StudyError, match="must be a function"):
        batched(3)


def test_a_costly_call_is_not_made_for_each_sample():
    calls = []

    @batched
    def costly(x):
        calls.append(len(x))
        time.sleep(0.6 * (len(calls) == 7))
        return mean(x)

    ran(costly, replicates=40)
    assert calls[6] == 20


BATCHED = """
@batched
def fit(x):
    {}
    return {{"mean": Estimate(x.mean(axis=1), x.std(axis=1, ddof=1) / 10)}}
"""


def test_under_pytest_it_is_published_probed_and_reused(project):
    project.study(BATCHED.format("pass")).run().green()
    project.fast().green()
    project.edit("study_mean.py", "/ 10)", "/ 10.01)").fast().red("no longer gives the published")
    assert "its code or a value that it uses changed" in project.run().green().output
    assert "Reused 1,200" in project.run().green().output


def test_a_sample_that_hangs_or_kills_its_batch_is_found(project):
    once = "np.isclose(x[:, 0], draw(np.random.default_rng(seeds.seed(1, 'replicate', 'normal', 333)), 1)).any()"
    code = "from pytest_studies.runtime import seeds\n" + BATCHED.format(
        f"if {once}: time.sleep(60)"
    )
    project.study(code, timeout=0.3, failure_bound=0.01).run().green()
    assert project.table("failures.csv")["replicate"].tolist() == [333]
    project.edit("study_mean.py", "time.sleep(60)", "os._exit(3)")
    project.run().red("replicate 333 of 'normal' ended the fit process")


def test_a_plan_spreads_the_cost_of_a_call_over_a_batch(project):
    (study,) = model.load(project.study(BATCHED.format("pass")) / "study_mean.py")
    _, answers = planning.timed(study, skip_r=True)
    assert len(answers.rows) > 5
