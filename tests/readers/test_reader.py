"""A file as people save it gives the clean file's values, or a message that names the cause."""

import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_studies import StudyError
from pytest_studies.evidence import cells, csvfile
from pytest_studies.readers import yamlfile
from pytest_studies.readers.table import ReadOptions, grid, read_table

CLEAN = "id,name,day,value,ok\n1,Ann,2021-03-14,1234.5,true\n2,José,2021-04-25,-2.25,false\n3,Bo,2021-12-01,,true\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, ReadOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        'a,b\n"x, y",1\n"z\nw",NA\n',
        ",x\nr1,1\nr2,inf\n",
        "x\n1\n2\n",
        "2019,2020\n1,2\n",
        "a,b\n1,\n2,\n",
    ],
)
def test_a_clean_file_is_read_as_pandas_reads_it_with_no_repair(read, tmp_path, text):
    table = read(text)
    pd.testing.assert_frame_equal(table.frame, pd.read_csv(tmp_path / "data.csv"))
    assert table.repairs == []


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeff" + CLEAN, {}),
        (SEMICOLONS, {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " | "), {}),
        ("sep=;\n" + SEMICOLONS, {}),
        (SEMICOLONS.replace(".", ","), {}),
        (SEMICOLONS.replace(".", ",").replace("1234", "1.234"), {}),
        (SEMICOLONS.replace(".", ",").replace("1234", "1\xa0234"), {}),
        (CLEAN.replace("1234.5", '"1,234.5"'), {}),
        (CLEAN.replace("-2.25", "\N{MINUS SIGN}2.25"), {}),
        ("Results, spring\n\n" + CLEAN, {}),
        ("Results, spring\n\n" + SEMICOLONS, {}),
        (CLEAN.replace("\n", ",,\n") + ",,,,,,\n", {}),
        (CLEAN.replace("\n2", "\n \n\n2"), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace(",,", ",n/a,"), {}),
        (CLEAN.replace(",,", ",.,"), {}),
        (CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"), {}),
        (
            CLEAN.replace("2021-03-14", "14/03/2021")
            .replace("2021-04-25", "25/04/2021")
            .replace("2021-12-01", "1/12/2021"),
            {},
        ),
        (CLEAN.replace("2021-03-14", "14 Mar 2021").replace("2021-04-25", "2021/04/25"), {}),
        (
            CLEAN.upper().partition("\n")[0] + "\n" + CLEAN.partition("\n")[2],
            {"respell": str.lower},
        ),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN + "Total,,,1232.25,\n", {"drop_rows": [5]}),
        (CLEAN.replace(",,", ",-999,"), {"missing": {"value": ["-999"]}}),
        ("a,b,c,d,e\n" + CLEAN, {"header_row": 2}),
    ],
)
def test_a_saved_variant_gives_the_clean_values_and_reports_its_repair(read, content, options):
    table = read(content, **options)
    pd.testing.assert_frame_equal(table.frame, read(CLEAN).frame)
    assert table.repairs


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "read.encoding"),
        ('a,b\n"1,234",x\n"5,678",y\n', r"'1,234' on line 2 .* read.decimal"),
        ("a;b\n1.234;x\n5.678;y\n", "read.decimal"),
        ("a;b\n1,5;2.5\n2;3\n", "decimal point.*decimal comma"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "read.dates"),
        ("a,b\n13/02/2024,1\n03/14/2024,2\n", "mixes day-first and month-first"),
        ("mass,time\nkg,s\n1,2\n3,4\n", r"line 2 .* units.* read.drop_rows"),
        (CLEAN + "Total,,,1232.25,\n", r"line 5 .* totals.* read.drop_rows"),
        ("country,x\nDE,1\nNA,2\n", "read.missing"),
        ("a,b\n" + "1,1\n" * 12 + "1,oops\n", r"'oops' on line 14 in column 'b'"),
        ("a,b\n1,2\n3,(4)\n", r"'\(4\)' on line 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n8,9,0\n", "line 3 has a filled cell beyond the header"),
        ("a,b\n1,2\n4,5,6,7\n8,9\n", "line 3 has a filled cell beyond the header"),
        ("x,y,z,\na,b,c,d\n1,2,3,4\n", "read.header_row"),
        ("a,a\n1,2\n", "repeats the name 'a'"),
        ("a,b;c\nd,e;f\n", "read.separator"),
        ('a,b\n1,"open\n2,x\n', "line 2 has a quote"),
        ('a,b\n1,"open\n2,"x"\n3,y\n', "line 2 has a quote"),
        ('a,b\n"two\nlines",1\nx,2\ny,(3)\n', r"'\(3\)' on line 5"),
        ("a,b\n13/01/55,1\n20/06/62,2\n", "'13/01/55' in column 'a' has a two-digit year"),
        ("a,b\n3-Mar-99 10:30,1\n", "two-digit year"),
        ("g,v\na,1\nb,4\n,5\n", "line 4 holds the sum"),
        ("g,v\na,1\nb,2\nc,6\nGesamt,9\n", "line 5 holds the sum"),
        ("g,v,w\na,1,2\nb,2,7\nSource: our survey\n", "line 4 holds only"),
        ("g,v\nAll,9\na,1\nb,2\nc,6\n", "line 2 holds the sum"),
        ("g;v;w\na;1,114;1\nb;2,22;5\nc;6,4;3\nZusammen;9,73;7\n", "line 5 holds the sum"),
        (
            "id,year,age,v\n1,2001,30,1\n2,2002,41,2\n3,2003,50,6\n,2003,44,9\n",
            "line 5 holds the sum",
        ),
        ("g,v\na,1\nb,2\nc,7\nAll,10\nSD,3.2\n", "line 5 holds the sum"),
        ("g,v\na,1\nb,2\nc,6\nd,1\nAverage,2.5\n", "line 6 holds the mean"),
        ("a,b\n", "no data rows"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_or_broken_file_names_itself_the_place_and_the_key(read, content, message):
    with pytest.raises(StudyError, match=f"data.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a\n1,5\n2\n3,25\n", {}, [1.5, 2, 3.25]),
        ("a;b\n1.234;x\n5;y\n", {"decimal": ","}, [1234, 5]),
        ("a;b\n1.234;0,5\n5;1\n", {}, [1234, 5]),
        ("a,b\n007,1\n12,2\n", {}, ["007", "12"]),
        ("a,b\n007,1\n12,2\n", {"types": {"a": "number"}}, [7, 12]),
        ("a,b\nDE,1\nNA,2\n", {"missing": {"a": []}}, ["DE", "NA"]),
        ("a,b\nNone,1\nsome,2\n", {}, ["None", "some"]),
        ("a,b\n01/02/2024,1\n", {"dates": "mdy"}, ["2024-01-02"]),
        ("a,b\n01/02/2024,1\n", {"dates": "keep"}, ["01/02/2024"]),
        ("a,b\nx,1\ntotal,2\n", {"drop_rows": []}, ["x", "total"]),
        ("a,b\nx,1\ny,2\nz,3\n", {}, ["x", "y", "z"]),
        ("a\n1\n-1\n1\n0\n1\n", {}, [1, -1, 1, 0, 1]),
        ("a\n1\n2\n6\n9\n", {"drop_rows": []}, [1, 2, 6, 9]),
        ("a,b\n007,1\n", {"repair": False}, [7]),
    ],
)
def test_what_a_key_or_the_rest_of_the_file_settles(read, content, options, expected):
    assert list(read(content, **options).frame["a"]) == expected


