"""A repair of the data file never changes a cross-check's answer in silence."""

import pytest
from test_crosschecks import Results, run_all

VISITS = "day,cost\n13/01/2021,1.5\n02/03/2021,2.5\n25/03/2021,4\n28/03/2021,9\n"
AMBIGUOUS = VISITS.replace("13/", "11/").replace("25/", "05/").replace("28/", "08/")
# How each side counts the three visits in March.
OWN_SPELLING = "(df.day.str[3:5] == '03').sum()", "sum(substr(d$day, 4, 5) == '03')"
PARSING = (
    "(pd.to_datetime(df.day, format='%d/%m/%Y', errors='coerce').dt.month == 3).sum()",
    "sum(months(as.Date(d$day, '%d/%m/%Y')) == 'March', na.rm = TRUE)",
)
ISO = (
    "(pd.to_datetime(df.day, format='%Y-%m-%d').dt.month == 3).sum()",
    "sum(months(as.Date(d$day, '%Y-%m-%d')) == 'March', na.rm = TRUE)",
)
SORTING = "(df.day >= '2021-03').sum()", "sum(d$day >= '2021-03')"
IGNORING = "(df.cost > 2).sum()", "sum(d$cost > 2)"


def case(sides, data=VISITS, yaml="", file="data.csv"):
    python, r = sides
    return {
        "python": f"import pandas as pd\ndef run(df):\n    return {{'n': {python}}}",
        "r": f"cv_emit(list(n = {r}), a$out)",
        "yaml": f"reproducibility: {{fresh_process: false}}\n{yaml}",
        "data": data,
        "file": file,
    }


THREE = {
    "own": case(OWN_SPELLING),
    "parsing": case(PARSING),
    "parsing_ambiguous": case(PARSING, AMBIGUOUS),
    "iso": case(ISO),
    "iso_told": case(ISO, AMBIGUOUS, "read: {dates: dmy}"),
    "sorting_told": case(SORTING, yaml="read: {dates: dmy}"),
    "ignoring": case(IGNORING, AMBIGUOUS),
    "delim": case(
        (IGNORING[0], "sum(read.delim(a$data)$cost > 2)"), VISITS.replace(",", "\t"), file="d.tsv"
    ),
    "csv2": case(
        (IGNORING[0], "sum(read.csv2(a$data)$cost > 2)"), VISITS.replace(",", ";").replace(".", ",")
    ),
    "own_cleaning": case(
        (
            "(df.cost.str.replace(',', '.').astype(float) > 2).sum()",
            "sum(as.numeric(sub(',', '.', d$cost)) > 2)",
        ),
        VISITS.replace("1.5", '"1,5"').replace("2.5", '"2,5"'),
    ),
}
# The case, and words of the refusal.
REFUSED = {
    "iso_ambiguous": (case(ISO, AMBIGUOUS), ["data.csv", "'day'", "read.dates"]),
    "sorting": (case(SORTING), ["data.csv", "'day'", "'13/01/2021'", "read.dates", "keep"]),
    "century": (
        case(
            ("pd.to_datetime(df.day, format='%Y-%m-%d').dt.year.min()", "1955"),
            VISITS.replace("2021", "55"),
        ),
        ["data.csv", "'13/01/55'", "two-digit year"],
    ),
}
DOUBTED = case(("len(df)", "nrow(d)"), VISITS + ",\n")


@pytest.fixture(scope="module")
def read(shared):
    project = shared()
    refused = {name: each for name, (each, _) in REFUSED.items()}
    run_all(project, THREE | refused | {"doubted": DOUBTED}, "-n", "2")
    return project


@pytest.mark.parametrize("name", THREE)
def test_each_side_gets_the_reading_that_it_was_written_for(read, name):
    results = Results(read, name)
    assert not results.failed
    assert results.rows["n"]["python"] == results.rows["n"]["r"] == 3


@pytest.mark.parametrize("name", REFUSED)
def test_dates_whose_reading_decides_the_answer_are_refused(read, name):
    detail = Results(read, name).failed["intake:read"]
    assert [word for word in REFUSED[name][1] if word not in detail] == [], detail


def test_a_repair_that_moves_the_answer_is_reported(read):
    results = Results(read, "doubted")
    assert "without its repairs, the file gives another 'n'" in results.text("verification_log.md")
    assert "other results" in results.text("methodology_statement.md")
