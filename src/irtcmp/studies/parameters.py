"""A true model's parameter values, from recipes by name.

Beside the names that the model's own parameters have, there are some that any family takes:
standardised `loading`s in place of slopes, and `boundaries` between categories, or standardised
`thresholds`, in place of the family's parameters.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from irtcmp.data.problems import Problem, Problems
from irtcmp.errors import InputError
from irtcmp.fits.solution import latent_sds
from irtcmp.model.model import FIXED, Floats, Ints, Model, free_positions
from irtcmp.studies.recipes import Recipe, draw

_CUTS = ("boundaries", "thresholds")
_STEP = 2.0**-12  # Of a finite difference.
_MOST_STEPS = 50


def recipe_names(model: Model) -> list[str]:
    """All that the model's truth can be given by."""
    slopes = [name for q in _sloped(model) for tier in _slope_names(model, q) for name in tier]
    correlation = ["correlation"] * bool(model.correlations.pairs)
    own = [block.name for block in model.blocks]
    return list(dict.fromkeys([*own, *_CUTS, *correlation, *reversed(slopes)]))


def draw_values(model: Model, recipes: Mapping[str, Recipe], rng: np.random.Generator) -> Floats:
    """The model's free parameters. A problem's keys start at the recipe's name."""
    truth = _Truth(model, recipes, rng)
    truth.draw_named()
    truth.draw_slopes()
    truth.draw_cuts()
    truth.check()
    return truth.values


