from dataclasses import replace

import numpy as np
import pytest
from builders import groups, item_names, plausible_values

from irtcmp.likelihood.nesting import embed, nesting
from irtcmp.model.build import assemble_model
from irtcmp.registry import load_registry

CLASSES = load_registry().classes
HALVES, QUARTERS = groups(16, 2, "p"), groups(16, 4)
ITEMS = item_names(16)
STRUCTURES = {
    "one": ("unidimensional", {}),
    "two": ("correlated", {"factors": HALVES}),
    "other two": ("correlated", {"factors": {"a": ITEMS[::2], "b": ITEMS[1::2]}}),
    "four": ("correlated", {"factors": QUARTERS}),
    "testlet": ("testlet", {"specifics": QUARTERS}),
    "bifactor": ("bifactor", {"specifics": QUARTERS}),
    "dropped": ("bifactor", {"specifics": dict(list(QUARTERS.items())[1:])}),
    "two-tier": ("two_tier", {"primaries": HALVES, "specifics": QUARTERS}),
    "explore 2": ("exploratory", {"factors": 2}),
    "explore 3": ("exploratory", {"factors": 3}),
    "explore 5": ("exploratory", {"factors": 5}),
}


def model(family, structure, n_categories=4):
    kind, options = STRUCTURES[structure]
    scales = {item: [str(k) for k in range(n_categories)] for item in ITEMS}
    family = {"kind": family} if isinstance(family, str) else dict(family)
    families = [CLASSES["family"][family.pop("kind")](**family)] * len(ITEMS)
    return assemble_model(scales, families, CLASSES["structure"][kind](**options))


def predictor_covariance(model, values):
    return model.slopes(values) @ model.covariance(values) @ model.slopes(values).T


def check_nested(smaller, larger, regular):
    assert nesting(smaller, larger) == (regular,)
    assert nesting(larger, smaller) is None
    for seed in range(3):
        values = plausible_values(smaller, np.random.default_rng(seed))
        found = embed(smaller, values, larger)
        assert np.linalg.eigvalsh(larger.covariance(found))[0] > 0
        np.testing.assert_allclose(
            predictor_covariance(larger, found), predictor_covariance(smaller, values), atol=1e-4
        )
        eta = np.array([-1.7, 0.3, 2.2])
        for j in range(smaller.n_items):
            expected = smaller.log_probs(j, eta, values)
            np.testing.assert_allclose(larger.log_probs(j, eta, found), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("smaller", "larger", "regular"),
    [
        ("one", "two", False),
        ("one", "four", False),
        ("one", "testlet", False),
        ("one", "bifactor", False),
        ("one", "two-tier", False),
        ("one", "explore 3", False),
        ("two", "four", False),
        ("two", "two-tier", False),
        ("two", "explore 2", True),
        ("dropped", "bifactor", False),
        ("testlet", "bifactor", True),
        ("bifactor", "two-tier", False),
        ("bifactor", "explore 5", True),
        ("explore 2", "explore 3", False),
    ],
)
def test_nested_structures(smaller, larger, regular):
    check_nested(model("grm", smaller), model("grm", larger), regular)


@pytest.mark.parametrize(
    ("smaller", "larger", "n_categories", "regular"),
    [
        ("rasch", "2pl", 2, True),
        ("1pl", "gpcm", 2, True),
        ("2pl", "3pl", 2, False),
        ("rsm", "pcm", 5, True),
        ("pcm", "gpcm", 4, True),
        ("gpcm", "nominal", 4, True),
        ("grsm", "grm", 6, True),
        ({"kind": "grsm", "scaled": True}, "grm", 4, True),
    ],
)
def test_nested_families(smaller, larger, n_categories, regular):
    check_nested(model(smaller, "one", n_categories), model(larger, "one", n_categories), regular)


def test_family_and_structure_may_both_differ():
    check_nested(model("rsm", "two"), model("gpcm", "two-tier"), False)
    check_nested(model("rsm", "one"), model("rsm", "bifactor"), False)


@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        (("grm", "one"), ("gpcm", "two")),
        (("grm", "one"), ({"kind": "grm", "link": "probit"}, "two")),
        (("grm", "other two"), ("grm", "bifactor")),
        (("grm", "four"), ("grm", "bifactor")),
        (("grm", "bifactor"), ("grm", "explore 3")),
        (("pcm", "two"), ("gpcm", "one")),
        (("grm", "one"), ("grsm", "explore 5")),
    ],
)
def test_models_that_are_not_nested(smaller, larger):
    assert nesting(model(*smaller), model(*larger)) is None


def test_an_item_that_the_smaller_model_reads_backwards():
    smaller, larger = model("pcm", "one"), model("gpcm", "one")
    smaller = replace(smaller, categories=(smaller.categories[0][::-1], *smaller.categories[1:]))
    values = plausible_values(smaller, np.random.default_rng(0))
    found = embed(smaller, values, larger)
    slopes = larger.slopes(found)[:, 0]
    assert slopes[0] == pytest.approx(-slopes[1])
    np.testing.assert_allclose(
        larger.log_probs(0, np.array(-0.7), found)[::-1],
        smaller.log_probs(0, np.array(0.7), values),
        atol=1e-6,
    )
