"""Time every stage over many sizes, families and structures, to find the slowest corner.

    python benchmarks/wide.py [--sizes NAME ...] [--backends em gibbs pymc] [--cross] [--cli]

By default each size is fitted as a bifactor GPCM, and each family and structure at the `usual`
size. `--cross` takes all combinations. Each case has a process to itself, on one core, so the
peak memory is its own. A short stage is repeated, and its least time is given.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import irtcmp
from irtcmp.comparison import plan_request
from irtcmp.fits.finish import finish
from irtcmp.plugin import Run, evaluate
from irtcmp.registry import load_registry
from irtcmp.testing.examples import groups, simulated

REGISTRY = load_registry()


class Size(NamedTuple):
    persons: int
    items: int
    categories: int = 4
    groups: int = 5
    booklets: int = 1  # Each person answers one in this many items.


SIZES = {
    "small": Size(200, 10, groups=2),
    "usual": Size(1000, 30),
    "persons-x10": Size(10_000, 30),
    "items-x10": Size(1000, 300),
    "large": Size(3000, 60),
    "80%-missing": Size(3000, 60, booklets=5),
    "7-categories": Size(1000, 30, categories=7),
    "12-factors": Size(1000, 60, groups=12),
    "huge": Size(20_000, 100, groups=10),
}
STAGES = {
    "conditional": [{"kind": kind} for kind in ("dic", "waic", "lpml", "loo")],
    "foci": [{"kind": "loo", "focus": focus} for focus in ("integrated", "marginal")],
    "m2": [{"kind": "m2"}],
}


def plugin(role, kind, **options):
    return REGISTRY.lookup(role, kind)(**options)


def structures(size):
    parts = groups(size.items, size.groups)
    return {
        "unidimensional": {},
        "correlated": {"factors": parts},
        "bifactor": {"specifics": parts},
        "testlet": {"specifics": parts},
        "two_tier": {"primaries": groups(size.items, 2, "p"), "specifics": parts},
        "exploratory": {"factors": size.groups},
    }


def responses_for(size, family, structure):
    truth = "correlated" if structure == "exploratory" else structure
    shape = plugin("structure", truth, **structures(size)[truth])
    categories = 2 if plugin("family", family).unsupported(size.categories) else size.categories
    _, responses, _ = simulated(
        plugin("family", family), shape, size.items, size.persons, categories
    )
    # A booklet is two of ten blocks of items, so every pair of blocks meets in some booklet.
    order = np.random.default_rng(0).random((size.persons, 2 * size.booklets)).argsort(axis=1)
    given = order[:, np.arange(size.items) % (2 * size.booklets)] < 2
    return pd.DataFrame(responses.codes, columns=responses.items).where(given).astype("Int8")


def time_case(size, family, structure, backend, cli):
    seconds = {}

    def timed(stage, work, most=9):
        taken = []
        while len(taken) < most and sum(taken) < 3.0:
            result = None  # The peak memory is that of one run.
            began = time.perf_counter()
            result = work()
            taken.append(time.perf_counter() - began)
        seconds[stage] = min(taken)
        return result

    model = {"family": family, "structure": {"kind": structure, **structures(size)[structure]}}
    spec = {"data": "data.csv", "models": [model], "backends": [backend]}
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder, run = Path(name), Run(seed=1)
        frame = timed("simulate", lambda: responses_for(size, family, structure))
        frame.to_csv(folder / "data.csv", index=False)
        (folder / "spec.yaml").write_text(json.dumps(spec))
        plan = timed("read", lambda: plan_request(folder / "spec.yaml", None, ()))
        cell, responses = plan.cells[0], plan.responses
        if cell.unsupported:
            return f"unsupported: {cell.unsupported}"
        cell.backend.prepare(cell.model, responses, run)
        estimate = timed("fit", lambda: cell.backend.fit(cell.model, responses, run))
        fit = finish(cell.model, responses, backend, estimate)
        for stage, wanted in STAGES.items():
            indices = [plugin("index", **options) for options in wanted]
            if indices[0].needs <= cell.backend.provides and not indices[0].unsupported(cell.model):
                timed(stage, lambda indices=indices: evaluate(indices, replace(fit), run))
        timed("table", lambda: replace(fit).parameters())
        timed("scores", lambda: replace(fit).scores())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        if cli:
            command = [sys.executable, "-m", "irtcmp", "compare", "spec.yaml", "--jobs", "1"]
            command += ["--out", "run"]
            timed("cli", lambda: subprocess.run(command, cwd=folder, capture_output=True), 1)
            timed("report", lambda: irtcmp.load(folder / "run").write_report(folder / "r.html"))
    stages = ", ".join(f"{stage} {taken:.3f}" for stage, taken in seconds.items())
    return f"{fit.status}; {stages}; {peak:.2f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", default=list(SIZES), choices=list(SIZES))
    parser.add_argument("--families", nargs="*", default=list(REGISTRY.classes["family"]))
    parser.add_argument("--structures", nargs="*", default=list(structures(SIZES["usual"])))
    parser.add_argument("--backends", nargs="+", default=["em", "gibbs"])
    parser.add_argument("--cross", action="store_true")
    parser.add_argument("--cli", action="store_true", help="also time the command and the report")
    args = parser.parse_args()
    cases = [
        *product(args.sizes, ["gpcm"], ["bifactor"]),
        *product(["usual"], args.families, ["unidimensional"]),
        *product(["usual"], ["gpcm"], args.structures),
    ]
    if args.cross:
        cases = list(product(args.sizes, args.families, args.structures))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for backend, (size, *model) in product(args.backends, dict.fromkeys(cases)):
            outcome = pool.submit(time_case, SIZES[size], *model, backend, args.cli).result()
            print(backend, size, *model, outcome, flush=True)


if __name__ == "__main__":
    main()
