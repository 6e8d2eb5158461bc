"""A model as JSON values, and back."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from irtcmp.model.build import assemble_model
from irtcmp.model.model import Model
from irtcmp.model.priors import Priors

Lookup: TypeAlias = Callable[[str, str], Any]
"""From a role and a kind, such as "family" and "grm", to the plugin's class."""


def model_options(model: Model) -> dict[str, Any]:
    """What a spec says of the model. `family` is one for all items, or a list of one per item."""
    families = [kind.family.model_dump(mode="json") for kind in model.item_types]
    alike = all(family == families[0] for family in families)
    return {
        "family": families[0] if alike else [families[t] for t in model.type_of],
        "structure": model.structure.model_dump(mode="json"),
        "priors": model.priors.model_dump(mode="json"),
    }


def describe(model: Model) -> dict[str, Any]:
    """The options, and what the data added to them."""
    return model_options(model) | {
        "name": model.name,
        "categories": dict(zip(model.items, model.categories)),
        "keys": model.keys.tolist(),
        "notes": model.notes,
    }


def restore_plugin(lookup: Lookup, role: str, options: Mapping[str, Any]) -> Any:
    """The inverse of a plugin's `model_dump`."""
    rest = {name: value for name, value in options.items() if name != "kind"}
    return lookup(role, options["kind"]).model_validate(rest)


def rebuild(described: Mapping[str, Any], lookup: Lookup) -> Model:
    """The inverse of `describe`."""
    family, categories = described["family"], described["categories"]
    families = family if isinstance(family, list) else [family] * len(categories)
    return assemble_model(
        categories,
        [restore_plugin(lookup, "family", options) for options in families],
        restore_plugin(lookup, "structure", described["structure"]),
        Priors.model_validate(described["priors"]),
        described["name"],
        described["keys"],
        described["notes"],
    )
