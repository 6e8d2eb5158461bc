"""The questionnaire that `irtcmp init` writes when it is given no data. It is simulated."""

import numpy as np

from irtcmp.families.graded import Graded
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.build import assemble_model
from irtcmp.model.model import FIXED
from irtcmp.structures.simple import Correlated

GROUPS = {name: [f"{name}{k}" for k in range(1, 6)] for name in ("worry", "mood", "sleep")}
REVERSED = ["mood3", "sleep5"]
_N_PERSONS = 500


def example_csv() -> str:
    """Five-point ratings of three correlated traits, with an id column and a few blanks."""
    rng = np.random.default_rng(1)
    items = [item for group in GROUPS.values() for item in group]
    scales = dict.fromkeys(items, "12345")
    model = assemble_model(scales, [Graded()] * len(items), Correlated(factors=GROUPS))
    values = np.zeros(model.n_free)
    values[model.slope_index[model.slope_index != FIXED]] = rng.uniform(1.3, 2.2, len(items))
    values[np.array(model.item_index)] = rng.normal(0, 0.5, (len(items), 1)) - np.linspace(
        -2.4, 2.4, 4
    )
    values[model.correlation_index] = 0.4
    codes, _ = simulate(model, values, _N_PERSONS, rng)
    cells = np.where(np.isin(items, REVERSED), 5 - codes, 1 + codes).astype(str)
    cells[rng.random(cells.shape) < 0.01] = ""
    rows = [["id", *items], *([f"p{i + 1:03}", *row] for i, row in enumerate(cells))]
    return "".join(",".join(row) + "\n" for row in rows)
