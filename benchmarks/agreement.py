"""Do the samplers agree within Monte Carlo error?

By default, `gibbs` against `pymc` on every built-in family and structure. With `--reference`,
one backend against CmdStan's posterior for a bifactor GPCM of 30 items. Each line gives the
z-scores of the gaps in posterior means, and the range of the ratios of posterior SDs.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np
from cases import CASES, N_ITEMS, plugin

from irtcmp.fits.convergence import mean_error
from irtcmp.fits.finish import finish
from irtcmp.model.build import build_model
from irtcmp.model.priors import Priors
from irtcmp.plugin import Responses, Run
from irtcmp.testing.examples import groups, simulated

FALSE_ALARMS = 0.001  # Per model.


def sample(kind, model, responses, draws, jobs):
    backend = plugin("backend", kind, chains=2, draws=draws, warmup=300)
    estimate = backend.fit(model, responses, Run(seed=1, jobs=jobs))
    return finish(model, responses, kind, estimate).estimate.values


def summary(draws):
    return draws.mean(axis=(0, 1)), draws.std(axis=(0, 1)), mean_error(draws)


def invariants(model, values):
    """The draws, with an exploratory model's slopes replaced by what no rotation changes."""
    if not model.rotation:
        return values
    slopes = model.slopes(values)
    common = (slopes @ slopes.mT)[..., *np.tril_indices(model.n_items)]
    return np.concatenate([np.delete(values, model.slope_index, axis=2), common], axis=2)


def agree(name, first, second):
    z = (first[0] - second[0]) / np.hypot(first[2], second[2])
    limit, ratio = -NormalDist().inv_cdf(FALSE_ALARMS / 2 / len(z)), first[1] / second[1]
    ok = np.abs(z).max() < limit
    print(
        f"{name:24} {'agree' if ok else 'DISAGREE':8} rms z {np.sqrt(np.mean(z**2)):.2f}, largest "
        f"{np.abs(z).max():.1f} (limit {limit:.1f}); SD ratios {ratio.min():.2f}-{ratio.max():.2f}",
        flush=True,
    )
    return ok


def between_backends(case, draws, jobs):
    model, responses, _ = simulated(*case[:2], N_ITEMS, 150, case.n_categories, missing=0.05)
    fits = [sample(kind, model, responses, draws, jobs) for kind in ("gibbs", "pymc")]
    return agree(case.name, *(summary(invariants(model, values)) for values in fits))


def with_reference(folder, kind, draws, jobs):
    codes = np.loadtxt(folder / "bifactor_1000.csv", delimiter=",", skiprows=1, dtype=int)
    stan = json.loads((folder / "bifactor_1000.posterior.json").read_text())
    responses, structure = (
        Responses.from_codes(codes),
        plugin("structure", "bifactor", specifics=groups(30, 6)),
    )
    model = build_model(
        responses, plugin("family", "gpcm"), structure, Priors(preset="fujimoto_falk")
    )
    values = sample(kind, model, responses, draws, jobs)
    slopes = model.slopes(values)
    ours = dict(
        zip(("beta", "tau1", "tau2"), (values[..., k] for k in np.transpose(model.item_index)))
    )
    ours |= {"primary_slope": slopes[..., 0], "specific_slope": slopes[..., 1:].sum(axis=-1)}
    mean, sd, ess = (
        np.concatenate([stan[name][x] for name in ours]) for x in ("mean", "sd", "ess")
    )
    theirs = mean, sd, sd / np.sqrt(ess)
    return agree(f"{kind} and CmdStan", summary(np.concatenate([*ours.values()], axis=2)), theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, help="the folder of bifactor_1000.csv")
    parser.add_argument("--backend", default="pymc", help="the one to compare with the reference")
    parser.add_argument("--only", default="", help="the models whose name has this text")
    parser.add_argument("--quick", action="store_true", help="500 draws a chain, not 4,000")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    effort = (500 if args.quick else 4000, args.jobs)
    if args.reference:
        outcomes = [with_reference(args.reference, args.backend, *effort)]
    else:
        outcomes = [between_backends(case, *effort) for case in CASES if args.only in case.name]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
