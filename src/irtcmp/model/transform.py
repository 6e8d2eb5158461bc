"""The map from unconstrained numbers to a model's parameters, with its prior density."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irtcmp.kernels import tape
from irtcmp.kernels.graph import Graph
from irtcmp.kernels.ops import Ops, Value
from irtcmp.model.constraints import Constraint
from irtcmp.model.distributions import LKJ
from irtcmp.model.model import FIXED, Block, Floats, Model


class Point(NamedTuple):
    """What one unconstrained vector stands for. `cholesky` factors the traits' covariance."""

    values: Floats
    hyper: Floats
    cholesky: Floats
    log_prior: float
    log_jacobian: float


class Transform:
    """Unconstrained `u` -> `Point`, and gradients back. One instance serves one thread.

    `u` has a number per free parameter, in the same order, then one per hyperparameter. Without
    `priors` there are no hyperparameters, and only the likelihood's constraints apply.

    The tape's outputs are a `Point`'s fields end to end, with the Cholesky factor's lower
    triangle by rows.
    """

    def __init__(self, model: Model, priors: bool = True) -> None:
        self.model, self.priors = model, priors
        self.hypers = model.hypers if priors else ()
        self.size = model.n_free + len(self.hypers)
        graph = Graph()
        inputs = [graph.input(f"u[{k}]") for k in range(self.size)]
        self.tape = tape.record(inputs, [graph.lift(x) for x in self._outputs(inputs, graph)])
        self._memory = self.tape.memory.copy()
        self._lower = np.tril_indices(model.n_factors)

    def __call__(self, u: Floats) -> Point:
        out = np.empty(len(self.tape.outputs))
        tape.forward(self.tape, self._memory, np.ascontiguousarray(u, dtype=float), out)
        cholesky = np.zeros((self.model.n_factors,) * 2)
        cholesky[self._lower] = out[self.size : -2]
        n_free = self.model.n_free
        return Point(out[:n_free], out[n_free : self.size], cholesky, out[-2], out[-1])

    def pull_back(
        self,
        d_values: Floats,
        d_cholesky: Floats | None = None,
        prior: float = 0.0,
        jacobian: float = 0.0,
    ) -> Floats:
        """The gradient by `u`, at the latest point, from those by its fields."""
        seeds, gradient = np.zeros(len(self.tape.outputs)), np.empty(self.size)
        seeds[: len(d_values)], seeds[-2:] = d_values, (prior, jacobian)
        if d_cholesky is not None:
            seeds[self.size : -2] = d_cholesky[self._lower]
        tape.backward(self.tape, self._memory, seeds, gradient)
        return gradient

    def free(self, values: Floats, hyper: Floats | None = None) -> Floats:
        """The `u` of given values, each first moved inside its bounds if it lies outside."""
        model, u = self.model, np.zeros(self.size)
        for block in model.blocks:
            constraint = self.constraint(block)
            lower, upper = constraint.bounds
            inside = values[block.index.T]
            margin = min(0.1, 0.05 * (upper - lower))
            inside = np.where(inside <= lower, lower + margin, inside)
            inside = np.where(inside >= upper, upper - margin, inside)
            u[block.index.T] = constraint.free(list(inside))
        u[model.correlation_index] = model.correlations.free(values[model.correlation_index])
        if hyper is not None:
            u[model.n_free :] = [h.prior.support.free([x])[0] for h, x in zip(self.hypers, hyper)]
        return u

    def constraint(self, block: Block) -> Constraint:
        return block.support if self.priors else block.constraint

    def _outputs(self, u: Sequence[Value], ops: Ops) -> list[Value]:
        model, values = self.model, list(u)
        log_prior, log_jacobian = [], []
        for k, hyper in enumerate(self.hypers, start=model.n_free):
            (values[k],), term = hyper.prior.support.constrain([u[k]], ops)
            log_jacobian.append(term)
            log_prior.append(hyper.prior.log_density(values[k], {}, ops))
        for block in model.blocks:
            for row, sign in zip(block.index.tolist(), block.sign.tolist()):
                elements, term = self.constraint(block).constrain([u[k] for k in row], ops)
                log_jacobian.append(term)
                for k, x in zip(row, elements):
                    values[k] = x
                if self.priors:
                    given = {name: values[model.n_free + k] for name, k in block.hyper.items()}
                    log_prior += [block.prior.log_density(sign * x, given, ops) for x in elements]

        free = [u[k] for k in model.correlation_index]
        correlations, rows, term = model.correlations.constrain(free, ops)
        log_jacobian.append(term)
        for k, x in zip(model.correlation_index, correlations):
            values[k] = x
        if self.priors:
            log_prior.append(correlation_log_prior(model, correlations, rows, ops))
        sds = [1.0 if k == FIXED else values[k] for k in model.sd_index]
        cholesky = [sd * entry for sd, row in zip(sds, rows) for entry in row]
        return [*values, *cholesky, sum(log_prior), sum(log_jacobian)]


def correlation_log_prior(
    model: Model, correlations: Sequence[Value], rows: Sequence[Sequence[Value]], ops: Ops
) -> Value:
    """Up to a constant, from what `Correlations.constrain` returned."""
    prior = model.priors.choose("correlation")
    terms = [row[-1] for row in rows] if isinstance(prior, LKJ) else correlations
    return sum(prior.log_density(x, {}, ops) for x in terms)
