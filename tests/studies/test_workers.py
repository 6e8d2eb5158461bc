"""However a study is run or stopped, its tables are the same."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

import irtcmp
from irtcmp.cli import run


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def n_records(folder):
    return len(list(folder.glob("records/*/*.json")))


@pytest.fixture(scope="module")
def expected(plugin_study, tmp_path_factory):
    out = tmp_path_factory.mktemp("one-worker")
    assert not irtcmp.study(plugin_study, out, jobs=1, report=False).failed
    assert len(tables(out)) == 8
    return tables(out)


@pytest.fixture
def start():
    """Starts a Python module as a process, which ends with the test."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            command = [sys.executable, "-m", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        yield start


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_two_workers_are_stopped_and_the_study_resumes(
    plugin_study, expected, tmp_path, start, how
):
    command = "irtcmp", "study", plugin_study, "--out", tmp_path, "--no-report", "--jobs", 2
    study = start(*command, "--replications", 1000)
    until(lambda: n_records(tmp_path) >= 6)
    workers = psutil.Process(study.pid).children()
    study.send_signal(how)
    assert study.wait(60) == (130 if how == signal.SIGINT else -how)
    until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    irtcmp.study(plugin_study, tmp_path, jobs=1, report=False)
    assert tables(tmp_path) == expected


def test_a_dask_cluster_loses_a_worker(plugin_study, expected, tmp_path, start, monkeypatch):
    distributed = pytest.importorskip("distributed")
    place, out = tmp_path / "scheduler.json", tmp_path / "out"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", place, cwd=tmp_path)
    until(lambda: place.exists() and place.read_text().endswith("}"))
    address = json.loads(place.read_text())["address"]
    options = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
    workers = [start("dask", "worker", address, *local, *options, cwd=tmp_path) for _ in range(2)]
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=300)

    keep, kept = irtcmp.studies.archive.Archive.keep, []

    def keep_and_kill(*arguments):
        kept.append(keep(*arguments))
        if len(kept) == 5:
            workers[0].kill()

    monkeypatch.setattr(irtcmp.studies.archive.Archive, "keep", keep_and_kill)
    remote = ["--scheduler", address, "--no-report"]
    assert run(["study", str(plugin_study), "--out", str(out), *remote]) == 0
    assert workers[0].wait(60) == -signal.SIGKILL
    assert tables(out) == expected

    irtcmp.simulate(plugin_study).responses.to_csv(tmp_path / "data.csv", index=False)
    models = [{"family": "sequential"}, {"family": "grm"}]
    plugin = str(plugin_study.with_name("sequential.py"))
    content = {"data": "data.csv", "models": models, "backends": "em", "plugins": plugin}
    (spec := tmp_path / "compare.yaml").write_text(json.dumps(content))
    assert run(["compare", str(spec), "--out", str(tmp_path / "far"), *remote]) == 0
    near = irtcmp.compare(spec, jobs=1)
    assert irtcmp.load(tmp_path / "far", [plugin]).table.equals(near.table)
