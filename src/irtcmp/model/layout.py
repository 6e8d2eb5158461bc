"""Hand out positions in a model's flat vector, and attach each parameter's prior."""

from collections.abc import Sequence

import numpy as np

from irtcmp.errors import InputError, nearest
from irtcmp.kernels.ops import NUMPY
from irtcmp.model.constraints import REAL, Constraint
from irtcmp.model.distributions import LKJ, Distribution
from irtcmp.model.family import Parameter
from irtcmp.model.model import Block, Floats, Hyper, Ints
from irtcmp.model.priors import Priors


class Layout:
    """The blocks, hyperparameters and labels of a model under construction."""

    def __init__(self, priors: Priors) -> None:
        self.priors = priors
        self.blocks: list[Block] = []
        self.hypers: list[Hyper] = []
        self.labels: list[str] = []
        self._prior_names: set[str] = set()

    def add(
        self,
        parameter: Parameter,
        owners: Sequence[str],
        prior_name: str | None = None,
        group: str | None = None,
        keys: Floats | None = None,
    ) -> Ints:
        """Give each owner a value of `parameter`; return their (owner, element) positions.

        Parameters of one `group`, by default of one name, share their hyperparameters.
        """
        name, size = parameter.name, parameter.size
        suffixes = [""] if size is None else [f", {k + 1}" for k in range(size)]
        labels = [f"{name}[{owner}{suffix}]" for owner in owners for suffix in suffixes]
        index = self.reserve(labels).reshape(len(owners), len(suffixes))
        prior = self._prior(prior_name or name, parameter.prior)
        if labels:
            self._prior_names.update({name, prior_name or name})
            support = _support(name, parameter.constraint, prior)
            hyper = {
                argument: self._hyper(Hyper(group or name, argument, hyperprior))
                for argument, hyperprior in prior.hyperpriors.items()
            }
            keyed = keys is not None and getattr(prior, "keyed", False)
            sign = np.asarray(keys) if keyed else np.ones(len(owners))
            self.blocks.append(
                Block(
                    name,
                    index,
                    parameter.constraint,
                    support,
                    prior,
                    hyper,
                    sign,
                    _start(parameter),
                )
            )
        return index

    def add_correlations(self, pairs: Sequence[str]) -> Ints:
        if pairs:
            self._prior_names.add("correlation")
            prior = self.priors.choose("correlation")
            lower, upper = prior.support.bounds
            if prior.hyperpriors or lower > -1 or upper < 1:
                raise InputError(
                    "the prior of 'correlation' must cover -1 to 1, without a hyperprior"
                )
        return self.reserve([f"correlation[{pair}]" for pair in pairs])

    def reserve(self, labels: Sequence[str]) -> Ints:
        self.labels += labels
        return np.arange(len(self.labels) - len(labels), len(self.labels))

    def check_all_priors_used(self) -> None:
        for name in self.priors.given.keys() - self._prior_names:
            raise InputError(
                f"a prior is given for {name!r}{nearest(name, self._prior_names)}, but the free "
                f"parameters are {', '.join(sorted(self._prior_names))}"
            )

    def _prior(self, name: str, default: Distribution) -> Distribution:
        prior = self.priors.choose(name, default)
        if isinstance(prior, LKJ):
            raise InputError(f"lkj is a prior for 'correlation', not for {name!r}")
        return prior

    def _hyper(self, hyper: Hyper) -> int:
        if hyper not in self.hypers:
            self.hypers.append(hyper)
        return self.hypers.index(hyper)


def _support(name: str, constraint: Constraint, prior: Distribution) -> Constraint:
    """The narrower of a parameter's constraint and its prior's support."""
    (low, high), (prior_low, prior_high) = constraint.bounds, prior.support.bounds
    if prior.support in (REAL, constraint) and (low, high) == (prior_low, prior_high):
        return constraint
    if constraint == REAL or (low <= prior_low and prior_high <= high and np.isfinite(low)):
        return prior.support
    if prior_low <= low and high <= prior_high and not prior.hyperpriors:
        return constraint  # A truncated prior, whose normalising constant is then fixed.
    raise InputError(
        f"{prior} does not suit {name!r}, which is {type(constraint).__name__.lower()}"
    )


def _start(parameter: Parameter) -> Floats:
    if parameter.start is None:
        return np.array(parameter.constraint.constrain([0.0] * parameter.width, NUMPY)[0])
    return np.broadcast_to(np.asarray(parameter.start, dtype=float), parameter.width)