class _Truth:
    """Values that are not yet set are NaN."""

    def __init__(self, model: Model, recipes: Mapping[str, Recipe], rng: np.random.Generator):
        self.model, self.recipes, self.rng = model, recipes, rng
        self.values = np.full(model.n_free, np.nan)
        self.own = {block.name for block in model.blocks}

    def draw_named(self) -> None:
        model = self.model
        for block in model.blocks:
            if block.name != "slope" and block.name in self.recipes:
                self._set(block.name, [block.index])
        if model.correlations.pairs and "correlation" in self.recipes:
            self._set("correlation", [model.correlation_index[:, None]])
            if np.linalg.eigvalsh(model.correlation(self.values))[0] <= 1e-9:
                raise _problem("these do not make a positive-definite matrix", "correlation")

    def draw_slopes(self) -> None:
        """Each factor takes the narrowest recipe that names it."""
        groups: defaultdict[str, list[Ints]] = defaultdict(list)
        for q, positions in _sloped(self.model).items():
            tiers = ([n for n in tier if n in self.recipes] for tier in _slope_names(self.model, q))
            for name, *others in filter(None, tiers):
                if others:
                    raise _problem(f"give this or `{others[0]}`, not both", name)
                groups[name].append(positions[:, None])
                break
        for name, indices in groups.items():
            self._set(name, indices)
        if standardised := [name for name in groups if "loading" in name.partition("[")[0]]:
            self._require(
                np.r_[self.model.correlation_index, free_positions(self.model.slope_index)]
            )
            self._unstandardise(standardised[0], len(standardised) == len(groups))

    def draw_cuts(self) -> None:
        """Solve for those of each item's parameters that have no recipe of their own."""
        model = self.model
        given = [name for name in _CUTS if name in self.recipes and name not in self.own]
        if not given:
            return
        name, *others = given
        if others:
            raise _problem(f"give this or `{others[0]}`, not both", name)
        shared = [block.index for block in model.blocks if _is_shared(model, block.name)]
        sds = model.sd_index[model.sd_index != FIXED]
        self._require(np.r_[model.correlation_index, free_positions(model.slope_index), sds])
        for index in shared:
            self._require(index.ravel())
        targets = self._draw(name, [model.n_items], model.item_types[0].n_categories - 1)
        if name == "thresholds":
            targets = targets * latent_sds(model, self.values)[:, None]
        start = model.rough_values()
        for item, target in enumerate(targets):
            self._solve(name, item, target, start)

    def check(self) -> None:
        self._require(np.arange(self.model.n_free))
        for block in self.model.blocks:
            with np.errstate(all="ignore"):
                free = block.constraint.free(list(self.values[block.index].T))
            if not np.isfinite(free).all():
                kind = type(block.constraint).__name__.lower()
                bounds = "between {:g} and {:g}".format(*block.constraint.bounds)
                raise _problem(
                    f"`{block.name}` must be {bounds if kind == 'interval' else kind}",
                    block.name if block.name in self.recipes else None,
                )

    def _unstandardise(self, name: str, throughout: bool) -> None:
        """slope = loading * residual SD / sqrt(1 - communality)."""
        model = self.model
        free = model.slope_index != FIXED
        if not throughout or model.loads.sum() != len(free_positions(model.slope_index)):
            raise _problem("loadings need all slopes to be free, and given as loadings", name)
        loadings = model.slopes(self.values)
        unique = 1 - (loadings @ model.correlation(self.values) * loadings).sum(axis=1)
        if (unique <= 0).any():
            item = model.items[unique.argmin()]
            raise _problem(f"the loadings of {item} explain all of its variance, or more", name)
        slopes = loadings * (model.residual_sds / np.sqrt(unique))[:, None]
        self.values[model.slope_index[free]] = slopes[free]

    def _solve(self, name: str, item: int, target: Floats, start: Floats) -> None:
        """By Gauss-Newton steps, of which one is enough where the boundaries are linear."""
        kind, index = self.model.item_type(item), self.model.item_index[item]
        unknown = np.isnan(self.values[index])
        flat = np.where(unknown, start[index], self.values[index])
        nudges = _STEP * np.vstack([np.zeros(len(index)), np.eye(len(index))[unknown]])
        for _ in range(_MOST_STEPS):
            cuts = kind.family.boundaries(kind.named(list((flat + nudges).T)))
            if cuts is None:
                break
            here, *nudged = np.transpose(np.broadcast_arrays(*cuts))
            jacobian = (np.reshape(nudged, (-1, len(here))) - here).T / _STEP
            if np.abs(target - here).max() < 1e-10:
                solved = np.flatnonzero(unknown)[jacobian.any(axis=0)]
                self.values[index[solved]] = flat[solved].round(9)
                return
            flat[unknown] += np.linalg.lstsq(jacobian, target - here)[0]
        names = ", ".join(f"`{parameter.name}`" for parameter in kind.parameters)
        raise _problem(f"{kind.family.kind} cannot be set to these; give only {names}", name)

    def _set(self, name: str, indices: list[Ints]) -> None:
        sizes, width = [len(index) for index in indices], indices[0].shape[1]
        self.values[np.vstack(indices)] = self._draw(name, sizes, width)

    def _draw(self, name: str, sizes: list[int], width: int) -> Floats:
        try:
            return draw(self.recipes[name], sizes, width, self.rng)
        except InputError as error:
            raise _problem(str(error), name) from None

    def _require(self, positions: Ints) -> None:
        unset = positions[np.isnan(self.values[positions])]
        if names := dict.fromkeys(self.model.labels[k].partition("[")[0] for k in unset):
            raise _problem(f"`parameters` needs {', '.join(f'`{name}`' for name in names)}")


def _problem(message: str, name: str | None = None) -> Problems:
    return Problems([Problem(message, () if name is None else (name,))])


def _sloped(model: Model) -> dict[int, Ints]:
    """Per factor, the positions of its free slopes. A tied one counts toward its first factor."""
    found, seen = {}, np.array([FIXED])
    for q, column in enumerate(model.slope_index.T):
        if len(positions := np.setdiff1d(column, seen)):
            found[q], seen = positions, np.union1d(seen, positions)
    return found


def _slope_names(model: Model, factor: int) -> list[list[str]]:
    """The names that can give a factor's slopes, in tiers from narrow to wide."""
    forms = [f"{{}}[{model.factors[factor]}]", *["specific_{}"] * int(model.specific[factor]), "{}"]
    return [[form.replace("{}", word, 1) for word in ("slope", "loading")] for form in forms]


def _is_shared(model: Model, name: str) -> bool:
    return any(p.shared and p.name == name for kind in model.item_types for p in kind.parameters)
