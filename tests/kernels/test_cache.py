import os
import subprocess
import sys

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
