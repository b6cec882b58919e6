import csv
import io
import itertools
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evo_lib as evo
from evo_lib.dataset.reading import sources

NAN = np.nan
CLEAN = pd.DataFrame(
    {
        "price": [1234.5, -0.25, 18.0, 7.125, 20500.75, 3.5] * 3,
        "town": ["Köln", "New York", "None", "Köln", "None", "New York"] * 3,
        "count": [1200, 3, 45, 950, 12, 7] * 3,
        "size": [1.5, NAN, 2.5, 3.25, 4.0, 0.5] * 3,
        "day": pd.date_range("2024-01-10", periods=18, unit="us"),
        "sold": ["yes", "no"] * 9,
    }
)


def read(content, **options):
    return evo.read_table(content.encode(), **options)


def cells_of(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


def column(*cells, separator="\t", **options):
    text = f"x{separator}n\n" + "".join(f"{cell}{separator}1\n" for cell in cells)
    return cells_of(read(text, **options))["x"]


def test_the_shared_tables_read_as_expected_with_no_options(shared):
    for name, expected in json.loads((shared / "tables/expected.json").read_text()).items():
        frame = evo.read_table(shared / "tables" / name)
        data = evo.load(shared / "tables" / name, expected["target_position"])
        ids = [at for at, n in enumerate(frame) if data.reasons.get(n, "").endswith(" id")]
        del expected["linear_5fold"], expected["target_position"]
        assert expected == {
            "header": frame.columns[0] != "column 0",
            "rows": len(frame),
            "columns": frame.shape[1],
            "numeric_columns": frame.select_dtypes("number").shape[1],
            "missing_cells": frame.isna().sum().sum(),
            "task": data.task,
            "id_positions": ids,
        }, name


@given(
    separator=st.sampled_from(",;\t| "),
    marks=st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0")]),
    blank=st.sampled_from(["", "?", "NA", "n/a", "NULL", "-", "#DIV/0!"]),
    date=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Sales report"], []], [["Rows", "18"], ["By", "Sales"], []]]),
    below=st.sampled_from([[], [[], ["Source: our own books"]]]),
    header=st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(
    separator, marks, blank, date, encoding, ending, quoting, above, below, header
):
    def spell(cell):
        if isinstance(cell, str | pd.Timestamp):
            return cell if isinstance(cell, str) else cell.strftime(date)
        if np.isnan(cell):
            return blank or ("?" if separator == " " else "")
        return f"{cell:,}".translate({ord("."): marks[0], ord(","): marks[1]})

    rows = [[spell(cell) for cell in row] for row in CLEAN.itertuples(index=False)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(above + [list(CLEAN)] * header + rows + below * (separator != " "))
    frame = evo.read_table(text.getvalue().encode(encoding))
    assert list(frame) == (list(CLEAN) if header else [f"column {at}" for at in range(6)])
    pd.testing.assert_frame_equal(frame.set_axis(CLEAN.columns, axis=1), CLEAN)


XY = {"x": [1, 3, 6], "y": [2.5, 4.5, 1.5]}
AB = {"a": ["p q", "r", "r"], "b": [1, 2, 5]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sep=;\nx;y\n1;2,5\n3;4,5\n6;1,5", XY),
        ("# x y\n1 2.5\n3 4.5\n6 1.5", XY),
        ("# made today, by us\nx,y\n1,2.5\n# later, more\n3,4.5\n#5,5\n6,1.5", XY),
        (",,,\n,Title,,\n,x,y,\n,1,2.5,\n,,,\n,3,4.5,\n,6,1.5,", XY),
        ("x,y\n1,2.5,\n3,4.5,\n6,1.5,", XY),
        ("x,y,\n1,2.5\n3,4.5\n6,1.5", XY),
        (" x , y \nkg,m\n1 , 2.5\n3,4.5\nx,y\n6,1.5".replace(" x , y ", "x,y"), XY),
        ("x,y\n1,2.5\n3,4.5\n6,1.5\nTotal,8.5", XY),
        ("x,y\n,-\n1,2.5\n3,4.5\n6,1.5", XY),
        ("x,y\n1,2.5\n3,4.5\n6,1.5\nTotal,9", XY),
        ("x,y\n-,-\n1,2.5\n3,4.5\n6,1.5", XY),
        ("x,y\nUnits,\nx_code,y_code\n1,2.5\n3,4.5\n6,1.5", XY),
        ("x y\n1 2,5\n3 4,5\n6 1,5", XY),
        ("| x | y |\n|---|---|\n| 1 | 2.5 |\n| 3 | 4.5 |\n| 6 | 1.5 |", XY),
        ("Rows,3\nBy,us\n\nx,y\n1,2.5\n3,4.5\n6,1.5", XY),
        ("#a note, long\n" * 400 + "x,y\n1,2.5\n3,4.5\n6,1.5".replace("\n", ",\n") + ",", XY),
        ("One of many lines of title\n" * 12 + "x,y\n1,2.5\n3,4.5\n6,1.5", XY),
        ("Sales, north\n\nx,y\n1,2.5\n3,4.5\n6,1.5", XY),
        ("a,b\np q,1\n\na,b\nr,2\nr,5", AB),
        ("a,b\nNA,1\n,2\nlow,3", {"a": ["NA", None, "low"], "b": [1, 2, 3]}),
        ("a    b\np q  1\nr    2\nr    5", AB),
        ('a,b\n"p\nq",1\nr,2\n R ,5', AB),
        ('"a" "b"\n"1" "p q" 1\n"2" "r" 2\n"3" "r" 5', {"column 0": [1, 2, 3], **AB}),
        (",a,b\n0,p q,1\n1,r,2\n2,r,5", {"column 0": [0, 1, 2], **AB}),
        ("a,a\n1,2\n4,3", {"a": [1, 4], "a (2)": [2, 3]}),
        ("#,a\n#f00,1\n#0f0,2", {"#": ["#f00", "#0f0"], "a": [1, 2]}),
        ("0,1,2\n5,3,1\n2,8,4", {"0": [5, 2], "1": [3, 8], "2": [1, 4]}),
        ("n,2019,2020\np,5,3\nq,2,8", {"n": ["p", "q"], "2019": [5, 2], "2020": [3, 8]}),
        ("n,2024-01-01\np,5\nq,2", {"n": ["p", "q"], "2024-01-01": [5, 2]}),
        ("a,b\np,q\np,r\np,q", {"a": ["p", "p", "p"], "b": ["q", "r", "q"]}),
        ("p,q\n" * 6, {"column 0": ["p"] * 6, "column 1": ["q"] * 6}),
        ("a,b,c\n1,2,3\n4,5\n7,9,8", {"a": [1, 4, 7], "b": [2, 5, 9], "c": [3, None, 8]}),
        ("a,b\nBob,\nEve,2\nAl,5", {"a": ["Bob", "Eve", "Al"], "b": [None, 2, 5]}),
        ("a,b\np;q,1\nr;s,2", {"a": ["p;q", "r;s"], "b": [1, 2]}),
        ("p, q;1\nr, s;2\nr, s;5", {"column 0": ["p, q", "r, s", "r, s"], "column 1": [1, 2, 5]}),
        ('a,b\n"p,\nq, r, s",1\nr,2', {"a": ["p, q, r, s", "r"], "b": [1, 2]}),
        ('a b\n"p; q" 1\n"r; s" 2', {"a": ["p; q", "r; s"], "b": [1, 2]}),
        ('1,"p; q"\n2,"r; s"', {"column 0": [1, 2], "column 1": ["p; q", "r; s"]}),
        ("555 1234\t1\n555 9876\t0", {"column 0": ["555 1234", "555 9876"], "column 1": [1, 0]}),
        ("a b\np 1,5\nq 2,5", {"a": ["p", "q"], "b": [1.5, 2.5]}),
        ("Rate,100\nBy,us\nn,x,y\np,1,2.5\nq,3,4.5\nr,6,1.5", {"n": ["p", "q", "r"], **XY}),
        (",a,b\n1,p,q\n2,p,r", {"column 0": [1, 2], "a": ["p", "p"], "b": ["q", "r"]}),
        ("n,2020,2019\np,5,3\nq,2,8", {"n": ["p", "q"], "2020": [5, 2], "2019": [3, 8]}),
        ("a,b\np;q;r;s,1\nt;u;v;w,2", {"a": ["p;q;r;s", "t;u;v;w"], "b": [1, 2]}),
        ("2019,2020", {"column 0": [2019], "column 1": [2020]}),
        ("age\n30\n41", {"age": [30, 41]}),
    ],
    ids=itertools.count(),
)
def test_layouts(text, expected):
    assert cells_of(read(text)) == expected


def test_a_stray_word_does_not_turn_the_first_row_into_a_header():
    assert read("about 5,3,1,4\n4,3,2,1\n6,1,2,2\n7,2,2,1").shape == (4, 4)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,200.50", "($40)", "5-", "−2", "1e3"], [1200.5, -40, -5, -2, 1000]),
        (["12%", "0,5 %", "1'000", "1,00,000.5", "１２．５"], [0.12, 0.005, 1000, 100000.5, 12.5]),
        (["100", "3.125", "25"], [100, 3.125, 25]),
        ([*map(str, range(940, 950)), "1,200"], [*range(940, 950), 1200]),
        (["950", "$1,200"], [950, 1200]),
        (["950", "1.200", "1.200.000"], [950, 1200, 1200000]),
        (["mW", "MW", "mW"], ["mW", "MW", "mW"]),
        (["3.1", "3.10", "beta"], ["3.1", "3.10", "beta"]),
        (["+", "-"], ["+", "-"]),
        (["05.00.00", "06.00.00"], ["05.00.00", "06.00.00"]),
        (["13:45", "1:30 AM", "2 days 00:00:01"], [*pd.to_timedelta([49500, 5400, 172801], "s")]),
        (["25/03/50", "25/03/04"], [pd.Timestamp("1950-03-25"), pd.Timestamp("2004-03-25")]),
        (["25/03/24", "25/03/40"], [pd.Timestamp("2024-03-25"), pd.Timestamp("2040-03-25")]),
        (["2024-03-14 05:30 EST"], [pd.Timestamp("2024-03-14 05:30")]),
        (["1:05.5", "12:00.25"], [*pd.to_timedelta([65.5, 720.25], "s")]),
        (["Mar-10", "04/2011"], [pd.Timestamp("2010-03-01"), pd.Timestamp("2011-04-01")]),
        ([*range(20240101, 20240113)], [*pd.date_range("2024", periods=12)]),
        ([*range(20240121, 20240141)], [*range(20240121, 20240141)]),
        (["0,125", "1,200"], [0.125, 1.2]),
        (["1.125", "2.375"], [1.125, 2.375]),
        (["2020_01", "2020_02"], ["2020_01", "2020_02"]),
        (["00501", "10001"], ["00501", "10001"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["10-14", "15-19"], ["10-14", "15-19"]),
        (["EU", "NA", "n/a"], ["EU", "NA", None]),
        (["Na", "K"], ["Na", "K"]),
        (["male", "NA", "female", "?"], ["male", None, "female", None]),
        (["None", "mild", "unknown"], ["None", "mild", "unknown"]),
        (["1", "None", "unknown"], [1, None, None]),
        (["Yes", "yes", " YES ", "yes.", "yes"], ["yes"] * 5),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["TRUE", "false", "?"], [True, False, None]),
        (["3/14/2024 12:05:09 am"], [pd.Timestamp("2024-03-14 00:05:09")]),
        (["01.02.2024"], [pd.Timestamp("2024-02-01")]),
        (["3/14/2024 1:30 PM"], [pd.Timestamp("2024-03-14 13:30")]),
        (
            ["2024-03-14T12:00:00+02:00", "2024-03"],
            [*pd.to_datetime(["2024-03-14 12:00+02:00", "2024-03-01 00:00+02:00"])],
        ),
    ],
)
def test_cells(cells, expected):
    assert column(*cells) == expected


