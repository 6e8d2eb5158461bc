import os
import subprocess
import sys

from irtcmp.kernels.store import cache_directory

KERNEL = """
import numpy as np
from irtcmp.kernels import calls, observed, source, store
text = source.kernel_source(observed.trace(lambda eta, p, ops: [eta, eta + p[0]], 1), "float64")
out = np.empty(1)
calls.value(store.load_kernel(text).value, np.ones(1), np.ones(1, np.int8), np.full(1, 2.0), out)
print(out[0])
"""


def _run(code, folder, cache):
    environment = os.environ | {"IRTCMP_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path):
    assert _run(KERNEL, tmp_path, tmp_path / "cache") == "3.0"
    files = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert any(path.suffix == ".nbc" for path in files)
    for path in files:
        if path.suffix == ".nbc":
            path.write_bytes(path.read_bytes()[:40])
    assert _run(KERNEL, tmp_path, tmp_path / "cache") == "3.0"
    assert _run(KERNEL, tmp_path, files[0] / "not a folder") == "3.0"


def test_an_edit_to_a_called_function_is_noticed_and_nothing_else_recompiles(tmp_path):
    header = "from irtcmp.kernels.jit import jit\n"
    (tmp_path / "outer.py").write_text(header + "from inner import g\n@jit\ndef f(): return g()")
    code = "from outer import f; print(f(), len(f.stats.cache_hits))"
    for value, expected in [(1, "1 0"), (1, "1 1"), (2, "2 0")]:
        (tmp_path / "inner.py").write_text(header + f"@jit\ndef g(): return {value}")
        assert _run(code, tmp_path, tmp_path) == expected


def test_a_second_process_compiles_nothing(tmp_path):
    code = """
import pandas
import irtcmp
from irtcmp.families import Graded
from irtcmp.structures import Bifactor
from irtcmp.testing.examples import groups, item_names, simulated
from numba.core import event

parts = groups(9, 3)
codes = simulated(Graded(), Bifactor(specifics=parts))[1].codes
frame = pandas.DataFrame(codes, columns=item_names(9))
shapes = [{"kind": "bifactor", "specifics": parts}, {"kind": "correlated", "factors": parts}]
models = [{"family": "grm", "structure": shape} for shape in shapes]
backends = [{"kind": "gibbs", "draws": 40, "warmup": 20}, "em"]
with event.install_recorder("numba:compile") as compiled:
    result = irtcmp.compare(data=frame, models=models, backends=backends, progress=True)
print(result.failed, len(compiled.buffer))
"""
    _run(code, tmp_path, cache_directory())
    assert _run(code, tmp_path, cache_directory()) == "False 0"


def test_a_seed_gives_the_same_results_whether_the_code_is_compiled_or_loaded(tmp_path):
    code = """
import os, pathlib, tempfile
os.environ["NUMBA_CACHE_DIR"] = "compiled"
from irtcmp.cli import run

folder = tempfile.mkdtemp(dir=".")
run(["init", "--out", folder])
assert not run(["compare", f"{folder}/spec.yaml", "--out", f"{folder}/run", "--no-report"])
print("#", [pathlib.Path(folder, "run", f"{n}.csv").read_text() for n in ("indices", "parameters")])
"""
    first, second = (_run(code, tmp_path, cache_directory()).splitlines()[-1] for _ in range(2))
    assert "bifactor" in first and first == second
