"""The fitting loop and the table of answers, on a design that is neither study nor benchmark."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from pytest_studies import StudyError
from pytest_studies.engine import compare, telling
from pytest_studies.engine.design import Design, Lost, Method, Sample, Task
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import KEY, Answers
from pytest_studies.judging.failures import Failure


class Halve(Method):
    name, ingredients = "halve", None

    def __init__(self):
        self.calls = []

    def batches(self, samples):
        return [samples]

    def fit(self, samples, calling):
        self.calls.append([each.data for each in samples])
        return [
            {3: ArithmeticError, 103: KeyError}.get(each.data, each.data) / 2 for each in samples
        ]


@dataclass(eq=False)
class Counting(Task):
    ingredients = None

    def draw(self, replicate):
        return [Sample(self, replicate, 100 * self.number + replicate, seed=0, size=1)]


class Toy(Design):
    batch, folder = 4, Path()

    def __init__(self, *, recording=True):
        self.method, self.written, self.recording = Halve(), {}, recording
        self.tasks = [Counting(name, at, 3, [self.method]) for at, name in enumerate("ab")]
        self.tasks[0].replicates = 5

    parcel = answers = adopted = None

    def load(self):
        return {}

    def is_loss(self, error):
        return isinstance(error, TypeError)

    def sheet(self):
        return self

    def keep(self, samples):
        pass

    def add(self, sample, step, answer):
        self.written[sample.task.name, sample.replicate] = answer

    def contents(self):
        return {}, {}


def test_batches_cross_tasks_and_one_that_raises_is_fitted_singly():
    design = Toy()
    shard = Remote(design, None).fit(Request(design.spans()))
    assert design.method.calls == [[0, 1, 2, 3], [0], [1], [2], [3], [4, 100, 101, 102]]
    lost = design.written.pop(("a", 3))
    assert (type(lost), lost.error_type) == (Lost, "TypeError")
    assert design.written == {
        **{("a", each): each / 2 for each in (0, 1, 2, 4)},
        **{("b", each): 50 + each / 2 for each in range(3)},
    }
    assert shard.spans == design.spans()


def test_a_shard_ends_with_its_time_and_says_how_far_it_got():
    design = Toy()
    shard = Remote(design, None).fit(Request(design.spans(), seconds=0))
    assert shard.spans == [Span(0, 0, 4, ("halve",))]


def test_without_recording_a_loss_stops_the_run_and_is_named():
    design = Toy(recording=False)
    with pytest.raises(StudyError, match="the fit of 'halve' to replicate 3 of 'a' failed"):
        Remote(design, None).fit(Request(design.spans()))


def answers(*rows, lost=()):
    frame = pd.DataFrame(rows, columns=[*KEY, "estimate", "std_error"])
    return Answers(frame, [Failure("m", places, at, "", "error", "why") for places, at in lost])


ROWS = [("m", "a", "e", 0, 1.0, 0.1), ("m", "a", "e", 1, 2.0, 0.1), ("o", "a", "e", 1, 3.0, 0.1)]


def test_a_split_is_by_method_place_and_replicate():
    whole = answers(*ROWS, lost=[(("a", "b"), 2)])
    inside, outside = whole.split({"a": [Span(0, 1, 3, ("m",))]})
    assert (list(inside.rows["estimate"]), list(outside.rows["estimate"])) == ([2], [1, 3])
    assert [[each.places for each in side.failures] for side in (inside, outside)] == [
        [("a",)],
        [("b",)],
    ]


def test_answers_are_compared_by_key_in_any_order():
    assert compare.difference(answers(*ROWS), answers(*ROWS[::-1]), 1e-9) is None
    swapped = answers(ROWS[0], (*ROWS[1][:4], 3.0, 0.1), (*ROWS[2][:4], 2.0, 0.1))
    assert compare.difference(answers(*ROWS), swapped, 1e-4) == (
        "estimate was 2.0 and is now 3.0, for implementation m, scenario a, estimand e, replicate 1"
    )
    failing = answers(*ROWS[1:], lost=[(("a",), 0)])
    assert "replicate 0 of 'a' fails now: why" in compare.difference(answers(*ROWS), failing, 1)


def test_an_interval_at_any_level_is_compared_in_standard_errors():
    def with_end(end):
        return Answers(answers(*ROWS).rows.assign(**{"ci_lower at 0.9": end}))

    assert "ci_lower at 0.9 was" in compare.difference(with_end(1e6), with_end(1e6 + 0.01), 1e-4)


def test_the_probe_picks_the_extremes_of_what_it_refits():
    design, in_r = Toy(), Halve()
    in_r.name, in_r.in_r = "r", True
    design.tasks[0].methods = [design.method, in_r]
    errors = {"halve": [0, 1, 0, 0, -1], "r": [0, 0, 9, -9, 0]}
    rows = [(name, "a", "e", *each, 1) for name in errors for each in enumerate(errors[name])]
    stored, tried = Answers(answers(*rows).rows.assign(truth=0)), design.spans(["r"])[:1]
    picks = telling.replicates(design, stored, tried)
    assert picks == [Span(0, at, at + 1, ("halve",)) for at in (1, 4)]
