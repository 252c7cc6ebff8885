"""Tables that would give a wrong answer without a word: codes, slips of the hand, labels that look like numbers."""

import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import bayesreg as br
from bayesreg.cli.arguments import parser
from bayesreg.cli.table import training_data
from bayesreg.tables import formats
from bayesreg.tables.columns import encode, prepare

NAN = np.nan
A, NOISE, JUNK = np.random.default_rng(0).normal(size=(3, 200))
Y = 2 * A + NOISE


def slope(data):
    known = ~np.isnan(data.values[:, 0])
    return np.polyfit(data.values[known, 0], data.y[known], 1)[0]


def with_cells(values, rows, value):
    return np.where(np.isin(np.arange(len(values)), rows), value, values)


@pytest.fixture
def command(tmp_path):
    """What the command would fit, for a frame saved as CSV."""

    def command(frame, *options):
        frame.to_csv(tmp_path / "t.csv", index=False)
        arguments = parser().parse_args(["report", str(tmp_path / "t.csv"), "--target", "y", *options])
        return training_data(arguments, br.Regression())

    return command


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_any_frame_is_matched_by_name(frame):
    rooms, baths = np.random.default_rng(0).integers(1, 7, size=(2, 200))
    y = pl.Series("price", 10 * rooms + baths + 0.01 * NOISE)
    fit = br.Regression().fit(frame({"rooms": rooms, "baths": baths}), y)
    assert fit.data.target == "price"
    assert fit.predict(frame({"baths": [2], "rooms": [5]}))["mean"].iloc[0] == pytest.approx(52, abs=0.01)


@pytest.mark.parametrize("code", [-999, -200, 9999, -99, -999.9, 9.96921e36])
def test_codes_are_missing_cells(command, code):
    frame = pd.DataFrame({"temp": with_cells(15 + 5 * A, range(6), code), "y": with_cells(10 * A + NOISE, [9], code)})
    for data in (prepare(frame[["temp"]], frame.y), command(frame)):
        assert slope(data) == pytest.approx(2, abs=0.05)
        assert (np.isnan(data.values).sum(), data.rows_dropped) == (6, 1)
        assert f'{code:g} is taken as missing, in 7 cells of "y", "temp"' in data.choices[0]
        assert_array_equal(encode(data.columns, {"temp": [code, 3]})[0][:, 0], [NAN, 3])
    assert not np.isnan(command(frame, "--missing", "none").values).any()


def test_several_codes_and_a_code_of_the_wrong_sign():
    rating = with_cells(with_cells(np.arange(200) % 5, [1, 2], 98), [3, 4], 99)
    income = with_cells(np.round(30_000 * np.exp(A)), [7], -99)
    data = prepare(pd.DataFrame({"rating": rating, "income": income}), Y)
    assert [column.missing for column in data.columns] == [(98, 99), (-99,)]


def test_the_user_names_codes_and_words(command):
    frame = pd.DataFrame({"a": ["n.d.", "0", *A[2:]], "g": ["N.D.", "0", *"ab" * 99], "y": with_cells(Y, [5], 0)})
    for data in (prepare(frame[["a", "g"]], frame.y, missing=[0, "n.d."]), command(frame, "--missing", "0", "n.d.")):
        assert (np.isnan(data.values).sum(), data.rows_dropped) == (4, 1)
        assert np.isnan(encode(data.columns, frame[:2])[0]).all()


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (with_cells(np.arange(200) % 70 + 18, [1, 2], 99), Y),  # the very old
        (np.resize([-1, 0, 1], 200), Y),
        (np.resize([0, 1, 2, 5, 100], 200), Y),  # doses
        (np.resize([10, 20, 30, 999], 200), np.resize([10, 20, 30, 999], 200) / 50 * (NOISE / 50 + 1)),
        (np.exp(3 * A), Y),
        (10 ** (19 + A), Y),  # as large as fill values
        (A, np.exp(1.5 * Y)),
        (A, A + NOISE / JUNK),  # Cauchy noise
        (with_cells(A, [0], 500), with_cells(Y, [0], 1000)),  # far out, and on the line
        (with_cells(A, [0], 100), with_cells(0.1 * A + 0.3 * NOISE, [0], 10)),
    ],
)
def test_true_extremes_are_left_alone(x, y):
    data = prepare(x, y)
    assert (data.choices, len(data.y)) == ([], 200)


