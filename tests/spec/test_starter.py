import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from irtcmp.data import read_responses
from irtcmp.errors import InputError
from irtcmp.spec import load_spec, resolve
from irtcmp.spec.example import example_csv
from irtcmp.spec.starter import write_starter


@pytest.fixture
def frame():
    return pd.read_csv(io.StringIO(example_csv()))


def started(data, tmp_path):
    return resolve(load_spec(write_starter(data, tmp_path / "out")))


def test_the_example_runs_as_it_is(tmp_path):
    responses, models = started(None, tmp_path)
    assert responses.codes.shape == (500, 15)
    assert [model.n_factors for model in models] == [1, 3, 4]
    assert not any(model.notes for model in models)  # Its reverse-keyed items are declared.


def test_a_users_file_is_never_overwritten(tmp_path):
    spec = write_starter(None, tmp_path)
    assert write_starter(None, tmp_path) == spec
    spec.write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        write_starter(None, tmp_path)
    assert spec.read_text() == "mine"


def test_missing_codes_are_filled_in(frame, tmp_path):
    pyreadstat.write_sav(frame.fillna(99).assign(sleep6=1), tmp_path / "my #1.sav")
    assert started(tmp_path / "my #1.sav", tmp_path)[0].digest == read_responses(frame).digest


def test_common_words_are_put_in_order(frame, tmp_path):
    words = dict(enumerate(["Never", "Rarely", "Sometimes", "Often", "Always"], start=1))
    frame.astype(object).replace(words).to_csv(tmp_path / "a.csv", index=False)
    assert started(tmp_path / "a.csv", tmp_path)[0].digest == read_responses(frame).digest


def test_long_data_are_recognised(frame, tmp_path):
    frame.melt("id", var_name="item").to_csv(tmp_path / "a.csv", index=False)
    assert started(tmp_path / "a.csv", tmp_path)[0].digest == read_responses(frame).digest


def test_odd_names_are_quoted(tmp_path):
    names = ["=1+1", "<b>x", "[red]", "a/../b", "01", "Größe", "null", "a: b", "x*", "-"]
    answers = np.random.default_rng(0).integers(0, 2, (60, len(names)))
    pd.DataFrame(answers, columns=names).to_csv(tmp_path / "a.csv", index=False)
    responses, models = started(tmp_path / "a.csv", tmp_path)
    assert responses.items == tuple(names)
    assert [model.name for model in models] == ["2pl", "rasch"]


def test_what_cannot_be_guessed_is_said_in_the_spec(frame, tmp_path):
    frame.loc[3, "mood2"] = 2.5
    frame.to_csv(tmp_path / "a.csv", index=False)
    text = write_starter(tmp_path / "a.csv", tmp_path).read_text()
    assert "# - a.csv, line 5: item 'mood2' has '2.5'" in text
