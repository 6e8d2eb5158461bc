"""The joint posterior of item parameters and traits, and its gradient.

The sampler's position is `u`, the unconstrained item parameters, and `z`, the standardised traits:
theta = R z, for a square root R of their covariance (see `root`). Traits are float32, with persons
on the inner axis so that every loop over them fills vector registers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.backends.gibbs.answers import Answers, lay_out
from irtcmp.backends.gibbs.root import record_root
from irtcmp.kernels import calls, tape
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.items import Items, compile_items
from irtcmp.model.model import FIXED, Floats
from irtcmp.model.transform import Transform

Singles = NDArray[np.float32]


class Posterior(NamedTuple):
    """What all chains share.

    `root` leads from L to R, and `in_root` marks the entries of R that are not always zero.
    """

    items: Items
    tape: tape.Tape
    answers: Answers
    ones: Singles
    root: tape.Tape
    in_root: NDArray[np.bool_]


class State(NamedTuple):
    """One chain's position, and what follows from it.

    `point` holds the tape's outputs: the parameters' values, the lower triangle of the
    covariance's Cholesky factor L by rows, the log prior and the log Jacobian. `root` is R by rows.
    `d_x` is the log posterior's gradient by `x`. The last four fields are scratch space.
    """

    u: Floats
    z: Singles
    point: Floats
    root: Floats
    theta: Singles
    d_u: Floats
    d_z: Singles
    d_point: Floats
    d_root: Floats
    d_theta: Singles
    memory: Floats
    root_memory: Floats
    by_response: Singles
    by_parameter: Floats


def make_posterior(transform: Transform, y: NDArray[np.int8], start: Floats) -> Posterior:
    root, in_root = record_root(transform.model, start)
    answers = lay_out(y)
    return Posterior(
        items=compile_items(transform.model, np.float32),
        tape=transform.tape,
        answers=answers,
        ones=np.ones(np.diff(answers.y_start).max(), np.float32),
        root=root,
        in_root=in_root,
    )


def make_state(posterior: Posterior, u: Floats, z: Singles) -> State:
    point = np.zeros(len(posterior.tape.outputs))
    widest = np.diff(posterior.items.parameter_start).max()
    return State(
        u=u.copy(),
        z=z.copy(),
        point=point,
        root=np.zeros(len(z) ** 2),
        theta=np.zeros_like(z),
        d_u=np.zeros_like(u),
        d_z=np.zeros_like(z),
        d_point=np.zeros_like(point),
        d_root=np.zeros(len(z) ** 2),
        d_theta=np.zeros_like(z),
        memory=posterior.tape.memory.copy(),
        root_memory=posterior.root.memory.copy(),
        by_response=np.zeros((2, len(posterior.ones)), np.float32),
        by_parameter=np.zeros((2, widest)),
    )


@simd
def sum_of_squares(x: Singles) -> float:
    total = 0.0
    for q in range(len(x)):
        for i in range(x.shape[1]):
            total += np.float64(x[q, i]) ** 2
    return total


@simd
def refresh(posterior: Posterior, state: State) -> None:
    """Bring `point`, `root` and `theta` up to date with the position."""
    z, theta = state.z, state.theta
    tape.forward(posterior.tape, state.memory, state.u, state.point)
    tape.forward(posterior.root, state.root_memory, state.point[len(state.u) : -2], state.root)
    for q in range(len(z)):
        for i in range(z.shape[1]):
            theta[q, i] = 0
        for k in range(len(z)):
            if posterior.in_root[q, k]:
                weight = np.float32(state.root[q * len(z) + k])
                for i in range(z.shape[1]):
                    theta[q, i] += weight * z[k, i]


@jit
def log_prior(state: State) -> float:
    """After `refresh`: the log posterior, but for the likelihood."""
    return state.point[-2] + state.point[-1] - 0.5 * sum_of_squares(state.z)


@jit
def slope_of(items: Items, point: Floats, loading: int) -> float:
    position = items.slope_index[loading]
    return items.slope_fixed[loading] if position == FIXED else point[position]


@simd
def likelihood(posterior: Posterior, state: State, differentiate: bool) -> float:
    """After `refresh`: return the log-likelihood, or add its gradient to `d_point`, `d_theta`."""
    items, theta, d_theta = posterior.items, state.theta, state.d_theta
    eta, out = state.by_response[0], state.by_response[1]
    p, d_p = state.by_parameter[0], state.by_parameter[1]
    answers, total = posterior.answers, 0.0
    for j in range(len(items.value)):
        y = answers.y[answers.y_start[j] : answers.y_start[j + 1]]
        persons = answers.persons[answers.person_start[j] : answers.person_start[j + 1]]
        runs = answers.runs[answers.run_start[j] : answers.run_start[j + 1]]
        places = items.parameter_index[items.parameter_start[j] : items.parameter_start[j + 1]]
        for k in range(len(places)):
            p[k], d_p[k] = state.point[places[k]], 0.0
        for i in range(len(y)):
            eta[i] = 0
        for loading in range(items.loading_start[j], items.loading_start[j + 1]):
            q, slope = items.factor[loading], np.float32(slope_of(items, state.point, loading))
            for i in range(len(persons)):
                eta[i] += slope * theta[q, persons[i]]
            for r in range(len(runs)):
                place, person = runs[r, 0], runs[r, 1]
                for m in range(runs[r, 2]):
                    eta[place + m] += slope * theta[q, person + m]

        if not differentiate:
            calls.value(items.value[j], eta[: len(y)], y, p, out)
            for i in range(len(y)):
                total += out[i]
            continue

        calls.gradient(items.gradient[j], eta[: len(y)], y, posterior.ones, p, out, d_p)
        for k in range(len(places)):
            state.d_point[places[k]] += d_p[k]
        for loading in range(items.loading_start[j], items.loading_start[j + 1]):
            q, slope = items.factor[loading], np.float32(slope_of(items, state.point, loading))
            d_slope = np.float32(0)
            for i in range(len(persons)):
                d_slope += out[i] * theta[q, persons[i]]
                d_theta[q, persons[i]] += slope * out[i]
            for r in range(len(runs)):
                place, person = runs[r, 0], runs[r, 1]
                for m in range(runs[r, 2]):
                    d_slope += out[place + m] * theta[q, person + m]
                    d_theta[q, person + m] += slope * out[place + m]
            if items.slope_index[loading] != FIXED:
                state.d_point[items.slope_index[loading]] += d_slope
    return total


@simd
def gradient(posterior: Posterior, state: State) -> None:
    """Fill `d_u` and `d_z` for the current position."""
    z, d_z, d_theta, d_point = state.z, state.d_z, state.d_theta, state.d_point
    refresh(posterior, state)
    for k in range(len(d_point)):
        d_point[k] = k >= len(d_point) - 2
    for q in range(len(z)):
        for i in range(z.shape[1]):
            d_theta[q, i], d_z[q, i] = 0, -z[q, i]
    likelihood(posterior, state, np.bool_(True))
    for q in range(len(z)):
        for k in range(len(z)):
            if posterior.in_root[q, k]:
                weight, d_weight = np.float32(state.root[q * len(z) + k]), np.float32(0)
                for i in range(z.shape[1]):
                    d_weight += d_theta[q, i] * z[k, i]
                    d_z[k, i] += weight * d_theta[q, i]
                state.d_root[q * len(z) + k] = d_weight
    tape.backward(posterior.root, state.root_memory, state.d_root, d_point[len(state.u) : -2])
    tape.backward(posterior.tape, state.memory, d_point, state.d_u)
