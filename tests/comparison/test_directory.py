import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import toys
from pandas.testing import assert_frame_equal

import irtcmp


def results(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "results.json").read_text(), parse_constant=refuse)


def test_the_files_of_a_run(compare, tmp_path):
    compare(out=tmp_path, indices=["size", "loo", "bic"])
    content = results(tmp_path)
    assert (content["format"], content["n_persons"]) == (1, 150)
    fit_keys = {"model", "backend", "status", "n_parameters", "loglik", "seconds", "file"}
    assert all(
        fit_keys <= set(row) and (tmp_path / row["file"]).exists() for row in content["fits"]
    )
    index_keys = {"model", "backend", "index", "focus", "status", "value", "se", "mcse"}
    assert all(index_keys <= set(row) for row in content["indices"])
    assert [(row["index"], row["focus"]) for row in content["verdicts"]] == [
        ("size", None),
        ("loo", "conditional"),
    ]
    parameters = pd.read_csv(tmp_path / "parameters.csv")
    assert {"model", "backend", "parameter", "estimate", "mcse", "half_width"} <= set(parameters)
    assert len(parameters) == sum(row["n_parameters"] for row in content["fits"])


def test_a_comparison_reopens_as_it_was(compare, tmp_path):
    made = compare(out=tmp_path, indices=["size", "loo", "bic"])
    opened = irtcmp.load(tmp_path)
    assert repr(opened) == repr(made)
    assert (opened.headline, opened.fit_results) == (made.headline, made.fit_results)
    assert_frame_equal(opened.indices, made.indices)
    np.testing.assert_array_equal(*(r.index_results[3].result.pareto_k for r in (opened, made)))
    np.testing.assert_array_equal(*(r.fit("two").estimate.theta for r in (opened, made)))


def test_a_rerun_fits_only_what_is_new(compare, models, tmp_path):
    compare(out=tmp_path, models=models[:2])
    toys.FITTED.clear()
    again = compare(out=tmp_path, indices=["size", "waic"])
    assert toys.FITTED == ["bi"]
    assert_frame_equal(again.indices, compare(indices=["size", "waic"]).indices)


def test_nothing_stale_is_reused_and_nothing_finished_is_lost(compare, frame, models, tmp_path):
    first = compare(out=tmp_path, models=models[:1])
    edited = frame.copy()
    edited.iloc[0, 0] = 5 - edited.iloc[0, 0]
    changes = [
        {"data": edited},
        {"data": frame - 1},
        {"seed": 5},
        {"backends": [toys.Noise(draws=301)]},
        {"models": [{**models[0], "priors": {"slope": {"kind": "normal", "sd": 3}}}]},
    ]
    for change in changes:
        (cell,) = compare(**{"out": tmp_path, "models": models[:1], **change}).fit_results
        assert not cell.reused
        assert list(tmp_path.glob("fits/*")) == [tmp_path / cell.file]
    assert first.fit().estimate.theta is not None
    assert compare(out=tmp_path, models=models[:1]).fit_results[0].reused


def test_damaged_files_are_made_again(compare, tmp_path):
    first = compare(out=tmp_path)
    for path in [tmp_path / first.fit_results[0].file, *tmp_path.glob("cache/*")]:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    toys.FITTED.clear()
    assert_frame_equal(compare(out=tmp_path).indices, first.indices)
    assert toys.FITTED == ["one"]


def test_no_file_of_another_is_overwritten(compare, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(irtcmp.InputError, match=r"report\.html was not written by irtcmp"):
        compare(out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    with pytest.raises(irtcmp.InputError, match="cannot write to"):
        compare(out=tmp_path / "report.html")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/fits").write_text("mine")
    with pytest.raises(irtcmp.InputError, match="fits must be a folder"):
        compare(out=tmp_path / "other")
    assert not toys.FITTED

    compare(out=tmp_path / "run")
    (tmp_path / "run/indices.csv").write_text("my edits")
    compare(out=tmp_path / "run")
    assert (tmp_path / "run/indices.edited-1.csv").read_text() == "my edits"


def test_a_full_disk_loses_nothing(compare, models, tmp_path, monkeypatch):
    compare(out=tmp_path, models=models[:2])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def full(_, path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("irtcmp.comparison.directory.save_fit", full)
    monkeypatch.setattr("irtcmp.api._write_report", full)
    with pytest.warns(RuntimeWarning, match="No space left"):
        result = compare(out=tmp_path)
    assert (result.winner, result.failed, result.directory) == ("bi", True, None)
    assert result.fit().estimate.theta is not None
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_faulty_report_does_not_cost_the_results(compare, tmp_path, monkeypatch):
    compare(out=tmp_path)
    monkeypatch.setattr("irtcmp.api._write_report", lambda *_: 1 / 0)
    with pytest.warns(RuntimeWarning, match=r"Could not make report\.html"):
        compare(out=tmp_path, seed=2)
    assert results(tmp_path)["settings"]["seed"] == 2
    assert not (tmp_path / "report.html").exists()


def test_two_runs_in_one_folder_take_turns(compare, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: compare(out=tmp_path), range(2))
    assert_frame_equal(one.indices, other.indices)
    assert sorted(toys.FITTED) == ["bi", "one", "two"]


def test_an_interrupt_keeps_finished_fits(compare, tmp_path, monkeypatch):
    monkeypatch.setattr(toys.Noise, "interrupts", {"one"})
    with pytest.raises(KeyboardInterrupt):
        compare(out=tmp_path, jobs=1)
    monkeypatch.setattr(toys.Noise, "interrupts", set())
    assert [cell.reused for cell in compare(out=tmp_path).fit_results] == [False, True, True]
