"""A model as a spec describes it, and the way from there to a `Model`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from irtcmp.data import Responses
from irtcmp.data.names import NameFinder
from irtcmp.data.problems import Problem, Problems
from irtcmp.data.text import tidy
from irtcmp.errors import InputError
from irtcmp.model.build import build_model
from irtcmp.model.family import Family
from irtcmp.model.model import Model
from irtcmp.model.options import Plugin
from irtcmp.model.priors import Priors
from irtcmp.model.structure import Pattern
from irtcmp.spec.fields import FamilyField, OneOrMore, Section, StructureField
from irtcmp.spec.items import expand_items
from irtcmp.structures.custom import Custom
from irtcmp.structures.simple import Unidimensional

MAX_MODELS = 500


class ModelSpec(Section):
    """One candidate model."""

    name: Annotated[str, Field(max_length=200), AfterValidator(tidy)] = ""
    """By default, made from the family and the structure."""
    family: FamilyField
    """The response function of all items but those in `item_families`."""
    item_families: dict[str, FamilyField] = Field(default_factory=dict)
    """Items, ranges or patterns, each with the family that they take instead."""
    structure: StructureField = Field(default_factory=Unidimensional)
    priors: Priors = Field(default_factory=Priors)
    """A preset, or a mapping from parameter to prior."""
    drop_one_domain: bool = False
    """Also fit the model without each of its specific factors in turn."""

    @model_validator(mode="after")
    def _default_name(self) -> Self:
        if not self.name:
            object.__setattr__(self, "name", f"{_label(self.family)} {_label(self.structure)}")
        return self

    def over(self, items: Sequence[str], where: str = "the items") -> Self:
        """This model with its ranges and patterns written out as names among `items`."""
        finder = NameFinder(items, where)
        structure, _ = expand_items(self.structure, finder, ("structure",))
        families = {
            item: family
            for entry, family in self.item_families.items()
            for item in finder.find(entry, ("item_families", entry))
        }
        if finder.problems:
            raise Problems(finder.problems)
        return self.model_copy(update={"structure": structure, "item_families": families})

    def families(self, items: Sequence[str]) -> dict[str, Family]:
        """Each item's family."""
        return dict.fromkeys(items, self.family) | self.over(items).item_families

    def variants(self, items: Sequence[str]) -> list[Self]:
        """This model over `items`, followed by any that `drop_one_domain` adds."""
        full = self.over(items).model_copy(update={"drop_one_domain": False})
        if not self.drop_one_domain:
            return [full]
        pattern = full.structure.pattern(items)
        if not pattern.specifics:
            message = f"the structure {self.structure.kind} has no specific factor to drop"
            raise Problems([Problem(message, ("drop_one_domain",))])
        return [full] + [
            full.model_copy(
                update={"name": f"{self.name} without {name}", "structure": _without(pattern, name)}
            )
            for name in pattern.specifics
        ]

    def build(self, responses: Responses) -> Model:
        structure, families = self.over(responses.items).structure, self.families(responses.items)
        return build_model(responses, families, structure, self.priors, self.name)


def _label(plugin: Plugin) -> str:
    """Its kind, with any simple options that are not the default: grm(link=probit)."""
    fields = type(plugin).model_fields
    options = [
        f"{name}={value}"
        for name, value in plugin
        if isinstance(value, str | int | float) and value != fields[name].default
    ]
    return f"{plugin.kind}({', '.join(options)})" if options else plugin.kind


def _without(pattern: Pattern, dropped: str) -> Custom:
    return Custom.model_validate(
        {
            "factors": {f: items for f, items in pattern.loadings.items() if f != dropped},
            "correlated": [
                pair if value is None else (*pair, value)
                for pair, value in pattern.correlations.items()
                if dropped not in pair
            ],
            "specifics": [f for f in pattern.specifics if f != dropped],
            "free_variances": [f for f in pattern.free_variances if f != dropped],
        }
    )


def _distinct_names(models: list[ModelSpec]) -> list[ModelSpec]:
    counts = Counter(model.name for model in models)
    if repeated := [repr(name) for name, n in counts.items() if n > 1]:
        raise InputError(
            f"several models are named {', '.join(repeated)}; give each its own `name`"
        )
    return models


Models: TypeAlias = Annotated[
    list[ModelSpec],
    Field(min_length=1, max_length=MAX_MODELS),
    OneOrMore,
    AfterValidator(_distinct_names),
]


def build_models(specs: Sequence[ModelSpec], responses: Responses) -> list[Model]:
    """All the models that `specs` describe. The keys of any problems start at "models"."""
    models, problems = [], []
    names = {spec.name for spec in specs}
    for k, spec in enumerate(specs):
        try:
            variants = spec.variants(responses.items)
            if taken := names.intersection(variant.name for variant in variants[1:]):
                raise InputError(f"drop_one_domain adds {min(taken)!r}, which names another model")
            models += [variant.build(responses) for variant in variants]
        except Problems as error:
            problems += [problem.under("models", k) for problem in error.problems]
        except InputError as error:
            problems.append(Problem(f"in the model {spec.name!r}, {error}", ("models", k)))
    if problems:
        raise Problems(problems)
    return models
