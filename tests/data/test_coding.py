"""What the cells mean: codes, blanks, missing codes, text, keys and scales."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irtcmp.data import MISSING, DataOptions, read_new_responses, read_responses
from irtcmp.errors import InputError

WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def read(source, **options):
    return read_responses(source, DataOptions(**options))


def changed(frame, row, item, value):
    frame = frame.astype(object)
    frame.loc[row, item] = value
    return frame


def worded(frame):
    return frame.map(lambda code: WORDS[code - 1])


@pytest.mark.parametrize(
    "recode",
    [
        lambda f: f - 1,
        lambda f: f - 3,
        lambda f: f * 10,
        lambda f: f * 2 - 1,
        lambda f: f * 2 - 6,
        lambda f: f * 25 - 25,
        lambda f: f.astype(float),
        lambda f: f.map(" 0{}.0 ".format),
    ],
)
def test_the_spelling_of_codes_does_not_matter(frame, recode):
    assert np.array_equal(read(frame).codes, frame - 1)
    assert read(recode(frame)).digest == read(frame).digest


def test_blank_rows_keep_their_place(frame):
    padded = frame.reindex([0, -1, *range(1, 80), -2]).reset_index(drop=True)
    responses = read(padded)
    assert responses.digest == read(frame).digest
    assert (responses.n_persons, responses.n_rows) == (80, 82)
    assert responses.rows.tolist() == [0, *range(2, 81)]


@pytest.mark.parametrize("blank", [None, np.nan, "", " ", "NA", "n/a", ".", -9, "-9.0"])
def test_a_booklet_design(frame, blank):
    booklets = frame.astype(object)
    booklets.iloc[:60, 0] = booklets.iloc[60:, 5] = blank
    responses = read(booklets, missing=[-9])
    assert responses.n_observed == 80 * 5
    assert (responses.codes[:60, 0] == MISSING).all()


@pytest.mark.parametrize("code", [-9, -1, -99, 8, 9, 99, 999, 44])
@pytest.mark.parametrize("rows", [[4], list(range(4, 60))])
def test_an_undeclared_missing_code_is_never_a_category(frame, code, rows):
    with pytest.raises(InputError, match=rf"row 5: item 'A2' has the code {code}.*\[{code}\]"):
        read(changed(frame, rows, "A2", code))


def test_missing_codes_are_found_on_other_scales(frame):
    for other in (frame * 10, frame // 4, frame - 3):
        with pytest.raises(InputError, match=r"missing: \[-9, 99\]"):
            read(changed(changed(other, 0, "A1", 99), 1, "B1", -9))


def test_a_declared_scale_may_have_gaps(frame):
    assert read(frame.replace(5, 9), order=[1, 2, 3, 4, 9]).digest == read(frame).digest


@pytest.mark.parametrize("value", [2.5, "2,5", "x", "3?", np.inf, "1e999"])
def test_a_damaged_cell_is_named(frame, value):
    with pytest.raises(InputError, match="row 8: item 'B1' has") as error:
        read(changed(frame, 7, "B1", value))
    assert repr(str(value)) in str(error.value)


def test_other_columns_are_not_items(frame):
    rng = np.random.default_rng(1)
    wide = frame.assign(
        id=[f"{k:03}" for k in range(80)],
        age=rng.integers(18, 23, 80),
        Geschlecht=rng.integers(1, 3, 80),
        years=rng.integers(20, 45, 80),
        when=pd.date_range("2024-01-01", periods=80),
        town=rng.choice(["Ulm", "Rome"], 80),
    )
    responses = read(wide)
    assert responses.digest == read(frame).digest
    assert read(wide, order=[1, 2, 3, 4, 5]).digest == responses.digest
    assert responses.ids[:2] == ("000", "001")
    assert "left out: age, Geschlecht, years, when, town" in " ".join(responses.notes)


@pytest.mark.parametrize("name", ["RespID", "PatientId", "subject_id"])
def test_an_id_is_known_by_its_name_but_a_word_that_ends_in_id_is_none(frame, name):
    responses = read(frame.assign(**{name: range(80)}, timid=frame.A1[::-1].to_numpy()))
    assert responses.ids[:2] == ("0", "1")
    assert responses.items[-1] == "timid"


def test_text_answers_need_an_order(frame):
    text = worded(frame)
    text["A1"] = text["A1"].str.upper().str.replace(" ", "\xa0 ") + " "
    responses = read(text, order=WORDS)
    assert responses.digest == read(frame).digest
    assert responses.categories[0] == tuple(WORDS)
    with pytest.raises(InputError, match="`order"):
        read(text)
    with pytest.raises(InputError, match="row 4: item 'B2' has 'Agre'"):
        read(changed(text, 3, "B2", "Agre"), order=WORDS)


def test_only_an_ordered_categorical_brings_its_order(frame):
    ordered = worded(frame).astype(pd.CategoricalDtype(WORDS, ordered=True))
    assert read(ordered).digest == read(frame).digest
    with pytest.raises(InputError, match="`order"):
        read(worded(frame).astype("category"))


@pytest.mark.parametrize("pair", [(False, True), ("FALSE", "TRUE"), ("No", "yes")])
def test_yes_and_no_need_no_order(frame, pair):
    binary = (frame > 3).astype(int)
    assert read(binary.map(pair.__getitem__)).digest == read(binary).digest


def test_an_item_keeps_the_scale_that_it_does_not_use(frame):
    frame["A1"] = frame["A1"].replace({3: 2, 5: 4})
    frame["B1"] = frame["B1"].clip(upper=4)
    responses = read(frame)
    assert responses.categories[0] == ("1", "2", "4")
    assert set(responses.scales) == {tuple("12345")}
    assert "A1 (1, 2, 4)" in " ".join(responses.notes)


@pytest.mark.parametrize("lowest", [0, 1])
def test_formats_can_be_mixed(frame, lowest):
    frame["A1"] = (frame["A1"] > 3) + lowest
    frame[["A2", "A3"]] = frame[["A2", "A3"]].clip(upper=3)
    assert [len(scale) for scale in read(frame).scales] == [2, 3, 3, 5, 5, 5]


@pytest.mark.parametrize(("value", "message"), [(3, "everyone"), (np.nan, "nobody")])
def test_an_item_without_variation_is_named(frame, value, message):
    with pytest.raises(InputError, match=f"{message} answers item 'A3'"):
        read(frame.assign(A3=value))


def test_reversal_is_on_the_whole_scale(frame):
    frame["A1"] = frame["A1"].clip(upper=4)
    responses = read(frame.assign(A1=6 - frame["A1"]), reverse=["A1"])
    assert responses.digest == read(frame).digest
    assert responses.scales[0] == tuple("54321")


def test_multiple_choice_is_scored_by_a_key(frame):
    letters = changed(frame.map(lambda code: "abcde"[code - 1]), 0, "A1", None)
    expected = (frame == [1, 1, 1, 2, 2, 2]).to_numpy().astype(int)
    expected[0, 0] = MISSING
    for key in (list("AAABBB"), {"A*": "a", "B1..B3": ["b"]}):
        assert np.array_equal(read(letters, key=key).codes, expected)
    with pytest.raises(InputError, match="2 answers for 6 items"):
        read(letters, key=["a", "b"])


def test_too_many_categories_are_refused(frame):
    with pytest.raises(InputError, match="'A1' has 80 categories; the limit is 30"):
        read(frame.assign(A1=range(80)), items=["A*"])


def labels(responses):
    return [
        [None if code == MISSING else responses.categories[j][code] for j, code in enumerate(row)]
        for row in responses.codes
    ]


@pytest.mark.parametrize(
    "options", [{"reverse": ["A1"], "missing": [-9]}, {"key": [1, 2, 3, 4, 5, 1], "reverse": "B1"}]
)
def test_new_people_read_alike_alone_or_together(frame, options):
    options = DataOptions(**options)
    fitted = read_responses(frame, options)
    alone = [read_new_responses(frame.iloc[[i], ::-1], options, fitted) for i in range(5)]
    assert [labels(one)[0] for one in alone] == labels(fitted)[:5]


def test_new_people_with_blank_rows_and_unseen_codes(frame):
    fitted = read(frame)
    new = read_new_responses(frame.reindex([0, -1, 1]), None, fitted)
    assert (new.rows.tolist(), new.n_rows) == ([0, 2], 3)
    assert read_new_responses(frame.reindex([-1]), None, fitted).n_persons == 0
    with pytest.raises(InputError, match="row 2: item 'B3' has '6'"):
        read_new_responses(changed(frame, 1, "B3", 6), None, fitted)
    with pytest.raises(InputError, match="no 'A2'"):
        read_new_responses(frame.drop(columns="A2"), None, fitted)


CELLS = st.sampled_from([0, 1, 1, 2, 2, 3, 4, 5, 9, -1, -2, -9, 99, 2.5, None, "yes", "no", "x"])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6))
def test_any_table_is_refused_or_read_cell_for_cell(rows):
    try:
        responses = read(pd.DataFrame(rows, dtype=object))
    except InputError:
        return
    assert labels(responses) == [
        [None if cell is None else str(cell) for cell in rows[i]] for i in responses.rows
    ]
