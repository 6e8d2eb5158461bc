"""Data as people really have them, from the file through the commands to the results."""

import csv
import json
import signal
import subprocess
import sys
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from builders import groups, simulated

import irtcmp
from irtcmp.cli import run
from irtcmp.families.graded import Graded
from irtcmp.report import plots
from irtcmp.structures.simple import Correlated

ITEMS = ["A1", "A2", "A3", "B1", "B2", "B3"]
WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
ODD_NAMES = ["=1+1", "<b>x", "[red]", "a/../b", "01", "Größe"]


def models(items=ITEMS, family="grm", names=("one", "two")):
    two = {"kind": "correlated", "factors": {"a": items[:3], "b": items[3:]}}
    return [
        {"name": names[0], "family": family},
        {"name": names[1], "family": family, "structure": two},
    ]


def unidimensional(*families):
    return [{"name": family, "family": family} for family in families]


@pytest.fixture(scope="module")
def answers():
    """300 persons' answers, 1 to 5, on two traits."""
    _, responses, _ = simulated(Graded(), Correlated(factors=groups(6, 2)), 6, 300, 5)
    return pd.DataFrame(responses.codes + 1, columns=ITEMS).astype(int)


@pytest.fixture(scope="module")
def clean(answers):
    return numbers(irtcmp.compare(data=answers, models=models(), backends=["em"], indices=["bic"]))


def numbers(result):
    """All that must not depend on how the answers were written down."""
    fits = result.fits
    return [result.data.n_persons, *fits.n_parameters, *fits.loglik, *result.indices.value]


class Session:
    """Runs commands in an empty folder. `out` and `err` are the last one's, unwrapped."""

    def __init__(self, capsys):
        self.capsys = capsys

    def command(self, line, status=0):
        given = run(line.split())
        self.raw, err = self.capsys.readouterr()
        self.out, self.err = " ".join(self.raw.split()), " ".join(err.split())
        assert given == status, err

    def write(self, data, reading=None, **fields):
        """`data` is a frame, a file's bytes, or the path of a file that exists."""
        path = data if isinstance(data, Path) else Path("data.csv")
        if isinstance(data, pd.DataFrame):
            data.to_csv(path, index=False)
        elif isinstance(data, bytes):
            path.write_bytes(data)
        spec = {"models": models(), "backends": ["em"], "indices": ["bic"], **fields}
        spec["data"] = {"path": path.name, **(reading or {})}
        Path("spec.yaml").write_text(json.dumps(spec, indent=1))

    def compare(self, data, reading=None, options="--no-report", **fields):
        self.write(data, reading, **fields)
        self.command(f"compare spec.yaml --out run {options}")
        return irtcmp.load("run")

    def refusal(self, data, reading=None, **fields):
        self.write(data, reading, **fields)
        self.command("compare spec.yaml --out refused", status=2)
        assert not Path("refused").exists()
        return self.err

    def scores(self, data=None):
        if data is not None:
            data.to_csv("new.csv", index=False)
        self.command("score run" if data is None else "score run new.csv")
        header, *rows = csv.reader(self.raw.splitlines())
        return pd.DataFrame(rows, columns=header).replace("", "nan").astype(float)


