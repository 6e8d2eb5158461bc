"""Nanoseconds per response and gradient of every family's float32 kernel, against the GPCM's.

The last column counts the floats in the compiled loop's widest vector. To see another processor's
code, set NUMBA_CPU_NAME and NUMBA_CPU_FEATURES.
"""

import re
import timeit

import numpy as np

from irtcmp.kernels import calls
from irtcmp.kernels.observed import trace
from irtcmp.kernels.source import kernel_source
from irtcmp.registry import load_registry
from irtcmp.structures import Unidimensional
from irtcmp.testing.examples import simulated

N = 4096


def compiled(family, n_categories):
    """A call of the kernel, its lanes, and the module that keeps it alive."""
    model, responses, values = simulated(family, Unidimensional(), 3, N, n_categories)
    kind, kernels = model.item_types[0], {}
    # Compiled afresh, since numba keeps no LLVM code for what it loads from its cache.
    exec(kernel_source(trace(kind.log_probs, kind.width), "float32"), kernels)
    eta = np.random.default_rng(0).standard_normal(N, np.float32)
    p, address = values[model.item_index[0]], kernels["gradient"].address
    arrays = eta, model.encode(responses)[0], np.ones_like(eta), p, eta.copy(), p.copy()
    lanes = re.findall(r"<(\d+) x float>", kernels["gradient"].inspect_llvm())
    return lambda: calls.gradient(address, *arrays), max(map(int, lanes), default=1), kernels


def main():
    print("| family | categories | ns | against gpcm | lanes |\n|---|---|---|---|---|")
    for n_categories in (2, 4, 7):
        cases = {
            " ".join([kind, *options.values()]): compiled(cls(**options), n_categories)
            for kind, cls in load_registry().classes["family"].items()
            for options in ([{}, {"link": "probit"}] if "link" in cls.model_fields else [{}])
            if not cls(**options).unsupported(n_categories)
        }
        # In turns, so that a busy spell of the machine slows no family more than another.
        turns = [[timeit.timeit(c[0], number=20) for c in cases.values()] for _ in range(1000)]
        times = dict(zip(cases, np.min(turns, axis=0) / 20 / N * 1e9))
        for name, ns in times.items():
            ratio, lanes = ns / times["gpcm"], cases[name][1]
            print(f"| {name} | {n_categories} | {ns:.2f} | {ratio:.1f} | {lanes} |")


if __name__ == "__main__":
    main()
