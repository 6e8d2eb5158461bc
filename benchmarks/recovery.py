"""Does every family, on every structure, recover the parameters that made its data?

Each line is one simulated data set. Per backend it gives the root mean square and the largest of
the z-scores (estimate - truth) / SD, or the reason for refusing the model. Exploratory slopes are
compared through the covariances of the predictors, which no rotation changes.
"""

import argparse
import sys
from itertools import product

import numpy as np
from cases import N_ITEMS, SHAPES, case, plugin

from irtcmp.fits.finish import finish
from irtcmp.fits.uncertainty import summarise
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import assemble_model
from irtcmp.plugin import InputError, Responses, Run
from irtcmp.testing.examples import item_names, plausible_values

FAMILIES = [
    *((kind, 2, {}) for kind in ["rasch", "1pl", "2pl", "3pl"]),
    *((kind, 4, {}) for kind in ["grm", "grsm", "gpcm", "pcm", "rsm", "nominal"]),
    ("2pl", 2, {"link": "probit"}),
    ("grm", 4, {"link": "probit"}),
    ("grsm", 4, {"scaled": True}),
]
LARGEST_Z = 4.5


def simulated(chosen, n_persons, seed):
    """The model, its data and its values. An exploratory item loads mainly on one factor."""
    rng = np.random.default_rng(seed)
    scales = dict.fromkeys(item_names(N_ITEMS), tuple(map(str, range(chosen.n_categories))))
    model = assemble_model(scales, [chosen.family] * N_ITEMS, chosen.structure)
    truth = plausible_values(model, rng)
    if model.rotation:
        truth[model.slope_index] *= np.resize(np.eye(model.n_factors), model.loads.shape).clip(0.2)
    codes, _ = simulate(model, truth, n_persons, rng)
    return model, Responses.from_codes(codes, model.items, model.categories), truth


def z_scores(fit, truth):
    """NaN for a parameter without a standard error."""
    model = fit.model

    def invariants(values, _=None):
        if not model.rotation:
            return values
        slopes = model.slopes(values)
        common = (slopes @ slopes.mT)[..., *np.tril_indices(model.n_items)]
        return np.concatenate([np.delete(values, model.slope_index, axis=-1), common], axis=-1)

    columns = summarise(fit, invariants, errors=True)
    return (columns["estimate"] - invariants(truth)) / columns["sd"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", default=["em", "gibbs"])
    parser.add_argument("--persons", type=int, default=1000)
    parser.add_argument("--only", default="", help="the models whose name has this text")
    parser.add_argument("--quick", action="store_true", help="unidimensional models only")
    args = parser.parse_args()
    pooled, missed = {kind: [] for kind in args.backends}, []
    shapes = ["unidimensional"] if args.quick else SHAPES
    for seed, ((family, n_categories, options), shape) in enumerate(product(FAMILIES, shapes)):
        name = "-".join([family, *map(str, options.values()), shape]).replace("True", "scaled")
        if args.only not in name:
            continue
        chosen = case(family, shape, n_categories, **options)
        try:
            model, data, truth = simulated(chosen, args.persons, seed)
        except InputError as error:
            print(f"{name:28} refused: {error}")
            continue
        for kind in args.backends:
            backend = plugin("backend", kind)
            if reason := backend.unsupported(model, data):
                print(f"{name:28} {kind:6} refused: {reason}")
                continue
            fit = finish(model, data, kind, backend.fit(model, data, Run(seed=seed)))
            z = z_scores(fit, truth)
            rms, largest = np.sqrt(np.nanmean(z**2)), np.nanmax(np.abs(z))
            print(f"{name:28} {kind:6} {rms:.2f} {largest:.1f}", fit.reason or "", flush=True)
            if fit.status == "ok":
                pooled[kind].append(z[np.isfinite(z)])
                missed += [f"{name} on {kind}"] * bool(largest > LARGEST_Z)
    for kind, scores in pooled.items():
        covered = np.mean(np.abs(np.concatenate(scores)) < 1.96)
        print(f"{kind}: {len(scores)} reliable fits, {covered:.1%} of truths within 1.96 SDs")
    sys.exit(f"Not recovered: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