def test_a_mistyped_cell(command):
    frame = pd.DataFrame({"a": with_cells(A, [16], 12345), "y": with_cells(Y, [3], NAN)})
    rest = frame.drop([3, 16])
    for data in (prepare(frame[["a"]], frame.y), command(frame)):
        assert data.choices[0].startswith('Data row 17 holds 12345 in "a"')
        assert_array_equal(np.c_[data.values, data.y], rest)
        assert data.suspects[0].without_row == pytest.approx(np.polyfit(rest.a, rest.y, 1)[0])
        assert data.suspects[0].with_row == pytest.approx(np.polyfit(*frame.dropna().to_numpy().T, 1)[0])
    assert len(prepare(frame[["a"]], frame.y, missing=None).y) == 199


def test_a_mistyped_target_is_named_in_the_fit_and_once_saved(tmp_path):
    fit = br.Regression().fit(A, with_cells(Y, [0], -4321), draws=400)
    assert 'Data row 1 holds -4321 in "y"' in repr(fit)
    assert fit.data.suspects[0].without_row == pytest.approx(1, abs=0.1)
    fit.save(tmp_path / "fit.nc", rows=True)
    assert br.load(tmp_path / "fit.nc").data.choices == fit.data.choices


def test_a_mistyped_date():
    dates = pd.Series(pd.date_range("2024", periods=200)).mask(np.arange(200) == 4, pd.Timestamp("2204-01-05"))
    data = prepare({"sold": dates}, np.arange(200) / 50 + NOISE)
    assert data.choices[0].startswith('Data row 5 holds 2204-01-05 in "sold"')


def test_leading_zeros_mean_labels(command):
    codes = ["02139", "07030", "10001", "30301", "60601", "94105"]
    frame = pd.DataFrame({"zip": np.resize(codes, 200), "y": np.resize([9, -9, 4, 0, 12, -6], 200) + NOISE})
    for data in (prepare(frame[["zip"]], frame.y), command(frame)):
        assert data.columns[0].levels == tuple(codes) and data.groups is None
        assert_array_equal(encode(data.columns, {"zip": [7030, 94105]})[0][:, 0], [1, 5])
    assert_array_equal(encode(prepare({"x": A}, Y).columns, {"x": ["007"]})[0], [[7]])


def test_a_word_among_numbers_has_a_way_round(command):
    frame = pd.DataFrame({"cylinders": ["rotary", *np.resize([3, 4, 5, 6, 8], 199)], "y": Y})
    with pytest.raises(br.InputError, match=r'"rotary".*--categorical'):
        command(frame)
    assert command(frame, "--categorical", "cylinders").columns[0].levels == (*"34568", "rotary")


def test_case_and_spaces_make_no_new_level():
    data = prepare({"sex": np.resize(["Male", "male", "MALE ", "Male", "Female"], 200)}, Y)
    assert data.columns[0].levels == ("Female", "Male")
    assert_array_equal(encode(data.columns, {"sex": [" FEMALE", "mALE"]})[0][:, 0], [0, 1])
    assert len(prepare({"gene": np.resize(["AA", "Aa", "aa"], 200)}, Y).columns[0].levels) == 3


def test_a_final_stop_makes_no_new_level_and_other_signs_do():
    data = prepare({"sex": np.resize(["Male", "Male.", "male,", "Male", "Female"], 200)}, Y)
    assert data.columns[0].levels == ("Female", "Male")
    assert 'such as "Male." and "Male"' in data.choices[0]
    assert_array_equal(encode(data.columns, {"sex": ["Female."]})[0], [[0]])
    labels = ["C", "C++", "C#", "A", "A+", "A-", "A*", "NET", ".NET", "yes", "yes?", ".", "..."]
    assert set(prepare({"g": np.resize(labels, 200)}, Y).columns[0].levels) == set(labels)


@pytest.mark.parametrize("labels", [("false", "true"), ("$5", "$6"), ("01/02/2024", "01/03/2024"), ("2", "10")])
def test_labels_that_the_command_fits_are_known_to_its_predictions(command, tmp_path, labels):
    data = command(pd.DataFrame({"a": A, "g": np.resize(labels, 200), "y": Y}), "--categorical", "g")
    assert data.columns[1].levels == labels
    assert_array_equal(encode(data.columns, br.read_table(tmp_path / "t.csv", text=["g"]))[0], data.values)


def test_excels_serial_numbers_give_the_same_line_as_its_dates():
    days = np.arange(200)
    y = days / 50 + NOISE
    as_dates = br.Regression().fit({"sold": pd.date_range("2024", periods=200)}, y)
    as_serials = br.Regression().fit({"sold": 45292 + days}, y)
    pd.testing.assert_series_equal(as_serials.coefficients().loc["sold"], as_dates.coefficients().loc["sold"])