def test_every_guess_can_be_overruled():
    assert column("1.234", "5.678", separator=";", decimal=",") == [1234, 5678]
    assert column("1,234", "5,678", decimal=",") == [1.234, 5.678]
    assert column("01/02/2024", dayfirst=False) == [pd.Timestamp("2024-01-02")]
    assert column("-999", "3", missing=[-999]) == [None, 3]
    assert column("NA", "?", "b", missing=[]) == ["NA", "?", "b"]
    assert column("01", "1.50", text="x") == ["01", "1.50"]
    assert column("a", "A", "b", match_case=True) == ["a", "A", "b"]
    assert cells_of(read("9:9\n7:5\n1:2", separator=":", skip=1, header=True)) == {
        "7": [1],
        "5": [2],
    }
    assert read("a,b\n1,2", header=False).shape == (2, 2)
    assert list(evo.read_table("я,b\n1,2".encode("cp1251"), encoding="cp1251")) == ["я", "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a;b\n1.234;1\n5.678;2", "'1.234' may mark decimals or thousands. Pass decimal="),
        (b"a,b\n01/02/2024,1\n03/04/2024,2", "'01/02/2024' may start with the day.*dayfirst="),
        (b"a,b\n1,x\n2,y,z\n3,x\n4,y", "Line 3 has 3 cells"),
        (b"a,b,c\n1,2,x\n2,y\n3,4,x\n4,5,y", "Line 3 has 2 cells"),
        (b"a b c\n1 2 3\n4 5\n7 9 8\n1 1 1", "Line 3 has 2 cells"),
        (b'a,b\n1,x\n2,"y\n3,x\n4,y\n', "Line 3 opens a quote"),
        (b'a,b,c\n1,"x,1\n2,"y,2\n3,x,3\n4,y,4\n', "Line 2 opens a quote"),
        (b"a,b\n1,2\n4,6\n7,1\n\nc,d\n8,3\n9,9", "second table seems to start at line 6"),
        (b"Rows,2\nSize,9\n\nn,y\np,1\nq,2\nr,4\ns,0", "second table.*line 4.*skip="),
        (b"a,b\n1,5,2,5\n2,5,3,1\n1,2,1,4", "header names 2 columns, but the rows have 4"),
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"a,b\n", "no rows"),
        (b'[{"a": 1, "b": 2}]', "no table of text"),
        (b"\x1f\x8b\x08\0\0\0", "cannot be opened as an archive"),
        (b"PK\x03\x04 torn", "cannot be opened as an archive"),
        (b"\xd0\xcf\x11\xe0 torn", "cannot be opened as a workbook"),
        (b"a;b\n120;1\n20,100;2", "'20,100' may mark decimals"),
        (b"1," * 10_001, "more than 10,000 columns"),
        (b"a,b\n" + b"1,x\n" * 200_000 + b"2," + b"y" * 5_000_000, "line has more than 2,097,152"),
        (b'a,b\n1,x\n2,"y\n' + b"1,some words\n" * 400_000, "Line 3 opens a quote"),
    ],
    ids=itertools.count(),
)
def test_a_doubtful_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        evo.read_table(content)