@pytest.fixture
def user(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Session(capsys)


def with_cell(frame, value):
    """With `value` as A2's answer in line 9 of the file."""
    changed = frame.astype(object)
    changed.loc[7, "A2"] = value
    return changed


@pytest.mark.parametrize(("scale", "shift"), [(1, -1), (1, -3), (10, 0), (1.0, 0)])
def test_other_codes_give_the_same_fit(user, answers, clean, scale, shift):
    assert numbers(user.compare(scale * answers + shift)) == clean


def test_blank_rows_change_nothing_and_keep_their_place_in_scores(user, answers, clean):
    user.compare(answers)
    before = user.scores()
    spaced = answers.set_axis(2 * answers.index).reindex(range(599))
    assert numbers(user.compare(spaced)) == clean
    after = user.scores()
    assert after["row"].tolist() == list(range(1, 600))
    np.testing.assert_array_equal(after["a"][::2], before["a"])


def test_missing_cells_count_in_no_likelihood_and_no_standard_error(user, answers):
    booklets = answers.astype(float)
    booklets.iloc[::3, :2] = booklets.iloc[1::3, 4:] = np.nan
    backends = ["em", {"kind": "gibbs", "chains": 1, "draws": 100, "warmup": 50}]
    result = user.compare(booklets, models=models()[:1], backends=backends, indices=["waic"])
    assert "400 responses (22.2%) are missing" in user.out

    fit, nodes = result.fit(backend="em"), np.linspace(-7, 7, 141)
    estimates = fit.parameters().set_index("parameter")["estimate"]
    joint = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum() * np.ones((300, 1))
    for item, given in booklets.items():
        eta = estimates[f"slope[{item}, general]"] * nodes
        above = [1 / (1 + np.exp(-eta - estimates[f"intercept[{item}, {k}]"])) for k in range(1, 5)]
        chances = -np.diff([nodes * 0 + 1, *above, nodes * 0], axis=0)
        joint[given.notna()] *= chances[given.dropna().astype(int) - 1]
    assert fit.loglik == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=0.01)

    (waic,) = (cell.result for cell in result.index_results if cell.result)
    assert len(waic.pointwise) == 1400
    assert waic.se == pytest.approx(np.sqrt(1400 * np.var(waic.pointwise, ddof=1)))


@pytest.mark.parametrize("code", [-9, 99, 999])
def test_an_undeclared_missing_code_gets_the_line_to_add(user, answers, code):
    message = user.refusal(with_cell(answers, code))
    assert f"item 'A2' has the code {code}" in message
    assert f"`missing: [{code}]`" in message
    declared = user.compare(with_cell(answers, code), {"missing": [code]})
    assert numbers(declared) == numbers(user.compare(with_cell(answers, None)))


@pytest.mark.parametrize("value", [2.5, "see note"])
def test_a_damaged_cell_is_named(user, answers, value):
    assert f"line 9: item 'A2' has '{value}'" in user.refusal(with_cell(answers, value))


def test_other_columns_are_no_items(user, answers, clean):
    times = pd.date_range("2024-01-01", periods=300, freq="h")
    wider = answers.assign(id=answers.index + 1, age=18 + answers.index % 5, timestamp=times)
    result = user.compare(wider, models=models()[:1])
    assert result.fits.loglik[0] == clean[3]
    assert ", ".join(ITEMS) in user.out
    assert "Columns left out: age, timestamp" in user.out


def test_text_answers_need_an_order(user, answers, clean):
    worded = answers.map(lambda code: WORDS[code - 1])
    worded[::2] = worded[::2].map(lambda word: f" {word.upper()} ")
    assert "`order: [...]`" in user.refusal(worded)
    assert numbers(user.compare(worded, {"order": WORDS})) == clean


def test_true_and_yes_need_no_order(user, answers):
    agrees, family = answers > 3, unidimensional("2pl")
    spellings = agrees.astype(int), agrees, agrees.map(lambda x: "Yes" if x else "no")
    coded, *others = (numbers(user.compare(each, models=family)) for each in spellings)
    assert others == [coded, coded]


def test_an_item_with_unused_categories(user, answers):
    gappy = answers.assign(A2=answers.A2.replace({3: 2, 5: 4}))
    result = user.compare(gappy, models=unidimensional("grm", "gpcm", "rsm"))
    assert "A2 (1, 2, 4)" in user.out
    assert result.fits.n_parameters.tolist() == [28, 28, 10]
    labels = [result.fit(name).model.categories[1] for name in result.models]
    assert labels == [("1", "2", "4"), ("1", "2", "4"), ("1", "2", "3", "4", "5")]


@pytest.mark.parametrize(("value", "who"), [(3, "everyone"), (None, "nobody")])
def test_an_item_without_variation_is_named(user, answers, value, who):
    assert f"{who} answers item 'B1'" in user.refusal(answers.assign(B1=value))


def test_binary_and_five_point_items_together(user, answers):
    binary = (answers > 3).astype(int)
    mixed = user.compare(answers.assign(A1=binary.A1, B1=binary.B1))
    assert (mixed.winner, mixed.fits.n_parameters.tolist()) == ("two", [24, 25])
    fits = user.compare(binary, models=unidimensional("grm", "gpcm", "2pl")).fits
    assert fits.n_parameters.tolist() == [12] * 3
    assert np.ptp(fits.loglik) < 1e-3


