"""The GPCM as a plugin file, against the built-in one. The target is a ratio of at most 1.1."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from irtcmp.model.build import build_model
from irtcmp.plugin import Run
from irtcmp.registry import load_registry
from irtcmp.structures.nested import Bifactor
from irtcmp.testing.examples import groups, simulated

PLUGIN = """
from irtcmp.plugin import Family, Normal, Parameter

class MyGPCM(Family):
    kind = "my_gpcm"

    def parameters(self, n_categories):
        return [Parameter("where"), Parameter("offset", n_categories - 2, prior=Normal(sd=10))]

    def log_probs(self, eta, params, ops):
        offsets = [*params["offset"], -sum(params["offset"])]
        return ops.adjacent(eta - params["where"], offsets)
"""


def seconds(backend, model, responses, seed):
    backend.prepare(model, responses, Run())
    start = time.process_time()
    backend.fit(model, responses, Run(seed))
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repeats")
    repeats = 3 if parser.parse_args().quick else 10
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "my_gpcm.py")).write_text(PLUGIN)
        registry = load_registry([path])
    families = [registry.lookup("family", kind)() for kind in ("my_gpcm", "gpcm")]
    structure = Bifactor(specifics=groups(30, 6))
    responses = simulated(families[1], structure, n_items=30, n_persons=1000)[1]
    models = [build_model(responses, family, structure) for family in families]
    for kind, options in {"gibbs": {"chains": 2, "draws": 400}, "em": {}}.items():
        backend = registry.lookup("backend", kind)(**options)
        times = [[seconds(backend, m, responses, seed) for m in models] for seed in range(repeats)]
        ours, built_in = map(median, zip(*times))
        print(
            f"{kind}: plugin {ours:.2f} s, built-in {built_in:.2f} s: ratio {ours / built_in:.2f}"
        )


if __name__ == "__main__":
    main()