def test_durations_are_seconds(tmp_path, command):
    seconds = [7034, 3434, 93600.5, 59]
    text = ["1:57:14", "57:14", "26:00:00.5", "0:00:59"]
    book = openpyxl.Workbook()
    for cell in [
        "lap",
        datetime.time(1, 57, 14),
        "57:14",
        datetime.timedelta(seconds=93600.5),
        datetime.time(0, 0, 59),
    ]:
        book.active.append([cell])
    book.save(tmp_path / "laps.xlsx")
    typed = pd.DataFrame({"lap": pd.to_timedelta(seconds, unit="s")})
    from_csv = command(typed.assign(y=Y[:4]))
    assert_array_equal(from_csv.values[:, 0], seconds)
    for table in ({"lap": text}, typed, br.read_table(tmp_path / "laps.xlsx")):
        assert_array_equal(prepare(table, Y[:4]).values[:, 0], seconds)
        assert_array_equal(encode(from_csv.columns, table)[0][:, 0], seconds)


def test_a_count_that_explains_the_target_is_kept():
    frame = pd.DataFrame({"rownames": np.arange(1, 31), "size": np.arange(1, 31), "junk": JUNK[:30]})
    assert list(prepare(frame, 2 * frame["size"] + NOISE[:30]).left_out) == ["rownames"]
    assert list(prepare(frame, NOISE[:30]).left_out) == ["rownames", "size"]


@pytest.mark.parametrize("labels", [("no", "Yes"), ("FALSE", "true"), (False, True), (0, 1)])
def test_a_target_of_two_labels(command, labels):
    frame = pd.DataFrame({"a": A, "y": [labels[int(one)] for one in Y > 0]})
    for data in (prepare(A, frame.y), command(frame)):
        assert data.binary
        assert_array_equal(data.y, Y > 0)
        assert labels == (0, 1) or f'1 for "{labels[1]}"' in data.choices[0]
    assert not prepare(A, Y).binary


def test_merged_cells_label_every_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Title"],
        [],
        [None, "farm", "y"],
        *([None, farm, 1] for farm in ["north", None, None, "south", None]),
    ]:
        book.active.append(row)
    for cells in ("A1:C1", "B4:B6", "B7:B8"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "farms.xlsx")
    assert list(br.read_table(tmp_path / "farms.xlsx").farm) == ["north"] * 3 + ["south"] * 2


def test_typed_values_are_never_parsed(tmp_path):
    table = pa.table({"d": [Decimal("1.125"), Decimal("2.250"), None], "t": ["1,5", "2,5", "1.000"]})
    pq.write_table(table, tmp_path / "t.parquet")
    for frame in (table, br.read_table(tmp_path / "t.parquet"), table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_array_equal(prepare(frame, [1, 2, 4]).values, [[1.125, 1.5], [2.25, 2.5], [NAN, 1000]])


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "utf-32-be", "utf-8"])
def test_a_file_longer_than_the_encodings_sample(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(formats, "SAMPLE_BYTES", 64)
    (tmp_path / "t.csv").write_bytes(("\ufeff면적,y\n" + "1,2\n" * 50).encode(encoding))
    assert br.read_table(tmp_path / "t.csv").to_dict("list") == {"면적": [1] * 50, "y": [2] * 50}


def test_long_cells_and_the_files_own_lines(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(f'x,remark\n1,"{"a" * 200_000}"\n')
    assert len(br.read_table(path).remark[0]) == 200_000
    for fault, message in (("3,b,c", "line 5 has 3 cells"), ('3,"b"c', "line 5 has a stray")):
        path.write_text(f'x,remark\n1,"a\nb"\n2,a\n{fault}\n')
        with pytest.raises(br.InputError, match=message):
            br.read_table(path)
    path.write_text('"A long\ntitle"\nx,y\n1,2\n')
    assert list(br.read_table(path, header=3)) == ["x", "y"]


def test_the_command_can_keep_copies(command):
    twice = pd.DataFrame({"a": np.r_[A, A[:20]], "y": np.r_[Y, Y[:20]]})
    assert (len(command(twice).y), len(command(twice, "--copies", "weigh").y)) == (200, 220)


def test_the_commands_options_and_its_choices(command):
    frame = pd.DataFrame({"a": A, "b": JUNK, "w": 2, "ward": np.arange(200) % 4, "y": with_cells(Y, [0, 1], NAN)})
    data = command(frame, "--weights", "W", "--groups", "ward", "--drop", "b", "ward")
    assert_array_equal(data.weights, np.full(198, 2))
    assert data.choices == [
        'The rows come in 4 groups, by "ward".',
        "Left out 2 rows without a target.",
        'Left out "b": --drop says so.',
    ]
    with pytest.raises(br.InputError, match="is the target"):
        command(frame, "--time", "y")
