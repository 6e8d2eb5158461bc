import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from builders import groups, simulated
from rich.cells import cell_len

from irtcmp.cli import run
from irtcmp.families.graded import Graded
from irtcmp.structures.simple import Correlated

NAMES = ["[red]<b>x =1+1", "a/../b \x1b[31m" + "Größe" * 12]
PLUGIN = '''
from irtcmp.plugin import Index

class Broken(Index):
    """Always fails."""
    kind = "broken"
    needs = property(lambda self: frozenset())
    def compute(self, fit, run):
        raise RuntimeError("as asked")
'''


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A spec with awkward names in the current folder, and a report that takes no time."""
    _, responses, _ = simulated(Graded(), Correlated(factors=groups(6, 2)), 6, 200, missing=0.05)
    frame = pd.DataFrame(responses.codes + 1, columns=responses.items).replace(0, -9)
    frame.to_csv(tmp_path / "data.csv", index=False)
    structures = "unidimensional", {"kind": "correlated", "factors": groups(6, 2)}
    models = [{"name": n, "family": "grm", "structure": s} for n, s in zip(NAMES, structures)]
    spec = {"data": {"path": "data.csv", "missing": [-9]}, "models": models, "backends": ["em"]}
    (tmp_path / "spec.yaml").write_text(json.dumps(spec))
    monkeypatch.setattr("irtcmp.api._write_report", lambda _, path: path.write_text("report"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def amend(folder, **fields):
    spec = folder / "spec.yaml"
    spec.write_text(json.dumps(json.loads(spec.read_text()) | fields))


def test_compare_prints_users_text_as_text_in_80_columns(folder, capsys):
    assert run(["compare", "spec.yaml", "--out", "run"]) == 0
    out, err = capsys.readouterr()
    assert "200 persons" in out
    assert "The data support a/../b" in out
    assert NAMES[0] in out
    assert "\x1b" not in out + err
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "Fitted" in err
    assert {path.parent for path in folder.rglob("*.nc") if ".irtcmp" not in path.parts} == {
        folder / "run/fits"
    }


def test_json_is_results_json_and_a_failed_index_gives_status_1(folder, capsys):
    (folder / "mine.py").write_text(PLUGIN)
    amend(folder, indices=["bic", "broken"])
    assert run(["compare", "spec.yaml", "--json", "--plugin", "mine.py", "--jobs", "1"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((folder / "spec-results/results.json").read_text())
    assert [row["status"] for row in printed["indices"]] == ["ok", "ok", "failed", "failed"]


def test_check_shows_the_grid_and_fits_nothing(folder, capsys):
    amend(folder, indices=["bic", "loo"])
    assert run(["check", "spec.yaml", "--backend", "gibbs", "--backend", "em"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert "Plan for gibbs" in out
    assert "needs posterior draws, which em does not give" in out
    assert sorted(path.name for path in folder.iterdir()) == ["data.csv", "spec.yaml"]


def test_score_needs_no_data_file_and_reads_new_persons_as_the_run_did(folder, capsys):
    run(["compare", "spec.yaml", "--out", "run"])
    pd.read_csv("data.csv").head(40).to_csv("new.csv", index=False)
    (folder / "data.csv").unlink()
    capsys.readouterr()
    assert run(["score", "run"]) == 0
    fitted = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(fitted) == ["row", "f1", "f1_sd", "f2", "f2_sd"]
    file = json.loads((folder / "run/results.json").read_text())["fits"][1]["file"]
    assert run(["score", f"run/{file}", "new.csv", "--out", "scores.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), fitted.head(40))
    assert run(["score", "run", "--out", "new.csv"]) == 2


def test_score_reads_a_file_laid_out_like_the_runs(folder, capsys):
    wide = pd.read_csv("data.csv").rename_axis(index="who", columns="what")
    wide.stack().rename("said").to_csv("data.csv", sep=" ")
    long = {"person": "who", "item": "what", "response": "said"}
    amend(folder, data={"path": "data.csv", "missing": [-9], "separator": " ", "long": long})
    run(["compare", "spec.yaml", "--out", "run"])
    capsys.readouterr()
    assert run(["score", "run"]) == 0
    fitted = capsys.readouterr().out
    assert run(["score", "run", "data.csv"]) == 0
    assert capsys.readouterr().out == fitted


def test_init_gives_the_commands_that_its_spec_names(folder, capsys, monkeypatch):
    (folder / "example").mkdir()
    monkeypatch.chdir("example")
    assert run(["init"]) == 0
    hints = [line.strip() for line in capsys.readouterr().out.splitlines()[1:]]
    assert hints == re.findall("`(.*?)`", Path("spec.yaml").read_text().splitlines()[0])
    assert run(hints[0].split()[1:]) == 0


def test_plugins_and_schema_include_a_file(folder, capsys):
    (folder / "mine.py").write_text(PLUGIN)
    assert run(["plugins", "--plugin", "mine.py"]) == 0
    assert "Always fails." in capsys.readouterr().out
    assert run(["schema", "--plugin", "mine.py"]) == 0
    assert "broken" in json.dumps(json.loads(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare absent.yaml", "absent.yaml"),
        ("compare spec.yaml --backend gibs", "did you mean 'gibbs'"),
        ("compare spec.yaml --jobs many", "many"),
        ("compare spec.yaml --jobs 0", "jobs must be 1 or more"),
        ("compare spec.yaml --out data.csv", "cannot write to"),
        ("compare spec.yaml --plugin absent.py", "absent.py"),
        ("compare", "SPEC"),
        ("compair spec.yaml", "compair"),
        ("score data.csv", "data.csv"),
    ],
)
def test_bad_input_gives_status_2_and_a_message(folder, capsys, line, message):
    assert run(line.split()) == 2
    assert message in capsys.readouterr().err


def test_an_interrupt_gives_status_130(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("irtcmp.backends.em.EM.fit", interrupt)
    assert run(["compare", "spec.yaml"]) == 130


def test_help_imports_nothing_heavy():
    call = [sys.executable, "-X", "importtime", "-m", "irtcmp", "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    assert "compare" in done.stdout
    assert not {"numpy", "pydantic", "numba"} & set(done.stderr.split())
