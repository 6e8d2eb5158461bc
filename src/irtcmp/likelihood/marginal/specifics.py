"""Where a direct cluster's specific factor lies for each person, given the primaries.

Its posterior is taken as normal, about a line in the primaries' coordinates z. The nodes follow
that line, so a few of them serve however narrow a long cluster makes the posterior.
"""

from typing import NamedTuple

import numpy as np

from irtcmp.kernels.jit import jit
from irtcmp.likelihood.marginal.weights import normal_weights
from irtcmp.model.model import Floats, Ints


class Nodes(NamedTuple):
    """(row, point, node) values of a specific, and the logs of their prior masses."""

    values: Floats
    log_masses: Floats


class Line(NamedTuple):
    """Per person, specific = intercept + slope . z + sd x, for standard normal x."""

    intercept: Floats
    slope: Floats
    sd: Floats

    def nodes(self, rows: Ints, z: Floats, unit: Floats, masses: Floats) -> Nodes:
        """At (row, primary, point) `z`, from a rule for the standard normal."""
        return Nodes(*_place(self, rows, z, unit, np.log(masses) + 0.5 * unit**2))

    def improve(
        self, rows: Ints, z: Floats, d_z: Floats, d_specific: Floats, longest: float
    ) -> tuple[Floats, Floats]:
        """Take a Newton step, from the log posterior's derivatives at x = 1 and -1.

        Those are (x, row, primary, point) and (x, row, point). Returns the (row, primary, point)
        derivative by z along the new line, and how much each row's line changed, in its SDs.
        """
        sd = self.sd[rows]
        curvature = ((d_specific[1] - d_specific[0]).mean(axis=1) / (2 * sd)).clip(min=0.5)
        cross = (d_z[0] - d_z[1]).mean(axis=2) / (2 * sd[:, None])
        steps = d_specific.mean(axis=0) / curvature[:, None]
        step, slope = steps.mean(axis=1), cross / curvature[:, None]
        turn = ((self.slope[rows] - slope) * z.mean(axis=2)).sum(axis=1)
        self.intercept[rows] += step.clip(-longest, longest) + turn
        self.slope[rows], self.sd[rows] = slope, curvature**-0.5
        change = np.maximum(np.abs(step) / self.sd[rows], np.abs(sd / self.sd[rows] - 1.0))
        return d_z.mean(axis=0) + cross[..., None] * steps[:, None], change


def grid_nodes(grid: Floats) -> Nodes | None:
    """The same for all rows and points. A single node stands for no specific."""
    logs = np.log(normal_weights(grid))
    return Nodes(grid[None, None], logs[None, None]) if len(grid) > 1 else None


def prior_line(n_persons: int, n_primaries: int) -> Line:
    return Line(np.zeros(n_persons), np.zeros((n_persons, n_primaries)), np.ones(n_persons))


@jit
def _place(
    line: Line, rows: Ints, z: Floats, unit: Floats, offsets: Floats
) -> tuple[Floats, Floats]:
    shape = len(rows), z.shape[2], len(unit)
    values, logs = np.empty(shape), np.empty(shape)
    for r, i in enumerate(rows):
        sd, log_sd = line.sd[i], np.log(line.sd[i])
        for m in range(z.shape[2]):
            centre = line.intercept[i]
            for q in range(z.shape[1]):
                centre += line.slope[i, q] * z[r, q, m]
            for k in range(len(unit)):
                values[r, m, k] = value = centre + sd * unit[k]
                logs[r, m, k] = log_sd + offsets[k] - 0.5 * value * value
    return values, logs
