"""A study whose truths are a comparison's own fits: how often does each index err on such data?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from irtcmp.comparison import Column, Comparison, TestResult
from irtcmp.data.problems import hint
from irtcmp.errors import InputError
from irtcmp.fits.description import restore_plugin
from irtcmp.indices.lrt import LikelihoodRatio
from irtcmp.registry import Registry
from irtcmp.studies.cells import Analysis, Design, make_cell, pilot_plan
from irtcmp.studies.result import Study
from irtcmp.studies.sources import Fitted, spec_of
from irtcmp.studies.tables import Row

REPLICATIONS = 50


def calibration_design(
    comparison: Comparison,
    registry: Registry,
    backends: Sequence[str] = (),
    seed: int | None = None,
) -> Design:
    """With the comparison's own settings, on all its backends or on those that are named.

    A model's true values are its maximum likelihood estimates where it has any, since a bootstrap
    test calls for those; otherwise its posterior means.
    """
    settings = comparison.settings
    for name in backends:
        if name not in comparison.backends:
            raise InputError(
                f"the comparison has no backend {name!r}{hint(name, comparison.backends)}"
            )
    labels = [label for label in comparison.backends if label in backends or not backends]
    fitted = [cell for cell in comparison.fit_results if cell.method and cell.backend in labels]
    fits = []
    for model in dict.fromkeys(cell.model for cell in fitted):
        own = (cell for cell in fitted if cell.model == model)
        cell = min(own, key=lambda cell: (cell.status != "ok", cell.method != "ml"))
        fits.append(comparison.fit(model, cell.backend, traits=False))
    if len(fits) < 2:
        raise InputError("a calibration needs a comparison with at least two fitted models")

    plugin = partial(restore_plugin, registry.lookup)
    seed = settings["seed"] if seed is None else seed
    engines = [plugin("backend", settings["backends"][label]) for label in labels]
    indices = [plugin("index", options) for options in settings["indices"].values()]
    analysis = Analysis(
        [spec_of(fit.model) for fit in fits],
        engines,
        [index for index in indices if index.scale != "absolute"],
        [plugin("rule", settings["rule"])],
        seed,
        lengthen=True,
    )
    responses = fits[0].responses
    pilot = pilot_plan(analysis, responses.items, responses.categories)
    cells = [
        make_cell(
            {"truth": fit.model.name, "n_persons": responses.n_persons},
            Fitted(fit.model, fit.point, responses, seed),
            analysis,
            pilot,
        )
        for fit in fits
    ]
    return Design(cells, [pilot], REPLICATIONS)


def with_bootstrap(comparison: Comparison, study: Study) -> Study:
    """Hold each likelihood ratio against those in the data sets from the smaller model."""
    ratios = [each for each in comparison.test_results if each.column.index == LikelihoodRatio.kind]
    # A study of some of the backends numbers them anew, so they are matched by their options.
    theirs, ours = comparison.settings["backends"], study.design.pilots[0].settings["backends"]
    rows = [
        row
        for each in ratios
        for label, options in ours.items()
        if options == theirs[each.column.backend]
        for row in _bootstrap(each, replace(each.column, backend=label), study)
    ]
    return replace(study, bootstrap_rows=rows)


def _bootstrap(observed: TestResult, column: Column, study: Study) -> Iterator[Row]:
    """p = (1 + the number at least as large) / (1 + the number), as the data are one more."""
    test, design = observed.test, study.design
    for cell in design.cells:
        if cell.source.model.name != test.first or column not in cell.columns:
            continue
        place = list(cell.columns).index(column)
        statistics = [
            simulated["statistic"]
            for _, record in study.archive.records(cell, design.replications)
            for simulated in record["columns"][place]["tests"]
            if (simulated["first"], simulated["second"]) == (test.first, test.second)
        ]
        if statistics:
            as_large = sum(statistic >= test.statistic for statistic in statistics)
            yield {
                "backend": observed.column.backend,
                "smaller": test.first,
                "larger": test.second,
                "statistic": test.statistic,
                "df": test.df,
                "chi_square_p": test.p_value,
                "bootstrap_p": (1 + as_large) / (1 + len(statistics)),
                "replications": len(statistics),
                "mean_statistic": sum(statistics) / len(statistics),
            }
