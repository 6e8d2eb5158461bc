"""Simulation-based calibration of `gibbs` on every built-in family and structure.

Each model runs with real-valued and with positive slopes, which the sampler moves differently.
Then two Jacobians are dropped on purpose, to show that the test notices.
"""

import argparse
import re
import sys
from statistics import NormalDist
from unittest import mock
from zlib import crc32

from cases import CASES, N_ITEMS

from irtcmp.backends.gibbs import Gibbs
from irtcmp.model.build import assemble_model
from irtcmp.model.constraints import Positive
from irtcmp.model.correlations import Correlations
from irtcmp.model.priors import Priors
from irtcmp.plugin import REAL, LogNormal, Normal
from irtcmp.testing import calibration_scores
from irtcmp.testing.examples import item_names

N_PERSONS = 25
FALSE_ALARMS = 0.001  # Per model.
SLOPES = {
    "real": Normal(mean=Normal(sd=1.2), sd=LogNormal(mean=-0.7, sd=0.5), keyed=True),
    "positive": LogNormal(mean=Normal(sd=0.5), sd=0.5),
}


def kinds_of_slope(case):
    if case.family.uses_slope:
        return ["positive"]  # Its likelihood vanishes at a slope of 0, so no chain changes a sign.
    return (
        ["real"] if case.family.slopes == "unit" or case.structure.kind == "exploratory" else SLOPES
    )


def model_of(case, slopes):
    """Priors of the default forms, but narrow enough that most items get varied answers."""
    scales = {item: list(map(str, range(case.n_categories))) for item in item_names(N_ITEMS)}
    layout = (scales, [case.family] * N_ITEMS, case.structure)
    plain = assemble_model(*layout)
    priors = {
        block.name: Normal(sd=1.5) for block in plain.blocks if block.support.bounds == REAL.bounds
    }
    for name in priors.keys() & {"location", "intercept"}:
        priors[name] = Normal(mean=Normal(sd=0.5), sd=1.5)
    if "slope" in priors:
        priors["slope"] = SLOPES[slopes]
    if plain.correlations.pairs and slopes == "positive":
        priors["correlation"] = Normal(sd=0.6)
    keys = plain.keys.copy()
    keys[1::4] = -1.0
    return assemble_model(*layout, Priors(**priors), keys=keys)


def passes(name, model, replications):
    backend = Gibbs(chains=1, draws=19, thin=20, warmup=150)
    scores = calibration_scores(backend, model, N_PERSONS, replications, seed=crc32(name.encode()))
    limit = -NormalDist().inv_cdf(FALSE_ALARMS / 2 / len(scores))
    worst = max(scores, key=lambda key: abs(scores[key]))
    ok = abs(scores[worst]) < limit
    verdict = "calibrated" if ok else "MISCALIBRATED"
    print(
        f"{name:36} {verdict:14} z = {scores[worst]:5.1f} (limit {limit:.1f})  {worst}", flush=True
    )
    return ok


def without_jacobian(cls):
    right = cls.constrain
    return mock.patch.object(cls, "constrain", lambda *args: (*right(*args)[:-1], 0.0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="100 replications, not 1,000")
    parser.add_argument("--only", default="", help="a regular expression for the models' names")
    args = parser.parse_args()
    replications, outcomes = 100 if args.quick else 1000, []
    for case in CASES:
        for slopes in kinds_of_slope(case):
            if re.search(args.only, name := f"{case.name} {slopes}"):
                outcomes.append(passes(name, model_of(case, slopes), replications))
    model = model_of(next(case for case in CASES if case.name == "grsm-correlated"), "positive")
    for cls in (Positive, Correlations):
        if re.search(args.only, name := f"planted: no Jacobian in {cls.__name__}"):
            with without_jacobian(cls):
                outcomes.append(not passes(name, model, replications))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
