"""Time per gradient of the `pymc` backend's model, against one vectorised by hand.

Both are the bifactor GPCM with the priors of Fujimoto & Falk, compiled by numba as nutpie does.
The target is a ratio of at most 1.5.
"""

import argparse
import time

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from irtcmp.backends.pymc import pymc_model
from irtcmp.families.partial_credit import GeneralizedPartialCredit
from irtcmp.model.priors import Priors
from irtcmp.structures.nested import Bifactor
from irtcmp.testing.examples import groups, simulated


def by_hand(y, specific):
    """One exponential per response, and sufficient statistics for the numerator."""
    n_items, n_persons = y.shape
    n_specifics = int(specific.max()) + 1
    reached = np.stack([(y >= k).sum(axis=1) for k in (1, 2, 3)]).astype(float)
    with pm.Model(check_bounds=False) as model:
        z = pm.Normal("z", shape=(1 + n_specifics, n_persons))
        means = pm.Normal("specific_mean", -0.41, 1, shape=n_specifics)
        general = pm.LogNormal("general", pm.Normal("general_mean"), 0.5, shape=n_items)
        second = pm.LogNormal("second", means[specific], 0.5, shape=n_items)
        location = pm.Normal("location", pm.Normal("location_mean", 0, 2), 5, shape=n_items)
        step = pm.Normal("step", 0, 10, shape=(2, n_items))
        d = location + pt.stack([step[0], step[1], -step[0] - step[1]])
        w = pt.exp(-d.cumsum(axis=0))[:, :, None]
        eta = general[:, None] * z[0] + second[:, None] * z[1 + specific]
        x = pt.exp(eta)
        normaliser = pt.log1p(x * (w[0] + x * (w[1] + x * w[2])))
        pm.Potential("y", (y.astype(float) * eta - normaliser).sum() - (reached * d).sum())
    return model


def timer(model):
    import nutpie

    compiled = nutpie.compile_pymc_model(model, var_names=[], freeze_model=True)
    point = np.random.default_rng(0).normal(0, 0.5, compiled.n_dim)

    def seconds(repeats=20):
        start = time.process_time()
        for _ in range(repeats):
            compiled.logp_func(point)
        return (time.process_time() - start) / repeats

    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repeats")
    rounds = 5 if parser.parse_args().quick else 50
    model, responses = simulated(
        GeneralizedPartialCredit(),
        Bifactor(specifics=groups(30, 6)),
        n_items=30,
        n_persons=1000,
        priors=Priors(preset="fujimoto_falk"),
    )[:2]
    timers = [
        timer(pymc_model(model, responses)),
        timer(by_hand(model.encode(responses), np.arange(30) // 5)),
    ]
    ours, theirs = np.min([[seconds() for seconds in timers] for _ in range(rounds)], axis=0)
    print(f"irtcmp {ours * 1e3:.2f} ms, by hand {theirs * 1e3:.2f} ms: ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