def test_the_size_limit_is_checked_before_reading(monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "LARGEST_FILE", 5)
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="more than 5 bytes"):
        evo.read_table(tmp_path / "t.csv")


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Sales")
    for row in [["Sales report"], [], list(CLEAN), *CLEAN.astype(object).to_numpy()]:
        sheet.append([None, *(None if pd.isna(cell) else cell for cell in row)])
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_workbook_gives_its_largest_sheet_and_names_the_others():
    frame = evo.read_table(workbook())
    pd.testing.assert_frame_equal(frame, CLEAN)
    assert "sheet='Sales', and not ['Sheet']" in frame.attrs["notes"][0]
    with pytest.raises(ValueError, match="Did you mean 'Sales'"):
        evo.read_table(workbook(), sheet="sale")


@pytest.mark.parametrize("corner", [b"XFD1048576", b"XFD5000"])
def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(corner):
    far = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook())) as old, zipfile.ZipFile(far, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="G21"', b'r="' + corner + b'"'))
    with pytest.raises(ValueError, match="stray cell far from the table"):
        evo.read_table(far.getvalue())


def test_paths_bytes_open_files_and_frames_read_alike(tmp_path):
    CLEAN.to_csv(path := tmp_path / "täble [1].CSV", index=False)
    content = path.read_bytes()
    as_text = pd.read_csv(path, dtype=str, keep_default_na=False)
    for source in (path, str(path), memoryview(content), io.StringIO(content.decode()), as_text):
        pd.testing.assert_frame_equal(evo.read_table(source), CLEAN)


def test_a_late_doubtful_number_in_a_long_table_is_not_guessed():
    with pytest.raises(ValueError, match="may mark decimals or thousands"):
        read("a;b\n" + "3;4\n" * 4000 + "1.200;5")


@pytest.mark.parametrize(
    ("late", "outcome"),
    [
        ("q,2", "Too short.*line 3003"),
        ("q,2,3,4", "Line 3003 has 4 cells"),
        (",,", "Passed over.*line 1, 3003"),
        ("# so, far, good", "Passed over.*line 1, 3003"),
        ("q,oops,2", "'oops' is no usable number"),
        ('"q,1,2\n"r,1,2', "Line 3003 opens a quote"),
    ],
)
def test_an_odd_row_deep_in_a_long_table_is_named(late, outcome):
    rows = "".join(f"p,{n}.5,3\n" for n in range(2999))
    try:
        said = read(f'A title\na,b,c\n"two\nlines",1,2\n{rows[:-11]}{late}\n{rows}').attrs["notes"]
    except ValueError as error:
        said = [str(error)]
    assert re.search(outcome, " ".join(said))


@pytest.mark.parametrize(
    "options",
    [
        *({"separator": wrong} for wrong in ("", "tab", 9, "\n")),
        *({"skip": wrong} for wrong in (-1, 1.5, 10**30)),
        *({"encoding": wrong} for wrong in ("utf-9", 8, "hex", "")),
        *({"header": 0}, {"sheet": 1.5}, {"decimal": ";"}, {"dayfirst": "yes"}),
        *({"missing": [None]}, {"text": "c"}, {"text": None}, {"match_case": 1}),
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(options))} must be"):
        read("a,b\n1,2", **options)


@pytest.mark.parametrize(
    "source", [None, 3, [1], "", "absent.csv", "a,b\n1,2" * 999, "."], ids=itertools.count()
)
def test_a_bad_source_is_named(source):
    with pytest.raises((TypeError, FileNotFoundError), match=r"^source must be"):
        evo.read_table(source)


SHOPS = "shop,x,y\n" + "".join(f"s{n},{n * 7 % 20 + 0.5},{n % 2}\n" for n in range(20))


@pytest.mark.parametrize("row", ["# 2 shop,3.5,1", "Total,3.5,1", "Mean Girls,10.5,0"])
def test_a_full_record_is_kept_whatever_its_name(row):
    assert read(SHOPS + row).shop.iloc[20] == row.split(",")[0]


@pytest.mark.parametrize("row", ["Total,200,10", "Mean,10,0.5", "Sum,3.5,", "# so, far, good"])
def test_totals_and_comments_are_passed_over_with_a_note(row):
    frame = read(SHOPS + row)
    assert len(frame) == 20
    assert "line 22" in frame.attrs["notes"][-1]


@pytest.mark.parametrize(
    "text",
    [
        SHOPS + "All,200,10\nAverage,10,0.5\nSource: our books",
        SHOPS + "Mean,10,0.5\nSD,5.9,0.5\nMax,19.5,1",
        SHOPS + ",200,10",
        SHOPS + "\nSource: our books\nNote: rounded, so far",
        SHOPS.replace("s0,", "Total,200,10\ns0,"),
        SHOPS.replace("s9,", "Subtotal,76.5,4\ns9,") + "Subtotal,123.5,6\nTotal,200,10",
    ],
    ids=itertools.count(),
)
def test_totals_of_every_shape_are_no_records(text):
    pd.testing.assert_frame_equal(read(text), read(SHOPS))


def test_a_last_row_is_no_total_by_chance():
    assert len(read("size,kind\n" + "".join(f"{2**n},k\n" for n in range(14)))) == 14
    assert len(read("item,sign\n" + "a,1\nb,-1\n" * 9 + "c,1\nd,1\ne,-1")) == 21
    assert len(read(SHOPS + "Average,10,1\ns,3,0")) == 22


def test_uneven_wavelengths_are_a_header():
    rows = [np.arange(20) ** 1.1 + 900, *np.random.default_rng(0).random((12, 20))]
    assert len(read("\n".join(",".join(map(str, row)) for row in rows))) == 12


@pytest.mark.parametrize(
    ("header", "rows"), [("length,spam", "{},spam\n7,ham\n"), ("x,c,y", "{},c,Y\n7,a,N\n")]
)
def test_a_name_may_also_be_a_value(header, rows):
    assert list(read(header + "\n" + "".join(map(rows.format, range(9))))) == header.split(",")


def test_a_first_row_that_holds_the_target_is_the_header():
    data = evo.load(b"smoker,churn\n" + b"smoker,churn \nnever,stay\nnever,churn\n" * 9, "churn")
    assert data.features == ["smoker"]


def test_numbers_beside_the_target_are_names():
    data = evo.load(b"4,5,9,y\n" + b"1,3,2,7.5\n6,0,8,1\n3,1,1,2\n" * 5, "y")
    assert data.features == ["4", "5", "9"]


def test_an_odd_row_past_the_first_megabytes_is_named():
    rows = f"{'p' * 100},1.5,3\n" * 25_000
    assert "line 25002." in read(f"a,b,c\n{rows}q,2\n{rows}").attrs["notes"][-1]


def test_the_target_finds_the_header_below_lines_that_look_like_records():
    data = evo.load(b"Rows,20\nSize,9\n\nkind,y\n" + b"p,1.5\nq,2\nr,4\np,3\n" * 5, "y")
    assert data.features == ["kind"] and len(data.train) + len(data.test) == 20


def test_an_unusual_separator_is_asked_for():
    with pytest.raises(ValueError, match="name the separator="):
        evo.load(b"kind~y\n" + b"p~1\nq~2\n" * 9, "y")


def test_the_questions_of_a_qualtrics_export_are_no_data():
    ids = ",".join(f'"{{""ImportId"":""Q{n}""}}"' for n in range(3))
    frame = read(f"x,c,y\nWhat is x?,Which c?,Happy?\n{ids}\n" + "1,a,yes\n2,b,no\n" * 9)
    assert cells_of(frame) == {"x": [1, 2] * 9, "c": ["a", "b"] * 9, "y": ["yes", "no"] * 9}


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_single_quotes(quoting, repeats):
    frame = pd.DataFrame({"a": ["p, q", "it's", "r"] * repeats, "b": [1, 2, 5] * repeats})
    assert cells_of(read(frame.to_csv(index=False, quotechar="'", quoting=quoting))) == cells_of(
        frame
    )


def test_backslashes_and_apostrophes_are_text():
    for cells in (["C:\\p\\", "D:\\"], ["'90s", "Jones'"]):
        assert column(*cells, separator=",") == cells
    assert column('"C:\\p\\"', '"D:\\"', separator=",") == ["C:\\p\\", "D:\\"]


@pytest.mark.parametrize("source", [b"a,b\n1,2", CLEAN], ids=["text", "frame"])
def test_only_a_workbook_has_sheets(source):
    with pytest.raises(ValueError, match=r"^sheet must be.*no workbook"):
        evo.read_table(source, sheet="Sales")
