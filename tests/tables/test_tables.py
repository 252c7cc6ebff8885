import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesreg.common.errors import InputError
from bayesreg.tables import body, formats
from bayesreg.tables.columns import encode, prepare
from bayesreg.tables.reading import read_table

NAN = np.nan
CLEAN = {"x": [1234.5, -2.25, 3.0], "g": ["a", "None", "NA"], "y": [10, 20, 30]}
HEADER, BODY = "x,g,y\n", "1234.5,a,10\n-2.25,None,20\n3,NA,30\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def assert_table(frame, expected):
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected), check_index_type=True)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SAVINGS = {
    "plain": HEADER + BODY,
    "byte-order mark": '\ufeff"x",g,y\r\n' + BODY.replace("\n", "\r\n"),
    "old Mac lines": (HEADER + BODY).replace("\n", "\r"),
    "UTF-16 with tabs": (HEADER + BODY).replace(",", "\t").encode("utf-16"),
    "spaces between cells": (HEADER + BODY).replace(",", "   "),
    "stray spaces": " x , g ,y\u00a0\n" + BODY.replace(",", " , "),
    "decimal commas": "x;g;y\n1.234,5;a;10\n-2,25;None;20\n3;NA;30\n",
    "quoted decimal commas": 'x,g,y\n"1234,5",a,10\n"-2,25",None,20\n3,NA,30\n',
    "thousands spaces": "sep=;\nx;g;y\n1\u202f234,5;a;10\n−2,25;None;20\n3;NA;30\n",
    "accounting": 'x,g,y\n"$1,234.50",a,10\n($2.25),None,20\n$3.00,NA,30\n',
    "title": "Sales report\n\n" + HEADER + BODY,
    "title with a comma": "Sales, north,\n" + HEADER + BODY,
    "metadata": "Exported:,2024\nBy:,Kim\n\n" + HEADER + BODY,
    "units": HEADER + "m²,,kg\n" + BODY,
    "empty rows": "\n" + HEADER + "\n" + BODY.replace("10\n", "10\n,,\n  \n") + ",,\n\n",
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "margins": ",,,,\n" + "".join(f",{line},\n" for line in (HEADER + BODY).split()),
    "totals and a footnote": HEADER + BODY + "Total,,60\n\nSource: our own\n",
    "two files joined": HEADER + BODY.replace("10\n", "10\n" + HEADER),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_each_saving_gives_the_clean_table(read, saving):
    assert_table(read(SAVINGS[saving]), CLEAN)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp949") for word in ("면적", "똠방각하", "온도(℃)")),
        *((word, "cp1252") for word in ("Fläche (m²)", "Temp (°C)", "µm", "Größe", "produção")),
        *((word, "utf-8") for word in ("면적", "Temp (°C)", "Gaë Vöbé-Veçtägé")),
    ],
)
def test_encodings(read, word, encoding):
    assert_table(read(f"{word},g\n1,{word}\n".encode(encoding)), {word: [1], "g": [word]})


def test_options_settle_what_cannot_be_worked_out(read):
    assert_table(read("цена:y\n1:2\n".encode("cp1251"), encoding="cp1251", separator=":"), {"цена": [1], "y": [2]})
    assert_table(read("a,b\nx,y\n1,2\n", header=2), {"x": [1], "y": [2]})
    assert_table(read("1,2\n3,4\n", header=0), {"x1": [1, 3], "x2": [2, 4]})
    assert read("x;y\n1.234;1\n", decimal=",").x[0] == 1234
    assert read("x;y\n1.234;1\n", decimal=".").x[0] == 1.234
    assert read("d\n01/02/2024\n", dayfirst=True).d[0] == pd.Timestamp("2024-02-01")
    assert read("d\n01/02/2024\n", dayfirst=False).d[0] == pd.Timestamp("2024-01-02")


