"""The same responses, saved in many ways."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from irtcmp.data import DataOptions, read_new_responses, read_responses, table, write_csv
from irtcmp.errors import InputError

ODD_NAMES = ["=1+1", "<b>x", "[red]", "a/../b", "01", "Größe"]


def read(source, **options):
    return read_responses(source, DataOptions(**options))


@pytest.fixture
def gappy(frame):
    frame = frame.astype("Int64")
    frame.iloc[0, 0] = frame.iloc[3, 5] = pd.NA
    return frame


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(";3", ";3,0"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Wave 2, final\n\n" + text,
    "padded title": lambda text: "Wave 2,,,,,\n,,,,,\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "empty lines": lambda text: text + "\n\n",
    "footnote": lambda text: text + "\nSource: our survey\n",
    "quoted": lambda text: "".join(f'"{x}"\n'.replace(",", '","') for x in text.splitlines()),
    "qualtrics": lambda text: text.replace(
        "\n", "\n" + ",".join(["I worry"] * 6) + "\n" + ",".join(['{"ImportId":1}'] * 6) + "\n", 1
    ),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_text_files_as_really_saved(gappy, saved, how):
    gappy.columns = ODD_NAMES
    responses = read(saved(SAVED_AS[how](gappy.to_csv(index=False, lineterminator="\n"))))
    assert responses.items == tuple(ODD_NAMES)
    assert (responses.digest, responses.n_rows) == (read(gappy).digest, 80)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text.splitlines()[0], "no rows"),
        (lambda text: text.partition("\n")[2], "line 1: these look like answers"),
        (lambda text: text + "1,2,3\n", "line 82: the header has 6 cells, but this row has 3"),
        (lambda text: text + "1,2,3,4,5,1,2\n", "line 82: the header has 6 cells"),
        (lambda text: text + '1,"2,3,4,5,1\n', "line 82: a quotation mark"),
        (lambda text: text.replace("A2", "A1"), "several columns are named 'A1'"),
        (lambda text: "Title\n" + text + "1,2,x,4,5,1\n", "line 83: item 'A3' has 'x'"),
        (lambda text: bytes(range(256)) * 9, "is not text"),
    ],
)
def test_a_damaged_text_file_gets_its_cause(frame, saved, damage, message):
    with pytest.raises(InputError, match=message):
        read(saved(damage(frame.to_csv(index=False))))


@pytest.mark.parametrize("name", ["a.xlsx", "a.sav", "a.dta", "a.parquet"])
def test_a_damaged_binary_file_is_bad_input(saved, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read(saved("A1,A2\n1,2\n", name))


def test_utf_8_is_never_taken_for_another_encoding(frame, saved):
    frame.columns = [f"底胯蠢侩底胯{j}" for j in range(6)]
    assert read(saved(frame.to_csv(index=False))).items == tuple(frame.columns)


def test_options_for_what_cannot_be_seen(frame, saved):
    frame.columns = [f"вопрос{j}" for j in range(6)]
    path = saved(frame.to_csv(index=False, sep=" ").encode("cp1251"))
    assert read(path, separator=" ", encoding="cp1251").digest == read(frame).digest
    path = saved(frame.to_csv(index=False, header=False))
    assert read(path, header=0).digest == read(frame.to_numpy()).digest


def test_binary_formats(gappy, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Two waves"]}).to_excel(book, sheet_name="notes", index=False)
        gappy.to_excel(book, sheet_name="wave 1", index=False, startrow=2, startcol=1)
        gappy[:50].to_excel(book, sheet_name="wave 2", index=False)
    gappy.to_parquet(tmp_path / "a.parquet")
    gappy.astype(float).to_stata(tmp_path / "a.dta", write_index=False)
    for name in ("a.xlsx", "a.parquet", "a.dta"):
        assert read(tmp_path / name).digest == read(gappy).digest
    assert read(tmp_path / "a.xlsx", sheet="wave 2").n_persons == 50


def test_a_formulas_error_is_no_blank(gappy, tmp_path):
    gappy.astype(object).fillna("#DIV/0!").to_excel(path := tmp_path / "a.xlsx", index=False)
    with pytest.raises(InputError, match="row 2: item 'A1' has '#DIV/0!'"):
        read(path)
    assert read(path, missing="#DIV/0!").digest == read(gappy).digest


def test_frames_and_arrays(gappy):
    assert read(pl.from_pandas(gappy)).digest == read(gappy).digest
    array = gappy.to_numpy(dtype=float, na_value=np.nan)
    for source in (array, np.ma.masked_equal(np.nan_to_num(array).astype(int), 0)):
        assert np.array_equal(read(source).codes, read(gappy).codes)
    for source in (np.zeros((2, 2, 2)), 3, pd.DataFrame()):
        with pytest.raises(InputError):
            read(source)


def test_spss_with_labels_and_missing_codes(gappy, tmp_path):
    path, labels = tmp_path / "a.sav", {1: "never", 5: "always", 6: "Don't know"}
    coded = gappy.astype(float).fillna(6).assign(id=np.arange(80) + 101.0)
    about = {"variable_value_labels": dict.fromkeys(gappy, labels)}
    pyreadstat.write_sav(coded, path, missing_ranges={item: [6] for item in gappy}, **about)
    assert (read(path).digest, read(path).ids[0]) == (read(gappy).digest, "101")

    pyreadstat.write_sav(coded, path, **about)
    with pytest.raises(InputError, match=r"Don't know.*missing: \[6\]"):
        read(path)
    assert read(path, missing=["don't know"]).digest == read(gappy).digest


def test_long_format(gappy, saved):
    long = gappy.rename_axis(index="person", columns="item").stack().dropna().rename("response")
    text = long.reset_index().to_csv(index=False)
    responses = read(saved(text), long=True)
    assert (responses.digest, responses.ids[:2]) == (read(gappy).digest, ("0", "1"))
    with pytest.raises(InputError, match="person '7' answers item 'A2' again in line 480"):
        read(saved(text + "7,A2,1\n"), long=True)
    with pytest.raises(InputError, match="`long"):
        read(saved(text))
    new = read_new_responses(
        saved("person,item,response\nz,B1,4"), DataOptions(long=True), responses
    )
    assert new.codes.tolist() == [[-1, -1, -1, 0, -1, -1]]


def test_a_table_past_the_limit_is_refused(frame, saved, monkeypatch):
    monkeypatch.setattr(table, "MAX_RESPONSES", 100)
    for source in (frame, saved(frame.to_csv())):
        with pytest.raises(InputError, match="the limits are 100 cells"):
            read(source)


def test_written_text_is_no_formula(frame, tmp_path):
    path = tmp_path / "out.csv"
    cells = ["=1+1", "@x", "-2", "-a", "Größe"]
    write_csv(pd.DataFrame({"+n": cells, "c": pd.Categorical(cells), "x": -1.5}), path)
    header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    assert header == ["'+n", "c", "x"]
    assert rows == [[cell, cell, "-1.5"] for cell in ["'=1+1", "'@x", "-2", "'-a", "Größe"]]
    write_csv(frame.set_axis(ODD_NAMES, axis=1), path)
    assert read(path).items == tuple(ODD_NAMES)
