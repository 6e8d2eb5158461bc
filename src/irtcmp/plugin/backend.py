"""Backends: ways to fit a model."""

from abc import abstractmethod
from typing import Literal, Self, TypeAlias

from irtcmp.data import Responses
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import Model
from irtcmp.model.options import Plugin
from irtcmp.plugin.run import Run

Product: TypeAlias = Literal["draws", "traits", "maximum"]
"""Posterior draws of item parameters; draws of the traits too; the likelihood's maximum."""


class Backend(Plugin):
    """Turns a model and data into an `Estimate`. It never names a family or a structure."""

    @property
    @abstractmethod
    def provides(self) -> frozenset[Product]:
        """What the estimate will hold. That decides which indices apply."""

    @abstractmethod
    def fit(self, model: Model, responses: Responses, run: Run) -> Estimate: ...

    def unsupported(self, model: Model, responses: Responses) -> str | None:
        """Why this model cannot be fitted, if it cannot. Asked before anything runs."""
        return None

    def prepare(self, model: Model, responses: Responses, run: Run) -> None:
        """Import and compile what `fit` needs. This time is not counted in a fit's seconds."""

    def memory(self, model: Model, responses: Responses) -> int:
        """Roughly the bytes that `fit` needs, so that a run too large is refused at once."""
        return 0

    def longer(self) -> Self | None:
        """The options for a run with less Monte Carlo error, if there is one to be had."""
        return None