def test_other_cells_settle_an_ambiguous_one(read):
    assert read("x;y\n1.234;0,5\n").x[0] == 1234
    assert read("x;y\n1.234;0.5\n").x[0] == 1.234
    assert read("x,y\n1.234,1\n").x[0] == 1.234
    assert read('x,y\n"1,234",1\n987,2\n').x.tolist() == [1234, 987]
    assert read("x;y\n1 234,567;1\n").x[0] == 1234.567
    assert read("a,b\n01/02/2024,13/02/2024\n").a[0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,y, x\n1,2,3\n", 'duplicate name "x"'),
        ("x;y\n1.234;1\n", r'"1\.234" in column "x".*--decimal'),
        ('x,y\n"1,234",1\n', r'"1,234" in column "x".*--decimal'),
        ("d,y\n01/02/2024,1\n", '"01/02/2024" in column "d".*--dayfirst'),
        ("x,y\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ('x,y\n1,"2\n3,4\n', "line 2 .* quote"),
        ("1.5,2,a\n3,4,a\n", "--header 0"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (bytes(range(256)), "--encoding"),
    ],
)
def test_refusals_are_one_line_that_names_the_file(read, content, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}") as caught:
        read(content)
    assert "\n" not in str(caught.value)


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(InputError, match="cannot be read"):
            read_table(path)


def test_unusual_headers(read):
    assert_table(read("y,900,902\n1,2,3\n"), {"y": [1], "900": [2], "902": [3]})
    assert_table(read(",x\n0,5\n1,6\n"), {"column 1": [0, 1], "x": [5, 6]})
    assert_table(read('"x" "y"\n"1" 5 7\n"2" 6 8\n'), {"column 1": [1, 2], "x": [5, 6], "y": [7, 8]})
    assert_table(read("Sales, 2024\nx,y\n1,2\n"), {"x": [1], "y": [2]})
    names = ["cost ($) per ($)", "<b>x</b>", "=1+1", "km/h", "면적", "intercept"]
    assert list(read(",".join(names) + "\n1,2,3,4,5,6\n").columns) == names


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n20\n", {"x": [20]}),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("x\n\n1\n\n3\n\n", {"x": [NAN, 1, NAN, 3]}),
        ("x\n\nNA\n1\n", {"x": [NAN, NAN, 1]}),
        ("home town\nNew York\nSan Jose\n", {"home town": ["New York", "San Jose"]}),
        ("g\nNone\n", {"g": ["None"]}),
        ("x2,x1\n-1,1", {"x2": [-1], "x1": [1]}),
        ("g,x,z\na,,\nb,1,2\nc,,\n", {"g": ["a", "b", "c"], "x": [NAN, 1, NAN], "z": [NAN, 2, NAN]}),
    ],
)
def test_small_files_for_prediction_keep_their_rows(read, content, expected):
    assert_table(read(content), expected)


def test_wholly_empty_rows_can_be_kept(read):
    assert_table(read("x,z\n1,2\n,\n3,4\n,\n\n", keep_empty_rows=True), {"x": [1, NAN, 3, NAN], "z": [2, NAN, 4, NAN]})
    assert_table(read('x\n1\n""\n\n', keep_empty_rows=True), {"x": [1, NAN]})


def test_text_columns_stay_as_typed(read):
    assert_table(read("G,x\n1,1\n", text=["g", "absent"]), {"G": ["1"], "x": [1]})


def test_notes_reach_the_prepared_data(read):
    table = read("Title\nage,y\n?,1\n30,2\n?,3\n41,5\nTotal,11\n")
    notes = prepare(table.drop(columns="y"), table.y).notes
    assert '2 cells of "age" hold "?" and count as missing' in notes
    assert 'the line "Total" below the table was skipped' in notes


def test_a_file_of_many_blocks_is_typed_as_a_whole(read, monkeypatch):
    monkeypatch.setattr(body, "BLOCK_CELLS", 1)
    x = np.random.default_rng(0).normal(size=700)
    expected = {"x": x, "late": ["01"] * 699 + ["A"], "gaps": [NAN] * 699 + [2.5]}
    assert_table(read(pd.DataFrame(expected).to_csv(index=False, na_rep="?")), expected)
    np.testing.assert_array_equal(read(pd.DataFrame(expected).to_csv(sep=";", decimal=",")).x, x)