def test_values_that_differ_only_in_case_warn(read):
    assert "'Treated'" in read("a\ntreated\nTreated\ncontrol\n").warnings[0]


def test_workbooks_parquet_and_gzip(read, tmp_path):
    clean = read(CLEAN).frame
    book = openpyxl.Workbook()
    book.create_sheet("blank", 0)
    for row in [
        ["A title"],
        [],
        list(clean),
        *clean.astype(object).where(clean.notna(), None).to_numpy().tolist(),
    ]:
        book["Sheet"].append(row)
    book["Sheet"]["C4"] = datetime.datetime(2021, 3, 14)
    book.save(tmp_path / "data.XLSX")
    clean.to_parquet(tmp_path / "data.parquet")
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in ("data.XLSX", "data.parquet", "data.csv.gz"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name).frame, clean)
    book["blank"]["A1"] = "=1+1"
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(StudyError, match=r"read\.sheet"):
        read_table(tmp_path / "two.xlsx")
    with pytest.raises(StudyError, match="formula in A1 has no stored value"):
        read_table(tmp_path / "two.xlsx", ReadOptions(sheet="blank"))
    for name in ("bad.xlsx", "bad.parquet", "bad.csv.gz"):
        with pytest.raises(StudyError, match=name):
            read("not so", name)


def test_a_wider_line_far_down_is_seen_and_a_file_past_the_limit_is_refused(read, monkeypatch):
    long = "a,b\n" + "1,1\n" * 400
    assert read(long + "2,2,,,,,\n").frame.shape == (401, 2)
    with pytest.raises(StudyError, match="line 402 has a filled cell beyond"):
        read(long + "2,2,2\n")
    monkeypatch.setattr(grid, "MOST_CELLS", 10)
    with pytest.raises(StudyError, match="over"):
        read(CLEAN)


@given(
    st.lists(st.floats(allow_nan=False), min_size=2, max_size=6),
    st.text("=+-@'a1, \"\n", min_size=1),
)
def test_our_tables_come_back_to_the_bit_and_hold_no_formula(tmp_path_factory, numbers, text):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    csvfile.write(pd.DataFrame({"scenario": text, "x": numbers}), path)
    found = csvfile.read(path)
    assert (list(found["scenario"]), list(found["x"])) == ([text] * len(numbers), numbers)
    assert not cells.as_text(text).startswith(("=", "@"))
    users = read_table(path, ReadOptions(only=["x"], separator=",", drop_rows=[]))
    np.testing.assert_array_equal(users.frame["x"], numbers)


def loaded(tmp_path, text):
    (path := tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    section = yamlfile.load(path, problems := yamlfile.Problems())
    problems.require_none(path)
    return yamlfile.inferred(section)


def test_a_yaml_scalar_that_is_tagged_as_text_stays_text(tmp_path):
    text = "a: !!str 010\nb: !!str 1e-6\nc: 010\nd: 1_000.5\ne: 10\xa0km"
    assert loaded(tmp_path, text) == {
        "a": "010",
        "b": "1e-6",
        "c": 10,
        "d": 1000.5,
        "e": "10\xa0km",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n  b: 1_.5", "a.b: '1_.5' on line 2 is not a number"),
        ("a: 1__0e3", "on line 1 is not a number"),
        ("a: 1\nb:\xa02\nc: 3", r"U\+00A0 \(no-break space\) on line 2, column 3"),
        ("a:\n\xa0\xa0b: 2", "on line 2, column 1"),
        ("a:\n  -\u202fb", r"U\+202F .* on line 2, column 4"),
    ],
)
def test_yaml_that_only_looks_right_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(StudyError, match=message):
        loaded(tmp_path, text)
