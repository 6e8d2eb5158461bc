"""Start a chain and tune it. Nothing adapts after this."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from irtcmp.backends.gibbs.chain import Chain, Sampler
from irtcmp.backends.gibbs.conjugate import conjugate_draws
from irtcmp.backends.gibbs.hamiltonian import Tuning
from irtcmp.backends.gibbs.metric import Curvature, Metric
from irtcmp.backends.gibbs.posterior import Posterior, State, gradient, make_state
from irtcmp.model.constraints import REAL
from irtcmp.model.model import Floats, Ints, Model

_SCATTER = 0.15  # Of the chains' starts: wider than most posteriors, yet in the start's mode.
_ACCEPTANCE = 0.9  # Of a typical move; the mean is near 0.8.
_FIRM = 8.0  # A factor whose slopes are this many SDs from zero keeps its sign.
_LENGTHS = (1.3, 9.0)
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
    return Chain(sampler, state, Tuning(curvature.take_metric(), 0.5, _LENGTHS[0]), rng)


def warm_up(model: Model, chain: Chain, n_sweeps: int, report: Callable[[int], None]) -> Floats:
    """Adapt the metric and the step size. Returns each parameter's SD in units of its speed."""
    state = chain.state
    curvature = Curvature(model, chain.sampler.posterior, len(state.u))
    scratch = np.empty((1, 0)), np.empty((1, 0, 0), np.float32)
    times = np.zeros(len(state.u))
    log_step, age = math.log(chain.tuning.step_size), 0
    positions = []
    for share, n_looks in _STAGES:
        length = math.ceil(share * n_sweeps)
        looks = np.linspace(length - 1, 0, n_looks, endpoint=False).astype(int)
        log_steps = []
        for sweep in range(length):
            age += 1
            # Near full acceptance, this still tells a step that is far too short from a fair one.
            error = math.sqrt(1 - _ACCEPTANCE) - math.sqrt(1 - chain.sweep(*scratch))
            log_step += error / (age + 3) ** 0.6
            chain.tuning = chain.tuning._replace(step_size=math.exp(log_step))
            positions.append(state.u.copy())
            log_steps.append(log_step)
            if sweep in looks:
                curvature.observe(state)
            report(1)
        settled, metric = np.array(positions[len(positions) // 4 :]), chain.tuning.metric
        if n_looks:
            for factor, slopes in _may_flip(model, settled):
                curvature.mirror(state, factor, slopes)
            metric = curvature.take_metric()
        log_step, age = float(np.mean(log_steps[length // 3 :])), age // 2
        speeds = np.sqrt(np.bincount(metric.item_entries[:, 0], metric.item_weights**2))
        times = settled.std(axis=0) / speeds
        chain.tuning = Tuning(metric, math.exp(log_step), _length(times))
    return times


def agree(chains: Sequence[Chain], times: Sequence[Floats]) -> None:
    """Pool the chains' step sizes and lengths, which one short warm-up estimates poorly."""
    length = _length(np.sqrt(np.mean(np.square(times), axis=0)))
    usual = float(np.median([chain.tuning.step_size for chain in chains]))
    for chain in chains:
        step_size = min(usual, math.sqrt(usual * chain.tuning.step_size))
        chain.tuning = Tuning(chain.tuning.metric, step_size, length)


def _may_flip(model: Model, positions: Floats) -> Iterator[tuple[int, Ints]]:
    """The factors so weak that they may change sign later, when the metric must still suit."""
    signed = [b.index.ravel() for b in model.blocks if b.name == "slope" and b.support == REAL]
    for factor, column in enumerate(model.slope_index.T):
        slopes = column[model.loads[:, factor]]
        if signed and np.isin(slopes, np.concatenate(signed)).all():
            strength = positions[:, slopes] @ positions[:, slopes].mean(axis=0)
            if strength.mean() < _FIRM * strength.std():
                yield factor, slopes


def _length(times: Floats) -> float:
    """Long enough for the slowest parameters to cross their posteriors.

    They drag the traits along, which takes the longer the more their SD exceeds their speed.
    """
    return float(np.clip(4.4 * np.sort(times)[-2:].mean() - 3.0, *_LENGTHS))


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
