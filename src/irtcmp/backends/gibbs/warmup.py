"""Start a chain and tune it. Nothing adapts after this."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from irtcmp.backends.gibbs.chain import Chain, Sampler
from irtcmp.backends.gibbs.conjugate import conjugate_draws
from irtcmp.backends.gibbs.coupling import UNCOUPLED, Coupling, couple
from irtcmp.backends.gibbs.hamiltonian import ITEM_SPEED, Tuning
from irtcmp.backends.gibbs.metric import Curvature, Metric, Mirror
from irtcmp.backends.gibbs.posterior import Posterior, State, gradient, make_state
from irtcmp.model.constraints import REAL
from irtcmp.model.model import Floats, Model

_SCATTER = 0.15  # Of the chains' starts: wider than most posteriors, yet in the start's mode.
_ACCEPTANCE = 0.89  # Of a typical move; the mean is near 0.8.
_FIRM = 8.0  # A factor whose slopes are this many SDs from zero keeps its sign.
_LENGTHS = (1.3, 9.0)
_FIRST_STEP = 0.4
# Each stage's share of the warm-up, and how many of its states show the curvature for the next.
_STAGES = ((0.1, 1), (0.2, 3), (0.4, 8), (0.3, 0))


def start_chain(
    model: Model, sampler: Sampler, u: Floats, n_persons: int, rng: np.random.Generator
) -> Chain:
    """A chain near `u`, with traits that suit it. Random traits would erase the slopes."""
    posterior, z = sampler.posterior, np.zeros((model.n_factors, n_persons), np.float32)
    state = make_state(posterior, u + rng.normal(0, _SCATTER, len(u)), z)
    conjugate_draws(posterior, state, sampler.conjugate, rng)
    curvature = Curvature(model, posterior, len(u))
    curvature.observe(state)
    _place_traits(posterior, state, curvature.take_metric(), rng)
    curvature.observe(state)
    tuning = Tuning(curvature.take_metric(), UNCOUPLED, _FIRST_STEP, _LENGTHS[0])
    return Chain(sampler, state, tuning, rng)


def warm_up(model: Model, chain: Chain, n_sweeps: int, report: Callable[[int], None]) -> Floats:
    """Adapt the metric and the step size. Returns each parameter's SD in units of its speed."""
    state, posterior = chain.state, chain.sampler.posterior
    curvature = Curvature(model, posterior, len(state.u))
    scratch = np.empty((1, 0)), np.empty((1, 0, 0), np.float32)
    times = np.zeros(len(state.u))
    metric, coupling, log_step, age = chain.tuning.metric, UNCOUPLED, math.log(_FIRST_STEP), 0
    positions = []
    for share, n_looks in _STAGES:
        length = math.ceil(share * n_sweeps)
        looks = np.linspace(length - 1, 0, n_looks, endpoint=False).astype(int)
        log_steps, mean_z = [], np.zeros_like(state.z)
        for sweep in range(length):
            age += 1
            # Near full acceptance, this still tells a step that is far too short from a fair one.
            error = math.sqrt(1 - _ACCEPTANCE) - math.sqrt(1 - chain.sweep(*scratch))
            log_step += error / (age + 3) ** 0.6
            chain.tuning = chain.tuning._replace(step_size=math.exp(log_step))
            positions.append(state.u.copy())
            log_steps.append(log_step)
            mean_z += state.z / length
            if sweep in looks:
                curvature.observe(state)
            report(1)
        settled = np.array(positions[len(positions) // 4 :])
        mirrors = list(_may_flip(model, state, settled))
        if n_looks:
            metric = curvature.take_metric(mirrors)
        if n_looks > 1:
            centre = make_state(posterior, np.mean(positions[-length:], axis=0), mean_z)
            coupling = couple(
                model, posterior, centre, metric, mirrors, chain.sampler.symmetries.logged
            )
        log_step, age = float(np.mean(log_steps[length // 3 :])), age // 2
        times = settled.std(axis=0) / _speeds(metric, coupling)
        chain.tuning = Tuning(metric, coupling, math.exp(log_step), _length(times))
    return times


def agree(chains: Sequence[Chain], times: Sequence[Floats]) -> None:
    """Pool the chains' step sizes and lengths, which one short warm-up estimates poorly."""
    length = _length(np.sqrt(np.mean(np.square(times), axis=0)))
    usual = float(np.median([chain.tuning.step_size for chain in chains]))
    for chain in chains:
        step_size = min(usual, math.sqrt(usual * chain.tuning.step_size))
        chain.tuning = chain.tuning._replace(step_size=step_size, length=length)


def _may_flip(model: Model, state: State, positions: Floats) -> Iterator[Mirror]:
    """The factors so weak that they may change sign later, when the metric must still suit."""
    signed = [b.index.ravel() for b in model.blocks if b.name == "slope" and b.support == REAL]
    for factor, column in enumerate(model.slope_index.T):
        slopes = column[model.loads[:, factor]]
        if signed and np.isin(slopes, np.concatenate(signed)).all():
            strength = positions[:, slopes] @ positions[:, slopes].mean(axis=0)
            if strength.mean() < _FIRM * strength.std():
                normal = state.root.reshape(model.n_factors, -1)[factor]
                yield Mirror(normal / np.linalg.norm(normal), slopes)


def _speeds(metric: Metric, coupling: Coupling) -> Floats:
    """Per parameter, the SD of its velocity, but for the covariances that `coupling` brings."""
    rows, columns = metric.item_entries.T
    variances = np.ones(rows.max() + 1)
    variances[coupling.coordinates] = (coupling.root**2).sum(axis=1)
    return ITEM_SPEED * np.sqrt(np.bincount(rows, metric.item_weights**2 * variances[columns]))


def _length(times: Floats) -> float:
    """Long enough for the slowest parameters to cross their posteriors.

    They drag the traits along, which takes the longer the more their SD exceeds their speed.
    """
    return float(np.clip(3.0 * np.sort(times)[-2:].mean() - 1.5, *_LENGTHS))


def _place_traits(
    posterior: Posterior, state: State, metric: Metric, rng: np.random.Generator
) -> None:
    """Draw each person from a normal approximation around a few damped Newton steps."""
    z = state.z
    root = np.zeros((len(z), *z.shape), np.float32)
    root[tuple(metric.trait_entries.T)] = metric.trait_weights
    for _ in range(8):
        gradient(posterior, state)
        step = np.einsum("qki,ki->qi", root, np.einsum("qki,qi->ki", root, state.d_z))
        z += 0.6 * step.clip(-1, 1)
    z += np.einsum("qki,ki->qi", root, rng.standard_normal(z.shape, np.float32))
