"""Scenarios on a grid, and the declaration of equal methods."""

from functools import partial

import numpy as np
import pytest

from pytest_studies import Cell, RMethod, StudyError, StudyRecord, grid


def draw(rng, n, shift=0, spread=1):
    return n, shift, spread


def drawn(scenarios):
    return {name: (each.draw(None, each.n), each.truth) for name, each in scenarios.items()}


def test_each_function_is_given_the_factors_that_it_names():
    scenarios = grid(
        draw,
        truth=lambda shift: {"mean": shift},
        where=lambda n, spread: n > 5 or spread == 1,
        n=(5, 10),
        shift=0.5,
        spread={"narrow": 1, "wide": 3},
    )
    assert drawn(scenarios) == {
        "n=5,shift=0.5,spread=narrow": ((5, 0.5, 1), {"mean": 0.5}),
        "n=10,shift=0.5,spread=narrow": ((10, 0.5, 1), {"mean": 0.5}),
        "n=10,shift=0.5,spread=wide": ((10, 0.5, 3), {"mean": 0.5}),
    }


@pytest.mark.parametrize(
    "law",
    [
        lambda rng, size, shift: (size, shift),
        lambda rng, shift, *, n: (n, shift),
        lambda rng, **given: (given["n"], given["shift"]),
        partial(lambda rng, n, shift, other: (n, shift), other=1),
    ],
)
def test_a_law_may_take_its_size_and_factors_in_any_usual_way(law):
    assert drawn(grid(law, 0, n=[7], shift=[2])) == {"n=7,shift=2": ((7, 2), {"estimate": 0})}


def test_computed_levels_are_named_as_they_were_meant_and_passed_as_they_are():
    scenarios = grid(draw, 0, n=np.array([5]), shift=np.arange(2, 4) * 0.1)
    assert list(scenarios) == ["n=5,shift=0.2", "n=5,shift=0.3"]
    assert scenarios["n=5,shift=0.3"].draw(None, 5)[1] == 3 * 0.1


def test_grids_join_but_never_replace_a_scenario():
    first, second = grid(draw, 0, n=[5]), grid(draw, 0, n=[5], shift=[1])
    assert list(first | second) == list(dict(first) | second) == ["n=5", "n=5,shift=1"]
    with pytest.raises(StudyError, match=r"both sides of .* 'n=5'"):
        first | second | grid(draw, 1, n=[5, 6])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "at least one factor"),
        ({"shift": []}, "levels of the factor 'shift' must be distinct"),
        ({"shift": [1, 1.0]}, "must be distinct"),
        ({"shift": [[1, 2]]}, "give a dict of label to value"),
        ({"shift": ["a;b"]}, "a level of the factor 'shift'"),
        ({"scenario": [1]}, "the name of a factor"),
        ({"n": [5], "where": lambda n: False}, "the grid is empty"),
        ({"n": [5], "where": lambda m: True}, "where needs 'm', which is none of the factors 'n'"),
        ({"n": range(1000), "shift": range(1000)}, "1,000,000 scenarios"),
    ],
)
def test_each_fault_of_a_grid_is_named(arguments, message):
    with pytest.raises(StudyError, match=message):
        grid(draw, 0, **arguments)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"fit": print}, "both fit and methods"),
        ({"methods": {}}, "fit must be a function"),
        ({"methods": [print]}, "methods must be a dict"),
        ({"methods": {"a": "a.R"}}, r"methods\['a'\] must be a function or an RMethod"),
        (
            {"methods": {"a": RMethod("a.R", packages={"x": 1})}},
            r"packages\['x'\] must be a version",
        ),
        ({"gate": "welch"}, "gate must be a list"),
        ({"gate": ["welsh"]}, "Did you mean 'welch'"),
        ({"subject": "other"}, "subject names 'other'"),
        (
            {"scenarios": grid(draw, 0, n=[5], sift=[0, 1])},
            "the factor 'sift' is a parameter of neither",
        ),
        ({"scenarios": grid(draw, 0, n=[5.5])}, "n must be a whole number"),
        ({"scenarios": grid(draw, 0, shift=[1])}, "n is missing"),
        ({"scenarios": grid(draw, lambda: np.nan, n=[5])}, "must be a finite number, but is nan"),
        ({"scenarios": {}, "cells": [Cell("power", "a")]}, "scenario is missing"),
    ],
)
def test_each_fault_of_a_declaration_is_named(fields, message):
    valid = {"scenarios": grid(draw, 0, n=[5]), "methods": {"welch": print}}
    with pytest.raises(StudyError, match=message):
        StudyRecord(slug="a", replicates=10, seed=1, **valid | fields)
