"""The code in the plugin and PyMC pages runs, and does what they say."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest
from builders import simulated

import irtcmp
from irtcmp.registry import load_registry
from irtcmp.spec import json_schema
from irtcmp.structures.simple import Unidimensional

ROOT = Path(__file__).parents[2]


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run(cells):
    notebook = {"__name__": "__main__"}
    for cell in cells:
        exec(cell, notebook)
    return notebook


def test_the_tutorial():
    notebook = run(blocks("plugins.md"))
    assert "CAIC" in repr(notebook["result"]) and "failed" not in repr(notebook["result"])
    table = notebook["fit"].parameters()
    assert (abs(table["estimate"] - notebook["truth"]) < 4 * table["sd"]).all()


def test_a_file_named_in_a_spec_is_refitted_only_after_an_edit(tmp_path):
    source = "".join(cell for cell in blocks("plugins.md") if re.search("class (Seq|CAIC)", cell))
    (plugin := tmp_path / "mine.py").write_text(source)
    (spec := tmp_path / "spec.yaml").write_text(blocks("plugins.md", "yaml")[0])
    registry = load_registry([plugin])
    assert "sequential" in str(json_schema(registry))
    data = simulated(registry.lookup("family", "sequential")(), Unidimensional(), 6, 300, 3)[1]
    header = ",".join(data.items)
    np.savetxt(tmp_path / "answers.csv", data.codes, "%d", ",", header=header, comments="")

    def fits():
        irtcmp.compare(spec, out=tmp_path / "run")
        return json.loads((tmp_path / "run" / "results.json").read_text())["fits"]

    first = fits()
    assert [fit["seconds"] for fit in fits()] == [fit["seconds"] for fit in first]
    plugin.write_text(source.replace("self.link", '"probit"'))
    steps, graded = fits()
    assert steps["loglik"] != first[0]["loglik"] and graded["seconds"] == first[1]["seconds"]


@pytest.mark.parametrize("backend", ["gibbs", pytest.param("pymc", marks=pytest.mark.pymc)])
def test_the_tutorials_family_is_sampled_and_scored(backend):
    family = run(blocks("plugins.md")[:1])["Sequential"](link="probit")
    data = simulated(family, Unidimensional(), 6, 150, 3)[1]
    sampler = {"kind": backend, "chains": 1, "draws": 100, "warmup": 100}
    sampled, maximum = (irtcmp.fit(data, {"family": family}, how) for how in (sampler, "em"))
    assert (abs(sampled.point - maximum.point) < 2 * np.sqrt(np.diag(maximum.covariance))).all()
    assert np.corrcoef(sampled.scores()["general"], maximum.scores()["general"])[0, 1] > 0.98


@pytest.mark.pymc
def test_the_pymc_page():
    extended = run(blocks("pymc.md"))["extended"]
    assert {"slope", "theta", "intercept", "values", "grade"} <= set(extended.named_vars)


@pytest.mark.parametrize("path", sorted(ROOT.glob("plugins/*/*.py")), ids=lambda path: path.stem)
def test_an_example_plugin_uses_the_public_api_only(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            imported.add(node.module)
        elif isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
    assert {name for name in imported if name.startswith("irtcmp")} == {"irtcmp.plugin"}
