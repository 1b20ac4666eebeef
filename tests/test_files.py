import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from basketlab import formats
from basketlab.errors import InputError
from basketlab.files import numbers, read_table

CLEAN = "id,name,price\n007,crème,1.5\n7,NA,20\n1e5,tea,0.25\n"
ROWS = [["007", "crème", 1.5], ["7", "NA", 20.0], ["1e5", "tea", 0.25]]
SAVED = {
    "plain": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "continental": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "pipes": CLEAN.replace(",", "|").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "title": f"Sales report\nStore,12\n\n{CLEAN}".encode(),
    "separator hint": f"sep=;\n{CLEAN.replace(',', ';')}".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "trailing commas": CLEAN.replace("\n", ",,\n").encode(),
    "header twice": CLEAN.replace("7,NA", "id,name,price\n7,NA").encode(),
    "decomposed accent": CLEAN.replace("è", "e\u0300").encode(),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="shop.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def rows(source, **options):
    table = read_table(source, **options)
    return table.assign(price=numbers(table["price"])).to_numpy().tolist()


@pytest.mark.parametrize("form", SAVED)
def test_text_however_it_is_saved(save, form):
    assert rows(save(SAVED[form])) == ROWS


def test_other_formats(save, tmp_path):
    frame = pd.DataFrame(ROWS, columns=["id", "name", "price"])
    frame.to_parquet(tmp_path / "shop.parquet")
    frame.to_excel(tmp_path / "shop.xlsx", index=False, startrow=2, startcol=1)
    zipped = save(gzip.compress(CLEAN.encode()), "shop.csv.gz")
    for source in (frame, tmp_path / "shop.parquet", tmp_path / "shop.xlsx", zipped):
        assert rows(source) == ROWS


def test_ids_stay_text_far_down_a_file(save):
    # Wide enough to be read in chunks, of which the later ones hold nothing but numbers.
    path = save("id,n" + "," * 2_500 + "\n" + "007,1\n7,1\n" * 2_100)
    assert read_table(path)["id"].value_counts().to_dict() == {"007": 2_100, "7": 2_100}


def test_the_index_holds_the_rows_of_the_file(save):
    assert list(read_table(save("Title\n\na,b\n1,2\n\n3,4\n")).index) == [4, 6]


def test_typed_cells_become_the_text_that_a_spreadsheet_shows():
    frame = pd.DataFrame({"id": [17850.0, np.nan, 5e12], "mixed": [1.0, "a", True]})
    frame["offer"] = [["a", "b"], [], None]
    expected = [["17850", "1", "a|b"], ["", "a", ""], ["5000000000000", "true", ""]]
    assert read_table(frame).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["£1,200.50", "(3)", "n/a"], [1200.5, -3, np.nan]),
        (["1.200,50 €", "2-", "1 000"], [1200.5, -2, 1000]),
        (["$", "$ -", "$ 2"], [np.nan, np.nan, 2]),
        (["1,250", "0,5"], [1.25, 0.5]),
        (["1.250", "1e3"], None),
        (["1,250", "3"], None),
    ],
)
def test_numbers_are_read_or_called_ambiguous(save, cells, expected):
    path = save("a;price\n" + "".join(f"x;{cell}\n" for cell in cells))
    if expected is None:
        with pytest.raises(InputError, match=r"row 2, column 'price'.*--decimal"):
            numbers(read_table(path)["price"])
        assert numbers(read_table(path, decimal=cells[0][1])["price"]).iloc[0] == 1.25
    else:
        np.testing.assert_array_equal(numbers(read_table(path)["price"]), expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "id,price\n", "no rows"),
        ("a.csv", "id,price\n1,2\n2,free\n", "row 3, column 'price': 'free' is not a number"),
        ("a.csv", "id,price,price\n1,2,3\n", "two columns"),
        ("a.csv", "id,price\n1,2\n2,3\n4,5\ntea, green,3\n", "row 5 has more cells"),
        ("a.csv", 'id,price\n1,2\n"2,3\n4,5\n', "Cannot read a.csv"),
        ("a.csv", b"\x89PNG\0\0\0\r", "not text"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:30], "Cannot read"),
        ("a.parquet", CLEAN, "Cannot read"),
        ("a.xlsx", CLEAN, "Cannot read"),
    ],
)
def test_a_bad_file_gets_one_line(save, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        rows(save(content, name))
    assert "\n" not in str(error.value)


def test_two_sheets_of_data_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "shop.xlsx") as book:
        for sheet in ("May", "June"):
            pd.DataFrame({"month": sheet, "n": range(5)}).to_excel(book, sheet_name=sheet)
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        read_table(path)
    assert set(read_table(path, sheet="June")["month"]) == {"June"}


def test_input_past_a_limit_is_refused(save, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    pd.DataFrame({"a": range(11)}).to_parquet(tmp_path / "long.parquet")
    monkeypatch.setattr(formats, "MAX_ROWS", 10)
    monkeypatch.setattr(formats, "MAX_BYTES", 100_000)
    for path in (
        tmp_path / "far.xlsx",
        tmp_path / "long.parquet",
        save("a,b\n" * 12, "long.csv"),
        save("a," * 20_001, "wide.csv"),
        save(gzip.compress(b"a,b\n" * 30_000), "large.csv.gz"),
    ):
        with pytest.raises(InputError, match="limit"):
            read_table(path)
