"""From a structure, families and priors to a `Model`."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from irtcmp.data import Responses
from irtcmp.errors import InputError
from irtcmp.model.constraints import POSITIVE
from irtcmp.model.family import Family, ItemType, Parameter
from irtcmp.model.family_check import check_item_type, checked_parameters
from irtcmp.model.keying import item_keys
from irtcmp.model.layout import Layout
from irtcmp.model.loadings import Slopes, pattern_cells, resolve_correlations, resolve_slopes
from irtcmp.model.model import FIXED, Floats, Ints, Model
from irtcmp.model.priors import Priors
from irtcmp.model.structure import Pattern, Structure


def build_model(
    responses: Responses,
    family: Family | Mapping[str, Family],
    structure: Structure,
    priors: Priors | None = None,
    name: str = "model",
) -> Model:
    """The model for these data. `family` is one for all items, or one per item by name.

    The data decide each item's categories and which way it runs. A model whose slopes cannot
    turn negative, by its family or its prior, or whose items share parameters, reads a
    reverse-keyed item's scale backwards.
    """
    items = responses.items
    families = [family if isinstance(family, Family) else family[item] for item in items]
    pattern = structure.pattern(items)
    loads = np.zeros((len(items), len(pattern.loadings)), dtype=bool)
    loads[tuple(zip(*pattern_cells(pattern, items)))] = True
    keys, against = item_keys(responses, loads)
    first = np.argmax(loads * (1 + ~_specific(pattern)), axis=1)

    positive = (priors or Priors()).choose(_slope_prior(pattern, families)).support.bounds[0] >= 0

    categories, turned, kept = [], [], []
    for j, (labels, scale) in enumerate(zip(responses.categories, responses.scales)):
        shares = any(p.shared for p in checked_parameters(families[j], len(scale)))
        categories.append(scale if shares else labels)
        if against[j, first[j]] and (shares or positive or families[j].slopes != "free"):
            categories[j], keys[j] = categories[j][::-1], -keys[j]
            turned.append(items[j])
        elif against[j, first[j]]:
            kept.append(items[j])

    notes = []
    if turned:
        keys = np.where(loads, keys * np.where((keys * loads).sum(axis=0) < 0, -1, 1), 1.0)
        notes.append(f"Reverse-keyed, so read backwards by this model: {', '.join(turned)}.")
    if kept and not pattern.rotation:
        notes.append(f"Reverse-keyed, so with negative slopes: {', '.join(kept)}.")
    coding = dict(zip(items, categories))
    return assemble_model(coding, families, structure, priors, name, keys, notes)


def assemble_model(
    categories: Mapping[str, Sequence[str]],
    families: Sequence[Family],
    structure: Structure,
    priors: Priors | None = None,
    name: str = "model",
    keys: ArrayLike | None = None,
    notes: Sequence[str] = (),
) -> Model:
    """The model for items with these category labels, without data: to simulate, or to reopen."""
    items, priors = tuple(categories), priors or Priors()
    pattern = structure.pattern(items)
    factors = tuple(pattern.loadings)
    signs = np.ones((len(items), len(factors))) if keys is None else np.asarray(keys, dtype=float)
    slopes = resolve_slopes(pattern, pattern_cells(pattern, items), families)
    if pattern.rotation and len(slopes.ties) < signs.size:
        raise InputError("an exploratory structure needs a family with free slopes")

    layout = Layout(priors)
    slope_index = _add_slopes(
        layout, slopes, pattern, items, signs, _slope_prior(pattern, families)
    )
    wanted = [ItemType(f, len(categories[item])) for f, item in zip(families, items)]
    item_types = tuple(kind for j, kind in enumerate(wanted) if wanted.index(kind) == j)
    type_of = np.array([item_types.index(kind) for kind in wanted])
    item_index: dict[int, Ints] = {}
    for t, kind in enumerate(item_types):
        members = np.flatnonzero(type_of == t)
        index = _add_items(layout, kind, [items[j] for j in members])
        if kind.family.uses_slope:
            own = slope_index[members]
            if ((own != FIXED).sum(axis=1) != 1).any() or slopes.fixed[members].any():
                raise InputError(f"this form of {kind.family.kind} needs one free slope per item")
            index = np.column_stack([index, own.max(axis=1)])
        item_index.update(zip(members, index))

    sd_index = np.full(len(factors), FIXED)
    scaled = [factors[q] for q in slopes.free_variances]
    sd_index[slopes.free_variances] = layout.add(Parameter("trait_sd", None, POSITIVE), scaled)[
        :, 0
    ]
    correlations = resolve_correlations(pattern)
    pairs = [f"{factors[k]}, {factors[i]}" for i, k in correlations.pairs]
    correlation_index = layout.add_correlations(pairs)
    layout.check_all_priors_used()
    return Model(
        name=name,
        structure=structure,
        priors=priors,
        items=items,
        categories=tuple(tuple(labels) for labels in categories.values()),
        factors=factors,
        specific=_specific(pattern),
        keys=signs,
        item_types=item_types,
        type_of=type_of,
        item_index=tuple(item_index[j] for j in range(len(items))),
        slope_index=slope_index,
        slope_fixed=slopes.fixed,
        sd_index=sd_index,
        correlations=correlations,
        correlation_index=correlation_index,
        blocks=tuple(layout.blocks),
        hypers=tuple(layout.hypers),
        labels=tuple(layout.labels),
        rotation=pattern.rotation,
        notes=tuple(notes),
    )


def _specific(pattern: Pattern) -> np.ndarray:
    return np.array([factor in pattern.specifics for factor in pattern.loadings])


def _slope_prior(pattern: Pattern, families: Sequence[Family]) -> str:
    """The name of the prior of the slopes on the primary factors."""
    if pattern.rotation:
        return "exploratory_slope"
    return "positive_slope" if any(family.uses_slope for family in families) else "slope"


def _add_slopes(
    layout: Layout, slopes: Slopes, pattern: Pattern, items: Sequence[str], keys: Floats, prior: str
) -> Ints:
    """A block per factor. A slope tied across factors counts toward the first of them."""
    index = np.full(slopes.fixed.shape, FIXED)
    for q, factor in enumerate(pattern.loadings):
        ties = [cells for cells in slopes.ties if min(k for _, k in cells) == q]
        members = [[j for j, k in cells if k == q] for cells in ties]
        owners = [
            factor if len(js) > 1 and len(ties) == 1 else f"{items[js[0]]}, {factor}"
            for js in members
        ]
        positions = layout.add(
            Parameter("slope", start=1.0),
            owners,
            prior_name="specific_slope" if factor in pattern.specifics else prior,
            group="slope" if pattern.rotation else f"slope[{factor}]",
            keys=np.array([-1.0 if keys[js, q].sum() < 0 else 1.0 for js in members]),
        )
        for cells, (position,) in zip(ties, positions):
            index[tuple(zip(*cells))] = position
    return index


def _add_items(layout: Layout, kind: ItemType, items: Sequence[str]) -> Ints:
    """(item, element) positions of the family's parameters, for the items of one type."""
    if reason := kind.family.unsupported(kind.n_categories):
        raise InputError(f"item {items[0]!r} has {kind.n_categories} categories, but {reason}")
    check_item_type(kind)
    columns = [np.empty((len(items), 0), dtype=np.intp)]
    for parameter in kind.parameters:
        owners = [f"{kind.n_categories}-point scale"] if parameter.shared else items
        index = layout.add(parameter, owners)
        columns.append(np.broadcast_to(index, (len(items), parameter.width)))
    return np.hstack(columns)