ODDITIES = {
    "none": '1.5,7,"a"',
    "empty line": "",
    "separators alone": " ,,",
    "header": 'x, "n",g',
    "header without quotes": "x,n,g",
    "short row": "1.5,7",
    "empty cell too many": "1.5,7,a,",
    "long row": "1.5,7,a,b",
    "gaps": ",, a\u00a0",
    "words for missing": "NA,?,NA",
    "nan": "nan,NaN,a",
    "text among numbers": "soon,7,a",
    "leading zero": "1.5,007,a",
    "currency": '"$1,234.5",7,a',
    "quotes and lines in a cell": '1.5,7,"a ""b"",\n' + "1,2,c\n" * 900 + '"',
    "space before a quote": '1.5,7, "a"',
    "inch": '1.5,7,12"',
    "stray quote": '1.5,7,"a"b',
    "unclosed quote": '1.5,7,"a',
    "totals": "Total,,\n" + ",,\n" * 3000,
}


@pytest.mark.parametrize(("oddity", "place"), [*((oddity, 2200) for oddity in ODDITIES), ("totals", 4000)])
def test_pyarrow_reads_a_long_file_as_the_rules_for_rows_do(read, monkeypatch, oddity, place):
    lines = [f"{row / 8},{row % 9},{'abc'[row % 3]}" for row in range(4000)]
    lines.insert(place, ODDITIES[oddity])

    def outcome():
        try:
            table = read("\r\n".join(["x,n,g", *lines]))
        except InputError as error:
            return str(error)
        return table.to_csv(), table.dtypes.tolist(), table.attrs

    row_by_row = outcome()
    tables = []
    split = formats.Piece.table
    monkeypatch.setattr(formats.Piece, "table", lambda *arguments: tables.append(split(*arguments)) or tables[-1])
    monkeypatch.setattr(body, "BLOCK_CELLS", 1)
    assert outcome() == row_by_row
    assert any(table is not None and table.schema.types[0] == "float64" for table in tables)


def test_workbook(tmp_path):
    day = datetime.date(2024, 2, 1)
    rows = [
        ["Title"],
        [],
        [None, "x", "d", "b"],
        [None, 1.234, day, True],
        [None, "2.5", day, False],
        [None, "?", day, True],
    ]
    path = workbook(tmp_path / "book.xlsx", Cover=[["Read me"]], Data=[*rows, [None, 4]], Other=[["z"], [1]])
    table = read_table(path)
    np.testing.assert_array_equal(table[["x", "b"]], [[1.234, 1], [2.5, 0], [NAN, 1], [4, NAN]])
    assert table.d[0] == pd.Timestamp(day)
    assert_table(read_table(path, sheet="other"), {"z": [1]})
    assert_table(read_table(path, sheet=3), {"z": [1]})
    with pytest.raises(InputError, match="one of Cover, Data, Other"):
        read_table(path, sheet="Sales")


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    pd.DataFrame(CLEAN, index=[7, 3, 5]).astype({"x": str}).rename(columns={"y": " y"}).to_parquet(path)
    assert_table(read_table(path), CLEAN)


def test_a_file_and_a_dataframe_follow_the_same_rules(read):
    frame = pd.DataFrame({"x": ["1.5", "?", "2", "7"], "b": ["TRUE", "false", "", "True"], "g": ["NA", "a", "NA", "a"]})
    table = read(frame.to_csv(index=False))
    from_frame, from_file = prepare(frame, [1, 2, 3, 4]), prepare(table, [1, 2, 3, 4])
    assert (from_frame.columns, from_frame.notes) == (from_file.columns, from_file.notes)
    np.testing.assert_array_equal(from_frame.values, encode(from_file.columns, table)[0])
