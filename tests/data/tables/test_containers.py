"""Code pages, packed files, Parquet and workbooks."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest
from conftest import bird_table
from pyarrow import parquet

from briskfit import UserError
from briskfit.data.tables import table
from briskfit.data.tables.assemble import load_table
from briskfit.data.tables.reader import read_table
from briskfit.data.tables.table import Hints
from briskfit.settings import Data


def load(path, **settings):
    return load_table(Path(path), Data("table", **settings))


def assert_holds_the_birds(path, **settings):
    np.testing.assert_array_equal(
        load(path, **settings).inputs, load_table(bird_table(), Data("table")).inputs
    )


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Málaga Córdoba León", "cp1252"),
        ("Łódź Kraków Gdańsk", "cp1250"),
        ("Москва Казань", "cp1251"),
        ("Αθήνα Πάτρα", "cp1253"),
        ("Ağrı İzmir", "cp1254"),  # noqa: RUF001
        ("はい いいえ", "cp932"),
        ("北京 上海 广州", "gb18030"),
        ("서울 부산", "cp949"),
        ("Größe naïve", "utf-8"),
        ("Größe naïve", "utf-16"),
        ("Größe naïve", "utf-16-le"),
        ("Tromsø crème señor", "cp1252"),
        ("España", "cp1252"),
        ("Genève", "cp1252"),
        ("déjà vu", "cp1252"),
        ("Größe città £20", "cp1252"),
        ("España", "utf-8"),
    ],
)
@pytest.mark.parametrize("plain_rows", [1, 40_000])
def test_text_in_any_usual_code_page(words, encoding, plain_rows):
    towns = ["none"] * plain_rows + words.split() * 10
    text = "size,town\n" + "".join(f"1.25,{town}\n" for town in towns)
    Path("in.csv").write_bytes(text.encode(encoding))
    assert read_table(Path("in.csv"), Hints()).frame["town"].tolist() == towns


def zipped(content):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/birds.csv", content)
        archive.writestr("__MACOSX/data/._birds.csv", "x")
        archive.writestr("README.txt", "Birds")
    return Path("made.zip").read_bytes()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_packed_table_and_its_limit(pack, birds, monkeypatch):
    Path("packed").write_bytes(content := pack(birds.read_bytes()))
    assert_holds_the_birds("packed")
    Path("cut").write_bytes(content[:-40])
    with pytest.raises(UserError, match="cannot be unpacked"):
        load("cut")
    monkeypatch.setattr(table, "MAX_BYTES", 3_000)
    with pytest.raises(UserError, match="unpacked, it is larger than the limit"):
        load("packed")


def test_a_folder_of_parquet_parts():
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for start in (0, 60):
        bird_table()[start : start + 60].to_parquet(f"parts/part-{start:05}.parquet")
    assert_holds_the_birds("parts")
    bird_table().to_parquet("by_island", partition_cols=["island"])
    dataset = load("by_island")
    assert (dataset.schema.target, dataset.inputs.shape) == ("species", (120, 5))


@pytest.mark.parametrize("index", ["mass", "id"])
def test_a_named_index_is_a_column(index):
    bird_table().set_index(index).to_parquet("in.parquet")
    frame = read_table(Path("in.parquet"), Hints()).frame
    assert (frame.columns[0], frame.columns[-1]) == (index, "species")
    assert frame[index].tolist() == bird_table()[index].tolist()


def test_dates_of_old_parquet_and_with_a_zone():
    dates = np.array(["1500-01-01", "9999-12-31"], "datetime64[us]")
    parquet.write_table(pyarrow.table({"day": dates}), "old", use_deprecated_int96_timestamps=True)
    np.testing.assert_array_equal(read_table(Path("old"), Hints()).frame["day"], dates)
    for zone, cells in ("z", ["PST", "GMT-08:00"]), ("Z", ["-0800"]), ("XXX", ["-08:00"]):
        rows = "".join(f"'2024-01-01 04:00 {cell}'\n" for cell in cells)
        Path("t.arff").write_text(
            f"@relation r\n@attribute day date 'yyyy-MM-dd HH:mm {zone}'\n@data\n{rows}"
        )
        assert set(read_table(Path("t.arff"), Hints()).frame["day"]) == {
            pd.Timestamp("2024-01-01 12:00Z")
        }


def test_the_sheet_that_has_the_table():
    names = [*bird_table().columns, *"abcdefgh"]
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame({"column": names, "unit": "cm"}).to_excel(
            book, sheet_name="Codebook", index=False
        )
        bird_table().to_excel(book, sheet_name="2023", index=False)
        bird_table(30).to_excel(book, sheet_name="Later on", index=False)
    assert_holds_the_birds("in.xlsx")
    assert_holds_the_birds("in.xlsx", target="species")
    assert_holds_the_birds("in.xlsx", sheet="2023")
    assert (
        len(load("in.xlsx", sheet="later on").labels)
        == len(load("in.xlsx", sheet="2").labels)
        == 30
    )
    with pytest.raises(UserError, match="Did you mean Codebook"):
        load("in.xlsx", sheet="codebok")


def test_a_formula_without_a_value_is_named():
    frame = bird_table()
    frame.insert(1, "twice", [f"=D{row + 2}*2" for row in range(120)])
    frame.to_excel("in.xlsx", index=False)
    with pytest.raises(UserError, match=r"cell B2 \(column twice\) is a formula"):
        load("in.xlsx")
    assert_holds_the_birds("in.xlsx", ignore=("twice",))


def test_a_very_long_cell_is_no_error():
    frame = bird_table()
    frame.insert(1, "story", ["a tale, " * 40_000, *(f"tale {row}" for row in range(119))])
    frame.to_csv("in.csv", index=False)
    assert_holds_the_birds("in.csv")


def test_too_many_columns_are_refused_from_the_first_line():
    Path("in.csv").write_text(
        ",".join(f"c{at}" for at in range(20_002)) + "\n" + ("1," * 20_001 + "1\n") * 20
    )
    with pytest.raises(UserError, match="20,002 columns"):
        load("in.csv")


def test_a_summary_sheet_with_the_target_is_passed_over():
    rows = pd.DataFrame({"x": range(200), "z": [1.5, 2.5, 4] * 66 + [1, 1], "y": ["a", "b"] * 100})
    with pd.ExcelWriter("book.xlsx") as book:
        rows[:12].to_excel(book, sheet_name="Summary", index=False)
        rows.to_excel(book, sheet_name="Data", index=False)
    assert len(load("book.xlsx", target="y").labels) == 200
