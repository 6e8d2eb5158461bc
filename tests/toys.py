"""Plugins that take no time, to test what goes on around a fit."""

import _thread
import time
from typing import ClassVar

import numpy as np
from builders import plausible_values

from irtcmp.plugin import Backend, Estimate, Index, IndexValue

FITTED: list[str] = []
"""The names of the models that `Noise` has fitted."""


class Noise(Backend):
    """Independent draws around plausible values. The options name a model to treat badly."""

    kind = "noise"
    draws: int = 300
    fails: str | None = None
    doubts: str | None = None
    refuses: str | None = None
    needs_bytes: int = 0
    interrupts: ClassVar[set[str]] = set()

    @property
    def provides(self):
        return frozenset({"draws", "traits"})

    def unsupported(self, model, responses):
        return "it is refused" if model.name == self.refuses else None

    def memory(self, model, responses):
        return self.needs_bytes

    def longer(self):
        return self.model_copy(update={"draws": 4 * self.draws})

    def fit(self, model, responses, run):
        if model.name == self.fails:
            raise ZeroDivisionError("as asked")
        if model.name in self.interrupts:
            _thread.interrupt_main()
            while True:
                run.progress("waiting to be stopped", None)
                time.sleep(0.01)
        FITTED.append(model.name)
        rng = np.random.default_rng(run.seed)
        centre = plausible_values(model, np.random.default_rng(0))
        values = centre + rng.normal(0, 0.01, (4, self.draws, model.n_free))
        shape = 4, self.draws, model.n_factors, responses.n_persons
        return Estimate(
            "posterior",
            values,
            rng.normal(size=(4, self.draws, len(model.hypers))),
            rng.standard_normal(shape, dtype=np.float32),
            problems=("It is in doubt.",) if model.name == self.doubts else (),
        )


class Size(Index):
    """Prefers more parameters, by `step` each; its Monte Carlo error falls with the draws."""

    kind = "size"
    step: float = 100.0
    noise: float = 0.0
    fails: str | None = None

    @property
    def needs(self):
        return frozenset({"draws"})

    def compute(self, fit, run):
        if fit.model.name == self.fails:
            raise KeyError("as asked")
        value = -self.step * fit.n_parameters + float(fit.estimate.theta.mean())
        return IndexValue(value, mcse=self.noise * 300 / fit.estimate.values.shape[1])
