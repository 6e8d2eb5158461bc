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
from irtcmp.fits.finish import finish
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


def as_mirt(fit):
    """A row per `item` and `parameter`, with mirt's names; rows that it lacks are left out."""
    table = fit.item_parameters()
    binary = all(len(labels) == 2 for labels in fit.model.categories)
    names = {f"slope[{factor}]": f"a{q + 1}" for q, factor in enumerate(fit.model.factors)}
    for k in range(1, max(map(len, fit.model.categories))):
        names |= {f"intercept[{k}]": "d" if binary else f"d{k}", f"score[{k}]": f"ak{k}"}
    table["parameter"] = table["parameter"].map(names | {"guessing": "g"})
    return table.dropna(subset="parameter").set_index(["item", "parameter"])


def with_intercepts(case, item):
    """One item of the reference. mirt reports rating scales by a location and shared steps."""
    steps = [item[f"b{k}"] for k in range(1, 99) if f"b{k}" in item]
    if case["family"] == "grsm":
        return item | {f"d{k}": item["a1"] * (b + item["c"]) for k, b in enumerate(steps, 1)}
    if case["family"] == "rsm":
        return item | {f"d{k}": d for k, d in enumerate(np.cumsum(item["c"] - np.array(steps)), 1)}
    return item


def differences(case, fit):
    """The largest gaps in slopes, other item parameters, standard errors (relative) and scores."""
    model, ours = fit.model, as_mirt(fit)

    def column(by_item):
        return np.array([by_item.get(j, {}).get(name) for j, name in ours.index], dtype=float)

    theirs = {j: with_intercepts(case, item) for j, item in case["item_parameters"].items()}
    slopes = model.slopes(fit.point)
    expected = [[theirs[j][f"a{q + 1}"] for q in range(model.n_factors)] for j in model.items]
    left, _, right = np.linalg.svd(slopes.T @ expected)
    turn = left @ right if model.rotation else np.diag(np.sign((slopes * expected).sum(axis=0)))
    is_slope = ours.index.get_level_values("parameter").str.fullmatch(r"a\d+")
    others = np.abs(ours["estimate"] - column(theirs))[~is_slope].max(skipna=False)
    errors = column((case.get("standard_errors") or {}).get("values", {}))
    mean, sd = Marginal(model, fit.y[:, :10], fit.point).traits(fit.point)
    shown = len(case["eap_first10"][0])
    score = np.abs((mean @ turn)[:, :shown] - case["eap_first10"]).max()
    if not model.rotation:
        score = max(score, np.abs(sd[:, :shown] - case["posterior_sd_first10"]).max())
    return (
        np.abs(slopes @ turn - expected).max(),
        others,
        (ours["sd"] / errors - 1).abs().max(),
        score,
    )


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
    print(f"{'case':20} seconds steps  loglik-ref   error   slope  others      se   score")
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
        figures = [
            estimate.loglik_error,
            *differences(case, finish(model, responses, "em", estimate)),
        ]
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
