"""Time `em` on reference cases, check its answers, and time R's mirt and TAM in the same run.

    python benchmarks/em.py CASES.json [--only 'bfi*'] [--rscript Rscript] [--quick]

CASES.json lists fits, each with its data file, model, log-likelihood, parameter count and
estimates in mirt's form. Times are CPU seconds on one core. `--quick` leaves out the peers.
"""

import argparse
import json
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from irtcmp.backends.em import EM
from irtcmp.data import MISSING, Responses
from irtcmp.families import irtcmp_families
from irtcmp.likelihood.information import covariance
from irtcmp.likelihood.marginal import Marginal
from irtcmp.model.build import build_model
from irtcmp.plugin import Run
from irtcmp.structures import Custom, Exploratory


def load(case, folder):
    frame = pd.read_csv(folder / case["data"])
    codes = frame.rank(method="dense").sub(1).fillna(MISSING).astype(int)
    responses = Responses.from_codes(codes, list(frame))
    family = {family.kind: family for family in irtcmp_families()}[case["family"]]
    options = {"scaled": True} if case["family"] == "grsm" else {}
    factors, correlated = case["structure"]["factors"], case["structure"]["correlated"]
    if case["structure"]["kind"] == "exploratory":
        structure = Exploratory(factors=len(factors))
    else:
        pairs = [(a, b) for k, a in enumerate(correlated) for b in correlated[:k]]
        structure = Custom(factors=factors, correlated=pairs)
    return build_model(responses, family(**options), structure), responses


def differences(case, model, responses, estimate):
    """The largest gaps from the reference in slopes, their standard errors, and trait scores."""
    values, names = estimate.values[0, 0], [f"a{q + 1}" for q in range(model.n_factors)]

    def table(by_item):
        return np.array([[by_item.get(j, {}).get(a) or 0.0 for a in names] for j in model.items])

    slopes, expected = model.slopes(values), table(case["item_parameters"])
    left, _, right = np.linalg.svd(slopes.T @ expected)
    turn = left @ right if model.rotation else np.diag(np.sign((slopes * expected).sum(axis=0)))
    error = np.nan
    if case.get("standard_errors"):
        errors = np.sqrt(covariance(model, responses, estimate).diagonal())
        gaps = model.slopes(errors) - table(case["standard_errors"]["values"])
        error = np.abs(gaps[model.slope_index >= 0]).max(initial=0.0)
    mean, sd = Marginal(model, model.encode(responses)[:, :10], values).traits(values)
    shown = len(case["eap_first10"][0])
    score = np.abs((mean @ turn)[:, :shown] - case["eap_first10"]).max()
    if not model.rotation:
        score = max(score, np.abs(sd[:, :shown] - case["posterior_sd_first10"]).max())
    return np.abs(slopes @ turn - expected).max(), error, score


def peers(case, path, rscript):
    """(name, seconds, log-likelihood) of each peer that can fit the case."""
    simple = case["structure"]["kind"] == "unidimensional" and case["family"] in ("2pl", "gpcm")
    for name in ["mirt", "tam"] if simple else ["mirt"]:
        command = [rscript, Path(__file__).with_suffix(".R"), path, case["id"], name]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        yield name, *map(float, output.split()[-2:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of case ids")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    print(f"{'case':20} seconds steps  loglik-ref   error   slope      se   score")
    wrong = []
    for case in json.loads(args.cases.read_text()):
        if not any(fnmatch(case["id"], pattern) for pattern in args.only):
            continue
        model, responses = load(case, args.cases.parent)
        EM().prepare(model, responses, Run())
        began = time.process_time()
        estimate = EM().fit(model, responses, Run())
        seconds, gap = time.process_time() - began, estimate.loglik - case["loglik"]
        strict = case["trust"]["use_as_strict_reference"]
        close = abs(gap) <= 0.05 and not estimate.problems if strict else gap >= -0.5
        if not close or model.n_parameters != case["n_parameters"]:
            wrong.append(case["id"])
        figures = [estimate.loglik_error, *differences(case, model, responses, estimate)]
        print(
            f"{case['id']:20} {seconds:7.3f} {estimate.info['iterations']:5} {gap:11.4f}",
            *(f"{figure:7.4f}" for figure in figures),
            *estimate.problems,
            flush=True,
        )
        for name, taken, loglik in [] if args.quick else peers(case, args.cases, args.rscript):
            gap = loglik - case["loglik"]
            print(f"  {name:18} {taken:7.3f} {gap:17.4f}   {taken / seconds:.1f}x", flush=True)
    sys.exit(f"Not as the reference: {', '.join(wrong)}" if wrong else 0)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
