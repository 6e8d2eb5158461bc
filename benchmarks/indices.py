"""The four conditional indices against ArviZ's LOO, and the other foci against the fit.

Targets: the conditional indices, likelihood included, in a twentieth of the time that ArviZ
needs for LOO alone; integrated and marginal LOO together in no more than the fit's time, or
three times that for six correlated factors. All times are CPU seconds on one thread.
"""

import argparse
import time
import warnings

import arviz
import numpy as np
import xarray
from threadpoolctl import threadpool_limits

from irtcmp.backends.gibbs import Gibbs
from irtcmp.families import GeneralizedPartialCredit
from irtcmp.fits.finish import finish
from irtcmp.indices.predictive import DIC, LOO, LPML, WAIC
from irtcmp.likelihood.conditional import ConditionalLikelihood
from irtcmp.model.build import build_model
from irtcmp.plugin import Run, evaluate
from irtcmp.structures import Bifactor, Correlated, TwoTier, Unidimensional
from irtcmp.testing.examples import groups, item_names, simulated

ITEMS, SIX = item_names(30), groups(30, 6)
STRUCTURES = {
    "unidimensional": Unidimensional(),
    "two factors": Correlated(factors=groups(30, 2)),
    "six factors": Correlated(factors=SIX),
    "bifactor": Bifactor(specifics=SIX),
    "two-tier": TwoTier(primaries=groups(30, 2, "p"), specifics=SIX),
    "other two-tier": TwoTier(primaries={"p1": ITEMS[:20], "p2": ITEMS[20:]}, specifics=SIX),
}


def timed(function, *args):
    start = time.process_time()
    result = function(*args)
    return time.process_time() - start, result


def fitted(responses, structure, backend):
    model = build_model(responses, GeneralizedPartialCredit(), structure)
    backend.prepare(model, responses, Run())
    seconds, estimate = timed(backend.fit, model, responses, Run())
    return finish(model, responses, "gibbs", estimate, seconds)


def warm(indices, fit):
    evaluate(indices, fit, Run())
    return timed(evaluate, indices, fit, Run())


def against_arviz(fit):
    ours, (*_, loo) = warm([DIC(), WAIC(), LPML(), LOO()], fit)
    values, theta = fit.estimate.values, fit.estimate.theta
    likelihood = ConditionalLikelihood(
        fit.model, fit.y, np.concatenate(values), theta.reshape(-1, *theta.shape[2:])
    )
    parts = list(likelihood.parts())[::10]  # ArviZ takes one response at a time.
    log_lik = np.concatenate([likelihood.block(part) for part in parts], dtype=float)
    log_lik = log_lik.reshape(-1, *values.shape[:2])
    nodes = {
        "posterior": xarray.Dataset({"x": (("chain", "draw"), values[..., 0])}),
        "log_likelihood": xarray.Dataset(
            {"y": (("chain", "draw", "unit"), np.moveaxis(log_lik, 0, 2))}
        ),
    }
    old = arviz.__version__.startswith("0.")
    tree = arviz.InferenceData(**nodes) if old else xarray.DataTree.from_dict(nodes)
    with warnings.catch_warnings(action="ignore"):
        seconds, theirs = timed(lambda: arviz.loo(tree, reff=1.0))
    seconds *= fit.responses.n_observed / len(log_lik)
    shared = sum(loo.pointwise[part.units].sum() for part in parts)
    print(f"{fit.responses.n_observed:,} responses x {len(likelihood.values):,} draws")
    print(f"irtcmp, four indices and the likelihood: {ours:.2f} s")
    print(
        f"ArviZ {arviz.__version__}, LOO, scaled from {len(log_lik):,} responses: {seconds:.1f} s"
    )
    print(f"{seconds / ours:.1f} times faster; LOO of those responses is {shared:.2f}", end=" ")
    print(f"against {theirs.elpd_loo if old else theirs.elpd:.2f}\n")


def against_fits(responses, backend, names):
    print(f"{'model':16}{'fit s':>7}{'foci s':>8}{'ratio':>7}  draws, mcse, integration error")
    for name in names:
        fit = fitted(responses, STRUCTURES[name], backend)
        seconds, results = warm([LOO(focus="integrated"), LOO(focus="marginal")], fit)
        errors = "; ".join(
            f"{r.focus} {r.details['n_draws']}, {r.mcse:.2f}, {r.integration_error:.2f}"
            for r in results
        )
        print(f"{name:16}{fit.seconds:7.2f}{seconds:8.2f}{seconds / fit.seconds:7.2f}  {errors}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few persons, draws and models")
    parser.add_argument("--truth", choices=STRUCTURES, default="bifactor")
    options = parser.parse_args()
    n_persons, draws = (100, 50) if options.quick else (1000, 1000)
    _, data, _ = simulated(GeneralizedPartialCredit(), STRUCTURES[options.truth], 30, n_persons)
    with threadpool_limits(1):
        against_arviz(fitted(data, STRUCTURES["bifactor"], Gibbs(draws=draws)))
        if options.quick:
            against_fits(data, Gibbs(draws=draws), ["unidimensional"])
        else:
            against_fits(data, Gibbs(), STRUCTURES)
