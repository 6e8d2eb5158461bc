"""The manual's Python runs, and its specs and those in specs/ are valid."""

import re
from pathlib import Path

import jsonschema
import pytest

from irtcmp.cli import run
from irtcmp.spec import json_schema, load_spec
from irtcmp.spec.source import read_yaml
from irtcmp.studies import load_design
from irtcmp.studies.schema import study_schema

ROOT = Path(__file__).parents[2]
# tests/registry/test_tutorial.py runs these two, and checks what they give.
ELSEWHERE = {"plugins.md", "pymc.md"}
PAGES = [ROOT / "README.md", *sorted(p for p in ROOT.glob("docs/*.md") if p.name not in ELSEWHERE)]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


SPECS = {path.name: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("specs/*.yaml"))}
SPECS |= {
    f"{page.name}-{k}": block
    for page in PAGES
    for k, block in enumerate(blocks(page, "yaml"))
    if re.search("^models:", block, re.MULTILINE)
}


@pytest.fixture(scope="module")
def validators():
    """By whether the spec is a study's."""
    schemas = {False: json_schema(), True: study_schema()}
    return {kind: jsonschema.Draft202012Validator(schema) for kind, schema in schemas.items()}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (\w+\.yaml)\n", block):
            Path(named[1]).write_text(block, encoding="utf-8")
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert "result" not in names or not names["result"].failed


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_loads_and_fits_its_schema(name, tmp_path, validators):
    (path := tmp_path / "spec.yaml").write_text(SPECS[name], encoding="utf-8")
    content, _, _ = read_yaml(path)
    is_study = "conditions" in content
    assert load_design(path).cells if is_study else load_spec(path).models
    validators[is_study].validate(content)
    assert not validators[is_study].is_valid(content | {"backends": ["gibs"]})


def test_check_gives_the_size_of_a_study(capsys):
    assert run(["check", str(ROOT / "specs" / "gibbons.yaml")]) == 0
    out = capsys.readouterr().out
    assert "Fits: 3,200" in out
    assert "n_items: 50, 100" in out
    assert "Plan for em" in out
