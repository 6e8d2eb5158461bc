"""nutpie and PyMC's own NUTS, behind one signature.

Each chain is a run of its own with its own seed, so the draws do not depend on `jobs`, and the
samplers' float64 copies of the traits are held for a few chains only.
"""

import logging
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm

from irtcmp.backends.pymc.build import build
from irtcmp.model.model import Floats
from irtcmp.plugin import Model, Responses, Run

_KEPT = ("values", "cholesky", "z")
_POLL_SECONDS = 0.4


class Settings(NamedTuple):
    draws: int
    warmup: int
    target_accept: float


class Chain(NamedTuple):
    """One chain's draws of the variables in `_KEPT`."""

    values: Floats
    cholesky: Floats
    z: Floats
    divergences: int

    @classmethod
    def of(cls, trace: Any) -> "Chain":
        draws = [trace["posterior"][name].to_numpy()[0] for name in _KEPT]
        return cls._make([*draws, int(trace["sample_stats"]["diverging"].sum())])


class Sampler(Protocol):
    def chains(self, seeds: Sequence[int], settings: Settings, run: Run) -> Iterator[Chain]: ...


class Nutpie:
    """Up to `jobs` chains at a time, on nutpie's threads."""

    def __init__(self, model: pm.Model) -> None:
        import nutpie

        self.compiled = nutpie.compile_pymc_model(model, var_names=_KEPT, freeze_model=True)

    def chains(self, seeds: Sequence[int], settings: Settings, run: Run) -> Iterator[Chain]:
        running = deque(self._start(seed, settings) for seed in seeds[: run.jobs])
        done = 0
        try:
            while running:
                run.progress(f"sampling chain {done + 1} of {len(seeds)}", done / len(seeds))
                try:
                    trace = running[0].wait(timeout=_POLL_SECONDS)
                except TimeoutError:
                    continue
                running.popleft()
                if done + run.jobs < len(seeds):
                    running.append(self._start(seeds[done + run.jobs], settings))
                done += 1
                yield Chain.of(trace)
        finally:
            for sampler in running:
                sampler.cancel()

    def _start(self, seed: int, settings: Settings) -> Any:
        import nutpie

        return nutpie.sample(
            self.compiled,
            draws=settings.draws,
            tune=settings.warmup,
            target_accept=settings.target_accept,
            seed=seed,
            chains=1,
            cores=1,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )


class Nuts:
    """One chain at a time: this sampler is written in Python, so threads would gain nothing."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.density = model.logp_dlogp_function(ravel_inputs=True, mode="NUMBA")

    def chains(self, seeds: Sequence[int], settings: Settings, run: Run) -> Iterator[Chain]:
        for done, seed in enumerate(seeds):
            yield self._chain(seed, settings, run, done, len(seeds))

    def _chain(self, seed: int, settings: Settings, run: Run, done: int, n_chains: int) -> Chain:
        rng, due, drawn = np.random.default_rng(seed), 0.0, 0
        total = settings.warmup + settings.draws

        def count(trace: Any, draw: Any) -> None:
            nonlocal due, drawn
            drawn += 1
            if time.monotonic() >= due:
                due = time.monotonic() + _POLL_SECONDS
                message = f"sampling chain {done + 1} of {n_chains}"
                run.progress(message, (done + drawn / total) / n_chains)

        logger = logging.getLogger("pymc")
        with _LOCK, self.model:
            start = {k: rng.uniform(-1, 1, x.shape) for k, x in self.model.initial_point().items()}
            step = pm.NUTS(logp_dlogp_func=self.density, target_accept=settings.target_accept)
            level = logger.level
            logger.setLevel(logging.ERROR)
            try:
                trace = pm.sample(
                    settings.draws,
                    tune=settings.warmup,
                    step=step,
                    initvals=start,
                    random_seed=rng,
                    chains=1,
                    cores=1,
                    var_names=_KEPT,
                    callback=count,
                    progressbar=False,
                    compute_convergence_checks=False,
                )
            except ValueError:  # Interrupted in warm-up, it finds no draws to return.
                if 0 < drawn < total:
                    raise KeyboardInterrupt from None
                raise
            finally:
                logger.setLevel(level)
        return Chain.of(trace)


_LOCK = threading.RLock()  # PyTensor's compiler and its functions serve one thread at a time.
_COMPILED: WeakKeyDictionary[Model, dict[tuple[str, str], Sampler]] = WeakKeyDictionary()


def compiled(name: str, model: Model, responses: Responses) -> Sampler:
    """The named sampler for this model and data. It is kept for as long as the model is."""
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*link to a BLAS")  # Numba, which runs it, has its own.
        known, key = _COMPILED.setdefault(model, {}), (name, responses.digest)
        if key not in known:
            known[key] = (Nutpie if name == "nutpie" else Nuts)(build(model, responses))
        return known[key]
