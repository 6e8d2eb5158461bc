"""The ways in which a study says what a true parameter is: numbers, or how to draw them."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, Discriminator, PositiveFloat, Tag

from irtcmp.errors import InputError
from irtcmp.model.distributions import LKJ, Distribution, Prior
from irtcmp.model.model import Floats
from irtcmp.spec import Section
from irtcmp.spec.fields import OneOrMore


def _plain(distribution: Distribution) -> Distribution:
    if distribution.hyperpriors or isinstance(distribution, LKJ):
        raise ValueError("a true value's distribution takes numbers only, and cannot be lkj")
    return distribution


def _form(value: Any) -> str:
    if isinstance(value, Mapping | Section):
        keys = dict(value).keys()
        if keys & {"first", "increment"}:
            return "<increments>"
        return "<rescaled>" if keys & {"draw", "geometric_mean"} else "<distribution>"
    if isinstance(value, list):
        return "<table>" if value and isinstance(value[0], list) else "<list>"
    return "<distribution>" if isinstance(value, Distribution) else "<number>"


_Number: TypeAlias = Annotated[float, Tag("<number>")]
_Random: TypeAlias = Annotated[Prior, AfterValidator(_plain), Tag("<distribution>")]
_Scalar: TypeAlias = Annotated[
    _Number | _Random,
    Discriminator(
        lambda v: "<distribution>" if isinstance(v, Mapping | Distribution) else "<number>"
    ),
]


class Increments(Section):
    """An item's ordered values: the `first`, and then each an `increment` beyond the last."""

    first: _Scalar
    increment: _Scalar


class Rescaled(Section):
    """Positive draws, multiplied so as to have this geometric mean: one, or one per factor."""

    draw: _Random
    geometric_mean: Annotated[list[PositiveFloat], OneOrMore]


Recipe: TypeAlias = Annotated[
    _Number
    | _Random
    | Annotated[list[float], Tag("<list>")]
    | Annotated[list[list[float]], Tag("<table>")]
    | Annotated[Increments, Tag("<increments>")]
    | Annotated[Rescaled, Tag("<rescaled>")],
    Discriminator(_form),
]


def draw(recipe: Recipe, sizes: list[int], width: int, rng: np.random.Generator) -> Floats:
    """(row, element) values. The rows come in groups of these `sizes`, such as factors' items."""
    shape = sum(sizes), width
    match recipe:
        case Distribution():
            return np.reshape(recipe.draw(rng, shape[0] * width, {}), shape)
        case Increments():
            first = draw(recipe.first, sizes, 1, rng)
            return np.hstack([first, draw(recipe.increment, sizes, width - 1, rng)]).cumsum(axis=1)
        case Rescaled():
            return _rescaled(draw(recipe.draw, sizes, width, rng), sizes, recipe.geometric_mean)
        case list():
            return _listed(recipe, shape)
    return np.full(shape, recipe)


def _rescaled(values: Floats, sizes: list[int], means: list[float]) -> Floats:
    if len(means) not in (1, len(sizes)):
        raise InputError(f"give one geometric mean, or {len(sizes)}, but not {len(means)}")
    if (values <= 0).any():
        raise InputError("only positive draws have a geometric mean")
    groups = zip(np.split(values, np.cumsum(sizes)[:-1]), np.broadcast_to(means, len(sizes)))
    return np.vstack([group * mean / np.exp(np.log(group).mean()) for group, mean in groups])


def _listed(numbers: list[Any], shape: tuple[int, int]) -> Floats:
    """A flat list runs over an item's elements or, where there is just one, over the items."""
    rows, width = shape
    if all(isinstance(row, list) for row in numbers):
        if len(numbers) == rows and all(len(row) == width for row in numbers):
            return np.array(numbers)
        raise InputError(f"this needs {rows} lists of {width} numbers")
    if len(numbers) == width:
        return np.tile(numbers, (rows, 1))
    if width == 1 and len(numbers) == rows:
        return np.array(numbers)[:, None]
    raise InputError(f"this needs {rows if width == 1 else width} numbers, but has {len(numbers)}")
