"""Set finished studies beside the papers that they follow, as Markdown tables and a plot.

    python benchmarks/reproduction.py --paper TABLE.csv --fujimoto-falk DIR --plot rates.png \\
        --default-priors DIR --gibbons DIR

TABLE.csv has the columns truth, n_persons, index, model, mean and percent. Nothing is fitted.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from irtcmp.report.drawing import ACCENT, WARNING, Axis, Chart, Panel, Points, rows, segments
from irtcmp.report.drawing.figure import as_figure
from irtcmp.report.study import wilson

CELL = ["truth", "n_persons"]
PAPER_REPLICATIONS = 100


def read(folder, name):
    return pd.read_csv(folder / f"{name}.csv").pipe(
        lambda table: table.fillna({c: "" for c in ("backend", "focus") if c in table})
    )


def show(title, table):
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"### {title}\n", *("| " + " | ".join(map(str, x)) + " |" for x in lines), "", sep="\n")


def with_se(value, se, digits=1):
    return f"{value:.{digits}f} ± {se:.{digits}f}" if np.isfinite(se) else f"{value:.{digits}f}"


def beside_paper(folder, paper):
    """Per cell and index, both accuracies, and the p-value of their gap by Fisher's exact test."""
    from scipy.stats import fisher_exact

    ours = read(folder, "accuracy")
    ours = ours[(ours.rule == ours.rule.iloc[0]) & (ours.focus == "conditional")]
    both = ours.merge(paper[paper.truth == paper.model], on=[*CELL, "index"])
    both["paper_se"] = np.sqrt(both.percent * (100 - both.percent) / PAPER_REPLICATIONS)

    def counts(percent, n):
        return [right := round(percent * n / 100), n - right]

    both["p"] = [
        fisher_exact([counts(r.correct, r.replications), counts(r.percent, PAPER_REPLICATIONS)])[1]
        for r in both.itertuples()
    ]
    return both


def show_rates(both):
    text = [
        f"{r.correct:.0f} ± {r.correct_se:.0f} ({r.percent:.0f}){'*' if r.p < 0.05 else ''}"
        for r in both.itertuples()
    ]
    table = both.assign(text=text).pivot_table(
        "text", [*CELL, "replications"], "index", aggfunc="first", sort=False
    )
    show("Percent correct ± SE (the paper's); * differs at p < 0.05", table.reset_index())
    means = [
        (
            index,
            with_se(own.correct.mean(), np.linalg.norm(own.correct_se) / len(own)),
            with_se(own.percent.mean(), np.linalg.norm(own.paper_se) / len(own)),
            f"{own.correct.min():.0f}",
            f"{own.percent.min():.0f}",
        )
        for index, own in both.groupby("index", sort=False)
    ]
    titles = ["index", "ours", "paper", "our worst cell", "the paper's worst cell"]
    show("Mean accuracy over these cells", pd.DataFrame(means, columns=titles))


def show_models(folder, paper):
    """Levels depend on the item values, which the paper does not print; gaps much less so."""
    ours = read(folder, "selection").query("focus == 'conditional'")
    both = ours.merge(paper, on=[*CELL, "index", "model"], suffixes=("", "_paper"))
    true = both[both.truth == both.model][[*CELL, "index", "mean", "mean_paper"]]
    both = both.merge(true, on=[*CELL, "index"], suffixes=("", "_true"))
    titles = {
        "Percent of wins (the paper's)": [
            f"{r.percent:.0f} ({r.percent_paper:.0f})" for r in both.itertuples()
        ],
        "Mean index less the true model's (the paper's)": [
            f"{r.mean - r.mean_true:z,.0f} ({r.mean_paper - r.mean_paper_true:z,.0f})"
            for r in both.itertuples()
        ],
    }
    for title, text in titles.items():
        table = both.assign(text=text).pivot_table(
            "text", [*CELL, "index"], "model", aggfunc="first", sort=False
        )
        show(title, table.reset_index())


def show_accuracy(title, folder):
    lines = []
    keys = ["rule", "backend", "index", "focus"]
    for key, own in read(folder, "accuracy").groupby(keys, sort=False):
        worst = own.loc[own.correct.idxmin()]
        lines.append(
            (
                *key,
                with_se(own.correct.mean(), np.linalg.norm(own.correct_se) / len(own)),
                f"{worst.correct:.0f}"
                + f" ({worst.truth}, {worst.n_persons})" * (int(worst.correct) < 100),
                *(f"{own[name].mean():.1f}" for name in ("no_winner", "face_value_correct")),
            )
        )
    titles = [*keys, "correct", "worst cell", "no winner", "correct, unreliable fits trusted"]
    show(title, pd.DataFrame(lines, columns=titles))
    counts = ["replications", "ok", "unreliable", "failed"]
    fits = read(folder, "fits").groupby(["backend", "model"], sort=False)[counts].sum()
    show("Fits", fits.reset_index())


def show_gibbons(folder):
    scores = read(folder, "scores")
    design = list(scores.columns[2 : scores.columns.get_loc("model")])
    scores = scores.merge(read(folder, "fits")[[*design, "model", "loglik"]])
    lines = []
    for levels, own in scores.groupby(design, sort=False):
        one, two = (own.set_index("model").loc[name] for name in ("unidimensional", "bifactor"))
        lines.append(
            dict(zip(design, levels))
            | {
                "replications": one.replications,
                "SD of scores": f"{one.score_sd:.3f} / {two.score_sd:.3f}",
                "posterior SD": " / ".join(
                    with_se(fit.posterior_sd, fit.posterior_sd_se, 3) for fit in (one, two)
                ),
                "understated by": f"{1 - one.posterior_sd / two.posterior_sd:.0%}",
                "RMSE": f"{one.rmse:.3f} / {two.rmse:.3f}",
                "95% coverage": f"{one.coverage:.0f} / {two.coverage:.0f}",
                "gain in log-likelihood": f"{two.loglik - one.loglik:,.0f}",
            }
        )
    show("Unidimensional / bifactor", pd.DataFrame(lines))


def plot(both, path):
    panels = []
    for index, own in both.groupby("index", sort=False):
        marks, places = [], np.arange(len(own))
        for label, rates, counts, y, colour in (
            ("irtcmp", own.correct, own.replications, places - 0.17, ACCENT),
            ("Fujimoto & Falk", own.percent, PAPER_REPLICATIONS, places + 0.17, WARNING),
        ):
            low, high = wilson(rates, counts)
            marks += [segments(low, y, high, y, colour), Points(rates, y, colour, label=label)]
        names = rows([f"{row.truth}, {row.n_persons}" for row in own.itertuples()])
        x = Axis("% correct, with 95% intervals", (-3, 103), grid=True)
        panels.append(Panel(marks, x, names, index.upper(), height=30 + 20 * len(own)))
    as_figure(Chart("Selection rates", "", panels)).savefig(path, dpi=150)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in "paper", "fujimoto-falk", "default-priors", "gibbons", "plot":
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--models", action="store_true", help="add tables of every candidate")
    args = parser.parse_args()
    if args.fujimoto_falk and args.paper:
        paper = pd.read_csv(args.paper)
        show_rates(both := beside_paper(args.fujimoto_falk, paper))
        if args.models:
            show_models(args.fujimoto_falk, paper)
        if args.plot:
            plot(both, args.plot)
    if args.fujimoto_falk:
        show_accuracy("Every index and rule, under the paper's priors", args.fujimoto_falk)
    if args.default_priors:
        show_accuracy("Every index and rule, under the default priors", args.default_priors)
    if args.gibbons:
        show_gibbons(args.gibbons)


if __name__ == "__main__":
    main()