@pytest.mark.parametrize("family", ["grm", "gpcm", "pcm", "rsm", "grsm"])
def test_reverse_keyed_items_left_as_they_are(user, answers, family):
    keyed = answers.assign(A2=6 - answers.A2, B1=6 - answers.B1)
    recoded = user.compare(keyed, {"reverse": ["A2", "B1"]}, models=models(family=family))
    assert "Reverse-keyed" not in user.out
    left = user.compare(keyed, models=models(family=family))
    assert numbers(left) == pytest.approx(numbers(recoded), abs=0.01)
    assert left.winner == recoded.winner
    assert user.out.partition("Reverse-keyed")[2].partition(":")[2].startswith(" A2, B1.")


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "title": lambda text: f"Wave 2\n\n{text}".encode(),
    "empty columns": lambda text: text.replace("\n", ",,\n").encode(),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_really_saved(user, answers, clean, how):
    text = answers.set_axis(ODD_NAMES, axis=1).to_csv(index=False, lineterminator="\n")
    assert numbers(user.compare(SAVED_AS[how](text), models=models(ODD_NAMES))) == clean


def test_an_spss_file_reaches_a_report_in_three_commands(user, answers):
    labels = dict.fromkeys(ITEMS, dict(enumerate(WORDS, start=1)) | {99: "Refused"})
    table = with_cell(answers, 99).astype(float).assign(id=answers.index + 1001)
    declared = {item: [99] for item in ITEMS}
    pyreadstat.write_sav(table, "a.sav", variable_value_labels=labels, missing_ranges=declared)
    user.command("init a.sav")
    user.command("check spec.yaml")
    user.command("compare spec.yaml --backend em")
    report = Path("spec-results/report.html").read_text(encoding="utf-8")
    assert "The data support correlated" in report
    assert "Strongly agree" in report
    from_csv = user.compare(with_cell(answers, None))
    assert irtcmp.load("spec-results").fits.loglik[0] == from_csv.fits.loglik[0]


def test_long_format(user, answers, clean):
    long = answers.rename_axis(index="person", columns="item").stack().reset_index(name="response")
    assert numbers(user.compare(long, {"long": True})) == clean
    message = user.refusal(pd.concat([long, long[7:8]]), {"long": True})
    assert "person '1' answers item 'A2' again" in message


def test_odd_names_stay_text_everywhere(user, answers, tmp_path):
    named = [{"name": name, "family": "grm"} for name in ODD_NAMES]
    result = user.compare(answers.set_axis(ODD_NAMES, axis=1), options="", models=named)
    assert result.models == list(result.data.categories) == ODD_NAMES
    assert ", ".join(ODD_NAMES) in user.out
    assert all(f"{name} ok" in user.out for name in ODD_NAMES)

    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "<b>x" not in page
    assert all(f">{escape(name)}<" in page for name in ODD_NAMES)

    tables = {
        p.stem: list(csv.reader(p.read_text("utf-8").splitlines()))
        for p in tmp_path.glob("run/*.csv")
    }
    assert [row[0] for row in tables["fits"][1:]] == ["'=1+1", *ODD_NAMES[1:]]
    assert not any(x.startswith("=") for rows in tables.values() for row in rows for x in row)

    for figure in plots.loadings(result.fit("01")), plots.differences(result):
        figure.savefig("figure.svg")
        drawn = figure.findobj(lambda artist: hasattr(artist, "get_text"))
        assert {text.get_text() for text in drawn} >= set(ODD_NAMES)

    assert {path.name for path in tmp_path.iterdir()} == {
        "data.csv",
        "spec.yaml",
        "run",
        "figure.svg",
    }
    assert sorted(Path("run", file) for file in result.fits.file) == sorted(
        Path("run/fits").iterdir()
    )


