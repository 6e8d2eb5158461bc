"""Whether each index's reported Monte Carlo error is the SD of its value over seeds.

The target is a ratio of 0.7 to 1.4. With 20 seeds, chance alone moves a ratio by about 0.16.
"""

import argparse

import numpy as np

from irtcmp.backends.gibbs import Gibbs
from irtcmp.families import GeneralizedPartialCredit
from irtcmp.fits.finish import finish
from irtcmp.indices.predictive import DIC, LOO, LPML, WAIC
from irtcmp.model.build import build_model
from irtcmp.plugin import Run, evaluate
from irtcmp.structures import Bifactor, Correlated, TwoTier, Unidimensional
from irtcmp.testing.examples import groups, simulated

INDICES = [index(focus=focus) for index in (DIC, WAIC, LPML, LOO) for focus in index.foci]
STRUCTURES = {
    "unidimensional": lambda n: Unidimensional(),
    "correlated": lambda n: Correlated(factors=groups(n, n // 5)),
    "bifactor": lambda n: Bifactor(specifics=groups(n, n // 5)),
    "two_tier": lambda n: TwoTier(primaries=groups(n, 2, "p"), specifics=groups(n, n // 5)),
}


def compare_errors(model, responses, seeds):
    results = []
    for seed in range(seeds):
        fit = finish(model, responses, "gibbs", Gibbs().fit(model, responses, Run(seed)))
        results.append(evaluate(INDICES, fit, Run(seed)))
    print(f"{'index':18}{'mean':>11}{'SD':>7}{'reported':>10}{'ratio':>7}{'draws':>7}")
    for index, own in zip(INDICES, zip(*results)):
        values = np.array([result.value for result in own])
        sd, reported = values.std(ddof=1), np.sqrt(np.mean([result.mcse**2 for result in own]))
        draws = np.mean([result.details["n_draws"] for result in own])
        errors = f"{sd:7.2f}{reported:10.2f}{sd / reported:7.2f}"
        print(f"{index.label:18}{values.mean():11.1f}{errors}{draws:7.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="150 persons and 10 items")
    parser.add_argument("--model", choices=STRUCTURES, default="bifactor")
    parser.add_argument("--truth", choices=STRUCTURES, help="by default, the model")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    n_items, n_persons = (10, 150) if options.quick else (30, 1000)
    family, truth = GeneralizedPartialCredit(), STRUCTURES[options.truth or options.model](n_items)
    _, data, _ = simulated(family, truth, n_items, n_persons)
    compare_errors(
        build_model(data, family, STRUCTURES[options.model](n_items)), data, options.seeds
    )
