"""The `em` backend's options, and one fit from start to estimate."""

import time
from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from irtcmp.backends.em.diagnosis import boundary_notes, runaway_slopes
from irtcmp.backends.em.metric import Metric
from irtcmp.backends.em.restarts import random_starts, retry_weak_factors
from irtcmp.backends.em.search import Search
from irtcmp.likelihood.identification import unidentified
from irtcmp.likelihood.marginal import Marginal, too_large
from irtcmp.likelihood.objective import Objective
from irtcmp.likelihood.start import starting_values
from irtcmp.model.model import Floats
from irtcmp.plugin import Backend, Estimate, Model, Product, Responses, Run

_ROUGH = 0.15


class EM(Backend):
    """Marginal maximum likelihood, or with `method: map` the posterior mode.

    `accuracy` is the integration error to aim for in the log-likelihood: by default 0.01, or 0.15
    with over two jointly integrated factors. `starts` above 1 adds random starts.
    """

    kind = "em"
    method: Literal["ml", "map"] = "ml"
    accuracy: PositiveFloat | None = None
    starts: PositiveInt = 1
    max_iterations: PositiveInt = 1000

    @property
    def provides(self) -> frozenset[Product]:
        return frozenset({"maximum"} if self.method == "ml" else ())

    def unsupported(self, model: Model, responses: Responses) -> str | None:
        return too_large(model) or unidentified(model, responses, priors=self.method == "map")

    def prepare(self, model: Model, responses: Responses, run: Run) -> None:
        values = starting_values(model, responses)
        objective = Objective(model, priors=False)
        rule = Marginal(model, model.encode(responses)[:, :2], values, level=0)
        objective(rule, objective.transform.free(values))
        rule.scores(values)

    def memory(self, model: Model, responses: Responses) -> int:
        tables = 2**18 * sum(map(len, model.categories)) * (model.n_factors > 1)
        return 2**28 + tables + responses.n_persons * (20 * model.n_items + 32 * model.n_factors**2)

    def fit(self, model: Model, responses: Responses, run: Run) -> Estimate:
        objective = Objective(model, priors=self.method == "map")
        start = starting_values(model, responses) if run.start is None else run.start
        u = objective.transform.free(start)
        y = model.encode(responses)
        rule = Marginal(model, y, objective.values(u), 0, _ticker(run), pooled=True)
        _blur_hierarchies(objective, rule, u)
        sampled = rule.n_primaries > 2
        accuracy = self.accuracy or (_ROUGH if sampled else 0.01)
        tolerance = accuracy * (0.05 if sampled else 0.01)
        search = Search(objective, rule, u, self.max_iterations)
        search.approach(accuracy * 0.005)
        rng, reached = np.random.default_rng(run.seed), search.ascent.height
        random_starts(search, self.starts - 1, rng)
        if search.converged and not runaway_slopes(model, search.values):
            retry_weak_factors(search, rng)
        if search.ascent.height > reached:
            search.climb(tolerance)
        if runaway_slopes(model, search.values):
            return self._estimate(search, max(accuracy, _ROUGH))
        search.refine(tolerance)
        return self._estimate(search, accuracy)

    def _estimate(self, search: Search, accuracy: float) -> Estimate:
        model, point = search.objective.model, search.objective.transform(search.ascent.u)
        loglik, error, level = search.measure(accuracy)
        problems, notes = runaway_slopes(model, point.values), boundary_notes(model, point.values)
        if not problems and not search.converged:
            problems.append(f"The maximum was not reached in {search.ascent.steps} iterations.")
        if not problems and not error <= max(1.0, accuracy):
            problems.append(f"The log-likelihood could be integrated only to within {error:.2g}.")
        is_ml = self.method == "ml"
        if not is_ml:
            notes.append("These are posterior modes (MAP), so AIC and its like do not apply.")
        return Estimate(
            method=self.method,
            values=point.values[None, None],
            hyper=None if is_ml else point.hyper[None, None],
            loglik=loglik if is_ml else None,
            loglik_error=error if is_ml else None,
            problems=tuple(problems),
            notes=tuple(notes),
            info={
                "iterations": search.ascent.steps,
                "joint_factors": search.rule.n_primaries,
                "integration_level": level,
                **({} if is_ml else {"loglik_at_mode": loglik}),
            },
        )


def _blur_hierarchies(objective: Objective, rule: Marginal, u: Floats) -> None:
    """Give the parameters whose prior has an estimated SD their rough posterior SDs."""
    blocks = [block for block in objective.model.blocks if "sd" in block.hyper]
    if objective.transform.priors and blocks:
        sds = np.sqrt(Metric(objective, rule, u).variances)
        for block in blocks:
            objective.blur[block.index] = sds[block.index]


def _ticker(run: Run) -> Callable[[], None]:
    """Report progress when called, but at most four times a second."""
    due = 0.0

    def tick() -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + 0.25
            run.progress("maximising the likelihood", None)

    return tick