def test_all_misspellings_are_named_at_once(user, answers):
    answers.to_csv("data.csv", index=False)
    lines = [
        "data: data.csv",
        "models:",
        "  - {family: grn}",
        "  - {family: grm, structure: {kind: correlated, factors: {a: [A1, A22], b: [B1, B2]}}}",
        "backend: em",
    ]
    Path("spec.yaml").write_text("\n".join(lines))
    user.command("compare spec.yaml", status=2)
    for part, (line, name) in zip(
        user.err.split("spec.yaml, ")[1:], [(3, "grm"), (4, "A2"), (5, "backends")], strict=True
    ):
        assert part.startswith(f"line {line}:")
        assert f"did you mean '{name}'" in part


def test_models_over_different_items_are_refused(user, answers):
    fewer = models(ITEMS[:5], names=("", "fewer"))[1]
    assert "B3" in user.refusal(answers, models=[models()[1], fewer])


@pytest.mark.parametrize(
    ("structure", "remedy"),
    [
        ({"kind": "correlated", "factors": {"a": ITEMS[:5], "thin": ITEMS[5:]}}, "fix"),
        ({"kind": "bifactor", "specifics": {"thin": ITEMS[4:]}}, "equal"),
    ],
)
def test_a_factor_with_too_few_items_is_named_before_fitting(user, answers, structure, remedy):
    model = {"family": "grm", "structure": structure}
    message = user.refusal(answers, {"items": ITEMS}, models=[model])
    assert "'thin'" in message and remedy in message


def test_a_slope_that_runs_off_is_unreliable_and_gives_no_verdict(user, answers):
    binary = (answers > 3).astype(int)
    result = user.compare(binary.assign(A2=binary.A1), models=unidimensional("2pl", "rasch"))
    assert result.fits.status.tolist() == ["unreliable", "ok"]
    assert "'A2'" in user.out.partition("Warnings")[2]
    assert result.winner is None


def test_scoring_new_people(user, answers):
    user.compare(answers, models=models()[:1])
    new = answers[:9].reindex(range(10))
    whole, slices = user.scores(new), pd.concat(map(user.scores, (new[:1], new[1:])))
    np.testing.assert_allclose(slices.iloc[:, 1:], whole.iloc[:, 1:], atol=1e-12)
    assert whole.iloc[-1, 1:].tolist() == pytest.approx([0, 1], abs=1e-6)
    with_cell(new, 6).to_csv("new.csv", index=False)
    user.command("score run new.csv", status=2)
    assert "item 'A2' has '6'" in user.err


def test_other_models_indices_and_jobs_change_no_result(user, answers, tmp_path):
    backends = ["em", {"kind": "gibbs", "chains": 2, "draws": 50, "warmup": 50}]
    few = {"models": models()[1:], "indices": ["bic", "waic"], "backends": backends}
    alone = user.compare(answers, options="--no-report --jobs 1", **few).table
    Path("run").rename("first")
    more = few | {"models": models(), "indices": ["aic", "dic", "bic", "waic"]}
    among = user.compare(answers, options="--no-report --jobs 3", **more).table
    assert alone.equals(among.loc[alone.index, alone.columns])


def test_interrupt_edit_and_run_again(user, answers, clean):
    endless = {"kind": "gibbs", "chains": 1, "draws": 10, "warmup": 10_000_000}
    user.write(answers, models=models()[:1], backends=["em", endless])
    command = [
        sys.executable,
        "-m",
        "irtcmp",
        "compare",
        "spec.yaml",
        "--out",
        "run",
        "--jobs",
        "1",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Fitted") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()

    def reused(result):
        return [cell.reused for cell in result.fit_results]

    assert reused(user.compare(with_cell(answers, None))) == [False, False]
    again = user.compare(answers)
    assert (reused(again), numbers(again)) == ([True, False], clean)


def test_tables_stay_legible_where_the_output_is_not_unicode(user, answers, monkeypatch):
    user.write(answers)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "irtcmp", "check", "spec.yaml"]
    shown = subprocess.run(command, capture_output=True, check=True).stdout
    assert b"-----" in shown and b"\\u" not in shown
    assert b"no response is missing" in shown


def test_a_full_disk_still_gives_the_verdict(user, answers):
    resource = pytest.importorskip("resource")
    user.write(answers.assign(id=answers.index))
    done = subprocess.run(
        [sys.executable, "-m", "irtcmp", "compare", "spec.yaml", "--out", "run"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Could not save" in done.stdout
    assert "The data support two" in done.stdout
    assert not list(Path("run").rglob("*.nc"))
