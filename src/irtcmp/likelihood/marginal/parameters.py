"""A model's parameters as the integral sees them, and the way back for its gradients.

The integral is over traits of unit variance, so their SDs move into the slopes. A gradient is
gathered in slots: each item's parameters, then each loading (both in the order of `Items`), then
the entries of the Cholesky factor of the primaries' correlations.
"""

import numpy as np

from irtcmp.kernels.jit import jit
from irtcmp.likelihood.items import Items
from irtcmp.model.model import FIXED, Floats, Ints, Model


class Parameters:
    """One vector of `values`, unpacked.

    Attributes:
        flat: The items' parameters end to end.
        slopes: (item, factor), per SD of the trait.
        slope_slot: (item, factor) slots; without a loading, a spare slot that nobody reads.
        cholesky_slots: Where the entries of `cholesky` are, by rows.
    """

    def __init__(self, model: Model, items: Items, primaries: Ints, values: Floats) -> None:
        self.model, self.items, self.primaries, self.values = model, items, primaries, values
        self.flat = values[items.parameter_index]
        self.sds = model.trait_sds(values)
        self.slopes = model.slopes(values) * self.sds
        correlation = model.correlation(values)[np.ix_(primaries, primaries)]
        self.cholesky = np.asarray(np.linalg.cholesky(correlation), dtype=float)
        spare = len(self.flat) + len(items.factor)
        self.slope_slot = np.full(self.slopes.shape, spare)
        self.slope_slot[model.loads] = np.arange(len(self.flat), spare)
        self.n_slots = spare + 1 + self.cholesky.size
        self.cholesky_slots = slice(spare + 1, self.n_slots)

    def pull_back(self, slots: Floats) -> Floats:
        """(row, free parameter) gradients from (row, slot) ones."""
        model, items = self.model, self.items
        loadings = self.slope_slot[model.loads]
        sources = np.concatenate([np.arange(len(self.flat)), loadings, loadings])
        targets = [items.parameter_index, items.slope_index, model.sd_index[items.factor]]
        slopes = model.slopes(self.values)[model.loads]
        factors = np.concatenate([np.ones(len(self.flat)), self.sds[items.factor], slopes])
        result = np.zeros((len(slots), model.n_free))
        _collect(slots, sources, np.concatenate(targets), factors, result)
        if model.correlations.pairs:
            result[:, model.correlation_index] = slots[:, self.cholesky_slots] @ self._turns().T
        return result

    def _turns(self) -> Floats:
        """(pair, entry) derivatives of the Cholesky factor: L lower(inv(L) dR inv(L)')."""
        first, second = np.searchsorted(self.primaries, self.model.correlations.pairs).T
        columns = np.linalg.inv(self.cholesky).T
        whitened = columns[first, :, None] * columns[second, None, :]
        lower = np.tri(len(columns)) - 0.5 * np.eye(len(columns))
        return (self.cholesky @ ((whitened + whitened.mT) * lower)).reshape(len(first), -1)


@jit
def _collect(slots: Floats, sources: Ints, targets: Ints, factors: Floats, out: Floats) -> None:
    for i in range(len(slots)):
        for k in range(len(sources)):
            if targets[k] != FIXED:
                out[i, targets[k]] += factors[k] * slots[i, sources[k]]
