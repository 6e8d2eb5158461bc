"""What a reader must know about where a maximum lies."""

import numpy as np

from irtcmp.likelihood.boundary import at_limit, singular
from irtcmp.likelihood.objective import STEEPEST
from irtcmp.model.model import Floats, Model

_SINGULAR = (
    "The maximum is on the boundary, where the traits' covariance is singular: {}. "
    "The data need fewer factors, and these parameters have no standard error."
)
_AT_LIMIT = (
    "These parameters are at an end of their range, and have no standard error: {}. "
    "Priors (method: map) would keep them inside it."
)


def runaway_slopes(model: Model, values: Floats) -> list[str]:
    """A sentence naming the items whose traits leave under 3% of their latent variance."""
    spread = np.sqrt(model.predictor_variances(values))
    steep = np.flatnonzero(spread > (STEEPEST - 1.0) * model.residual_sds)
    if not len(steep):
        return []
    named = ", ".join(f"{model.items[j]!r} (at {spread[j]:.1f})" for j in steep)
    return [
        f"A slope runs off toward infinity: {named}. Look for duplicate items or a factor that "
        "the data do not need, or use priors (method: map)."
    ]


def boundary_notes(model: Model, values: Floats) -> list[str]:
    notes = []
    for reached, note in (singular(model, values), _SINGULAR), (at_limit(model, values), _AT_LIMIT):
        if named := [f"{model.labels[k]} = {values[k]:.3f}" for k in np.flatnonzero(reached)]:
            notes.append(note.format(", ".join(named)))
    return notes
