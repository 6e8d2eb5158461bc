"""Posterior means of what is wanted, added to the (person, slot) array `out`.

A gradient is the mean of the scores, summed over persons into a single row.
"""

from typing import Literal

import numpy as np

from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.patterns import Patterns
from irtcmp.likelihood.marginal.primaries import Integrand, Points
from irtcmp.likelihood.marginal.tables import Table
from irtcmp.likelihood.marginal.weights import normal_weights, normalise
from irtcmp.model.model import Floats

Want = Literal["loglik", "gradient", "scores", "inverses", "moments"]


def over_grid(
    f: Integrand, at: Parameters, counts: Floats, want: Want, out: Floats
) -> tuple[Floats, Floats]:
    """For one primary: the log-likelihoods, and the posteriors that the curves turn into."""
    loglik = normalise(f.curves[0], np.log(normal_weights(f.nodes)))
    if want == "moments":
        for power in (1, 2):
            out[:, 2 * at.primaries[0] + power - 1] = (f.curves[0] * f.nodes**power).sum(axis=1)
    elif want == "gradient":
        f.curves[0] *= counts[:, None]
    return loglik, f.curves


def add_from_points(
    points: Points, weights: Floats, at: Parameters, want: Want, out: Floats
) -> None:
    """Add the (row, slot) posterior means that the tables do not supply."""
    if want == "moments":
        for power in (1, 2):
            means = (points.theta**power * weights[:, None]).sum(axis=2)
            out[:, 2 * at.primaries + power - 1] = means
        for cluster in points.direct:
            cluster.add_moments(weights, out)
    elif want == "inverses":
        for cluster in points.direct:
            cluster.add_inverses(weights, out)
    else:
        d_cholesky = points.differentiate(weights, out) @ points.z.mT
        out[:, at.cholesky_slots] += d_cholesky.reshape(len(out), -1, at.cholesky.size).sum(axis=1)


def add_from_table(
    table: Table, patterns: Patterns, weights: Floats, want: Want, out: Floats
) -> None:
    """`weights` are the (person, node) posteriors of the table's primary."""
    if want == "gradient":
        table.add_gradient(patterns, weights, out[0])
    elif want == "scores":
        table.expect(patterns, weights, table.score_columns, out)
    elif want == "inverses":
        table.expect(patterns, weights, table.inverse_columns, out)
    elif want == "moments" and table.grid.specific is not None:
        table.expect(patterns, weights, table.moment_columns, out)
