"""`irtcmp compare` as a whole process: two cores against one, peak memory, and start-up against R.

The targets are 1.8x, under 1.5 GB for Fujimoto & Falk's six models at N = 1,000, and a small `em`
comparison, report included, no slower than Rscript with mirt. It needs two idle cores, and
`Rscript` with mirt on the path.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from irtcmp.families import GeneralizedPartialCredit
from irtcmp.structures import Bifactor, Unidimensional
from irtcmp.testing.examples import groups, simulated

MIRT = """
suppressMessages(library(mirt)); data <- read.csv("small.csv")
anova(mirt(data, 1, "graded", verbose = FALSE), mirt(data, 1, "gpcm", verbose = FALSE))
"""


def write(folder, name, truth, n_items, n_persons, **spec):
    _, responses, _ = simulated(GeneralizedPartialCredit(), truth, n_items, n_persons)
    frame = pd.DataFrame(responses.codes, columns=responses.items)
    frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / f"{name}.yaml").write_text(json.dumps({"data": f"{name}.csv", **spec}))


def six_models(n_items):
    specifics, halves = groups(n_items, 6, "s"), groups(n_items, 2, "p")
    first, second, third = groups(n_items, 3).values()
    uneven = {"p1": first + second, "p2": third}
    structures = {
        "unidimensional": "unidimensional",
        "two-dimensional": {"kind": "correlated", "factors": halves},
        "six-dimensional": {"kind": "correlated", "factors": specifics},
        "bifactor": {"kind": "bifactor", "specifics": specifics},
        "two-tier": {"kind": "two_tier", "primaries": halves, "specifics": specifics},
        "other two-tier": {"kind": "two_tier", "primaries": uneven, "specifics": specifics},
    }
    return [{"name": name, "family": "gpcm", "structure": s} for name, s in structures.items()]


def measured(folder, *command):
    """Seconds, and peak gigabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def compare(folder, name, *options):
    program = sys.executable, "-m", "irtcmp", "compare", f"{name}.yaml"
    with tempfile.TemporaryDirectory(dir=folder) as out:
        return measured(folder, *program, "--out", out, "--quiet", *options)


def main(folder, n_persons, quick):
    models = [{"family": "grm"}, {"family": "gpcm"}]
    write(folder, "small", Unidimensional(), 6, 400, models=models, backends=["em"])
    compare(folder, "small")  # Compiles.
    turns = [
        (compare(folder, "small")[0], measured(folder, "Rscript", "-e", MIRT)[0])
        for _ in range(1 if quick else 9)
    ]
    ours, theirs = map(min, zip(*turns))
    print(f"small em comparison: {ours:.2f} s; Rscript with mirt: {theirs:.2f} s")

    models, truth = six_models(30), Bifactor(specifics=groups(30, 6, "s"))
    backends = [{"kind": "gibbs", "draws": 20, "warmup": 20}]
    write(folder, "tiny", truth, 30, 100, models=models, backends=backends)
    write(folder, "six", truth, 30, n_persons, models=models)
    compare(folder, "tiny")  # Compiles.
    name, repeats = ("tiny", 1) if quick else ("six", 3)
    on = partial(compare, folder, name, "--jobs")
    with ThreadPoolExecutor(2) as pool:
        turns = [(on("1"), on("2"), max(pool.map(on, "11"))) for _ in range(repeats)]
    one, two, pair = map(min, zip(*turns))
    print(f"six models: {one[0]:.1f} s on one core, {two[0]:.1f} s on two: {one[0] / two[0]:.2f}x")
    print(f"the machine's limit, from two one-core runs at once: {2 * one[0] / pair[0]:.2f}x")
    print(f"peak memory: {one[1]:.2f} GB and {two[1]:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke test on tiny data")
    parser.add_argument("--persons", type=int, default=1000, help="for the six models")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), args.persons, args.quick)
