import numpy as np
import pytest
from builders import groups, item_names, simulated

from irtcmp.backends.em import EM
from irtcmp.families import irtcmp_families
from irtcmp.fits.finish import finish
from irtcmp.model.build import assemble_model, build_model
from irtcmp.plugin import InputError, Run
from irtcmp.structures import (
    Bifactor,
    Correlated,
    Custom,
    Exploratory,
    TwoTier,
    Unidimensional,
    nested,
)

FAMILIES = {family.kind: family for family in irtcmp_families()}
ITEMS = item_names(12)

# Categories, the parameters of twelve items without their slopes, and how slopes are treated.
OWN = {
    "rasch": (2, 12, "unit"),
    "1pl": (2, 12, "equal"),
    "2pl": (2, 12, "free"),
    "3pl": (2, 24, "free"),
    "grm": (4, 36, "free"),
    "grsm": (4, 12 + 2, "free"),
    "gpcm": (4, 36, "free"),
    "pcm": (4, 36, "unit"),
    "rsm": (4, 12 + 2, "unit"),
    "nominal": (4, 60, "free"),
}
# Slopes, variances and correlations, by how slopes are treated.
STRUCTURES = [
    (Unidimensional(), {"free": 12, "equal": 1, "unit": 1}),
    (Correlated(factors=groups(12, 3)), {"free": 12 + 3, "equal": 3 + 3, "unit": 3 + 3}),
    (Bifactor(specifics=groups(12, 3)), {"free": 24, "equal": 4, "unit": 4}),
    (nested.Testlet(specifics=groups(12, 3)), {"free": 12 + 3, "equal": 1 + 3, "unit": 4}),
    (
        TwoTier(primaries=groups(12, 2, "p"), specifics=groups(12, 4)),
        {"free": 24 + 1, "equal": 6 + 1, "unit": 6 + 1},
    ),
    (Custom(factors={"a": ITEMS[:8], "b": ITEMS[6:]}), {"free": 14, "equal": 2, "unit": 2}),
    (Exploratory(factors=3), {"free": 36 - 3}),
]


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize(("structure", "counts"), STRUCTURES, ids=[s.kind for s, _ in STRUCTURES])
def test_parameter_count(kind, structure, counts):
    n_categories, own, slopes = OWN[kind]
    arguments = dict.fromkeys(ITEMS, "0123"[:n_categories]), [FAMILIES[kind]()] * 12, structure
    if slopes in counts:
        assert assemble_model(*arguments).n_parameters == own + counts[slopes]
    else:
        with pytest.raises(InputError, match="free slopes"):
            assemble_model(*arguments)


def test_three_four_category_gpcm_items_have_twelve_parameters():
    model, _, _ = simulated(FAMILIES["gpcm"](), Unidimensional(), n_items=3)
    assert model.n_parameters == 12


def test_on_binary_items_grm_gpcm_and_2pl_coincide():
    _, responses, _ = simulated(FAMILIES["2pl"](), Unidimensional(), 6, n_categories=2)
    models = [
        build_model(responses, FAMILIES[kind](), Unidimensional())
        for kind in ("2pl", "grm", "gpcm")
    ]
    first, *others = (finish(m, responses, "em", EM().fit(m, responses, Run())) for m in models)
    for other in others:
        assert other.n_parameters == first.n_parameters
        assert other.loglik == pytest.approx(first.loglik, abs=1e-3)
        for form in ("slopes", "difficulties", "loadings"):
            ours, theirs = first.item_parameters(form), other.item_parameters(form)
            assert list(ours["parameter"]) == list(theirs["parameter"])
            columns = ["estimate", "sd"]
            np.testing.assert_allclose(ours[columns], theirs[columns], atol=3e-3)
