"""Values keep their meaning on the way to R."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from pytest_studies import StudyError
from pytest_studies.runtime import rbridge

SCRIPT = """
describe <- function(data, ...) {
  x <- data$x
  list(class = class(x)[1], missing = is.na(x), rows = nrow(data), levels = as.character(levels(x)),
       values = if (is.character(x) || is.factor(x)) as.character(x) else as.double(x))
}
by_row <- function(data, ...) list(dim = dim(data), values = as.double(aperm(data)))
echo <- function(data, text, numbers, nested, nothing) {
  list(text = text, total = sum(numbers), inner = nested$a, absent = is.null(nothing), entry = data$b[2])
}
uniform <- function(data, ...) runif(3)
warns <- function(data, ...) { warning("careful"); 1 }
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    path = tmp_path_factory.mktemp("r") / "script.R"
    path.write_text(SCRIPT)
    return lambda name, data, seed=1, **arguments: (
        rbridge.embedded().script_function(path, name).bind(arguments)(data, seed)
    )


def column(values, dtype):
    return st.lists(values, max_size=6).map(lambda each: pd.Series(each, dtype=dtype))


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4) | st.just("NA")
COLUMNS = {
    "numeric": column(st.floats(), float)
    | column(st.none() | st.floats(allow_nan=False), "Float64"),
    "integer": column(st.integers(-(2**31) + 1, 2**31 - 1), "int64")
    | column(st.none() | st.integers(0, 255), "UInt8"),
    "logical": column(st.booleans(), bool) | column(st.none() | st.booleans(), "boolean"),
    "character": column(st.none() | TEXT, "string") | column(TEXT, object),
    "factor": column(
        st.none() | st.sampled_from(["b", "a", "é"]), pd.CategoricalDtype(["b", "é", "a"])
    ),
}


@pytest.mark.parametrize("kind", COLUMNS)
@given(data=st.data())
def test_a_column_makes_the_round_trip(call, kind, data):
    series = data.draw(COLUMNS[kind])
    found = call("describe", pd.DataFrame({"x": series}))
    assert (found["class"], found["rows"][0]) == ([kind], len(series))
    assert list(found["missing"] == 1) == list(series.isna())
    assert [
        value for value, gone in zip(found["values"], found["missing"], strict=True) if not gone
    ] == list(series.dropna())
    assert found["levels"] == (["b", "é", "a"] if kind == "factor" else [])


@given(st.lists(st.none() | st.integers(-(2**53), 2**53), max_size=4))
def test_large_and_missing_integers_stay_exact(call, values):
    found = call("describe", pd.DataFrame({"x": pd.array([-(2**31), *values], "Int64")}))
    assert [None if np.isnan(each) else int(each) for each in found["values"]] == [
        -(2**31),
        *values,
    ]


@given(
    arrays.arrays(
        st.sampled_from([float, np.int16, bool]), arrays.array_shapes(min_dims=2, max_dims=3)
    ),
    st.booleans(),
)
def test_an_array_keeps_its_shape_in_either_order(call, array, transposed):
    array = array.T if transposed else array
    found = call("by_row", array)
    assert tuple(found["dim"]) == array.shape
    np.testing.assert_array_equal(found["values"], array.ravel())


def test_dates_arrive_as_times(call):
    found = call("describe", pd.DataFrame({"x": pd.to_datetime(["1970-01-02", None])}))
    assert (found["class"], found["values"][0], found["missing"][1]) == (["POSIXct"], 86400, 1)


@pytest.mark.parametrize(
    "sample", [np.array([2**53 + 1]), np.array([1j]), {"a": object()}, np.array(["a\0b"], object)]
)
def test_what_r_cannot_hold_is_refused(call, sample):
    with pytest.raises(StudyError, match="R"):
        call("uniform", sample)


def test_arguments_stay_values_and_are_never_code(call):
    text = '"); stop("injected'
    found = call(
        "echo", {"b": np.arange(3)}, text=text, numbers=[1, 2.5], nested={"a": 4}, nothing=None
    )
    assert (
        found["text"],
        found["total"][0],
        found["inner"][0],
        found["absent"][0],
        found["entry"][0],
    ) == ([text], 3.5, 4, 1, 1)


def test_the_seed_decides_what_r_draws(call):
    first, again, other = (list(call("uniform", 0, seed)["point"]) for seed in (1, 1, 2))
    assert first == again != other


def test_a_warning_of_rs_is_one_of_pythons(call):
    with pytest.warns(rbridge.RWarning, match="careful"):
        call("warns", 0)
