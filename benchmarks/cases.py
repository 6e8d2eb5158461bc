"""Small models that cover every built-in family and structure, for the checks of the samplers."""

from typing import NamedTuple

from irtcmp.plugin import Family, Structure
from irtcmp.registry import load_registry
from irtcmp.testing.examples import groups

N_ITEMS = 12
REGISTRY = load_registry()


class Case(NamedTuple):
    family: Family
    structure: Structure
    n_categories: int

    @property
    def name(self):
        return f"{self.family.kind}-{self.structure.kind}"


def plugin(role, kind, **options):
    return REGISTRY.lookup(role, kind)(**options)


def case(family, structure, n_categories, **options):
    shape = plugin("structure", structure, **SHAPES[structure])
    return Case(plugin("family", family, **options), shape, n_categories)


HALVES, THIRDS = groups(N_ITEMS, 2, "p"), groups(N_ITEMS, 3)
SHAPES = {
    "unidimensional": {},
    "correlated": {"factors": THIRDS},
    "bifactor": {"specifics": THIRDS},
    "testlet": {"specifics": THIRDS},
    "two_tier": {"primaries": HALVES, "specifics": {"s": ["i5", "i6", "i7", "i8"]}},
    "exploratory": {"factors": 2},
    "custom": {
        "factors": {**THIRDS, "f1": {"i1": 1.0, "i2": "same", "i3": "same", "i4": None}},
        "correlated": [("f1", "f2"), ("f2", "f3")],
        "free_variances": ["f1"],
    },
}
CASES = [
    case("rasch", "correlated", 2),
    case("1pl", "bifactor", 2, link="probit"),
    case("2pl", "exploratory", 2),
    case("3pl", "unidimensional", 2),
    case("grm", "bifactor", 3),
    case("grm", "custom", 3, link="probit"),
    case("grsm", "correlated", 4),
    case("grsm", "unidimensional", 4, scaled=True),
    case("gpcm", "two_tier", 4),
    case("gpcm", "testlet", 3),
    case("pcm", "bifactor", 3),
    case("rsm", "correlated", 4),
    case("nominal", "unidimensional", 3),
]
