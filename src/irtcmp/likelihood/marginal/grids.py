"""Evenly spaced nodes for each factor, as close as the items' information demands.

On a posterior with SD s, nodes h apart err by about exp(-2 pi^2 s^2 / h^2).
"""

import math
from typing import NamedTuple

import numpy as np

from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.reduction import Reduction
from irtcmp.likelihood.marginal.tables import log_probabilities
from irtcmp.likelihood.marginal.vectors import WIDTH
from irtcmp.model.model import Floats

_PROBE = np.linspace(-4.0, 4.0, 65)
_MOST_NODES, _MOST_NESTED = 1024, 96  # At level 0, without and with specifics; twice that at any.
# The information on a specific, its two best items aside, from which its posterior is near normal.
# With less, a search would steepen an item to exploit the error of a few adaptive nodes.
_MEASURED = 4.0


class Grids(NamedTuple):
    """The nodes that the tables' primaries share, and those of each cluster's specific.

    A cluster without a specific has a single 0. An adaptive one that measures its specific well
    has None: each person has nodes of their own.
    """

    primary: Floats
    tabulated: list[Floats]
    direct: list[Floats | None]


def choose_grids(at: Parameters, reduction: Reduction, level: int) -> Grids:
    whole = at.slopes * np.sqrt(_peak_information(at))[:, None]
    nested = any(cluster.specific is not None for cluster in reduction.clusters)
    most = _MOST_NESTED if nested else _MOST_NODES
    tabulated, total = [], np.zeros(len(reduction.primaries))
    direct: list[Floats | None] = []
    for cluster in reduction.clusters:
        roots = whole[cluster.items] * math.sqrt(cluster.answered)
        shared = roots[:, reduction.primaries]
        own = np.zeros(len(roots)) if cluster.specific is None else roots[:, cluster.specific]
        total += (shared**2).sum(axis=0) - (own @ shared) ** 2 / (1.0 + own @ own)
        nodes = _nodes(2.0 / math.sqrt(4.0 + own @ own), 3.7, float(own @ own), level, most, 1)
        nodes = np.zeros(1) if cluster.specific is None else nodes
        if cluster.axis is None:
            measured = own @ own - np.sort(own**2)[-2:].sum() > _MEASURED
            direct.append(None if cluster.adaptive and measured else nodes)
        else:
            tabulated.append(nodes)
    spacing = 1.9 / math.sqrt(4.0 + total.max())
    if not reduction.on_grid:  # These nodes are interpolated between, not summed over.
        steepest = np.abs(whole[:, reduction.primaries]).max()
        spacing = (0.5 if nested else 0.3) / max(steepest, 1.0)
    primary = _nodes(spacing, 4.5, total.max(), level, most, multiple=WIDTH)
    return Grids(primary if tabulated else primary[:0], tabulated, direct)


def _nodes(
    spacing: float, reach: float, information: float, level: int, most: int, multiple: int
) -> Floats:
    """The more the items tell, the farther from the prior they can pull an extreme person."""
    reach += 0.75 * level + 0.5 * math.log1p(information)
    count = min(2.0 * reach / spacing + 1.0, most) * 1.25**level
    count = min(count, 2 * most)
    return np.linspace(-reach, reach, multiple * math.ceil(count / multiple))


def _peak_information(at: Parameters) -> Floats:
    """Per item, the most Fisher information about its predictor, from Hellinger distances."""
    spread = np.abs(at.slopes).sum(axis=1).clip(min=0.1)
    items = np.arange(at.model.n_items)
    sizes = np.array([len(labels) for labels in at.model.categories])
    roots = np.exp(0.5 * log_probabilities(at, items, sizes, spread[:, None] * _PROBE))
    distances = np.add.reduceat(np.diff(roots) ** 2, sizes.cumsum() - sizes)
    return 4.0 * distances.max(axis=1) / (spread * (_PROBE[1] - _PROBE[0])) ** 2
