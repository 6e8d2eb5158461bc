import pickle
from typing import Annotated

import jsonschema
import numpy as np
import pandas as pd
import pytest

from irtcmp.errors import InputError
from irtcmp.families.graded import Graded
from irtcmp.plugin import ItemNames, Items, Pattern, Structure
from irtcmp.spec import ComparisonSpec, ModelSpec, json_schema, load_spec, resolve
from irtcmp.spec.source import read_yaml

FULL = """
data: {path: data.csv, missing: [-9], reverse: [mood3]}
groups:
  domains: {worry: worry1..worry5, mood: [mood*]}
models:
  - {name: one, family: grm}
  - family: {kind: grm, link: probit}
    item_families: {worry1..worry2: gpcm}
    structure: {kind: correlated, factors: domains}
  - name: bifactor
    family: gpcm
    structure: {kind: bifactor, specifics: domains}
    priors: fujimoto_falk
    drop_one_domain: true
backends: [{kind: gibbs, chains: 2}, em]
indices: [loo, {kind: loo, focus: marginal}, bic]
"""


def errors(path):
    with pytest.raises(InputError) as error:
        resolve(load_spec(path))
    return str(error.value).splitlines()


def test_a_spec_resolves_to_its_models(write):
    responses, models = resolve(load_spec(write(FULL)))
    assert responses.items == tuple(f"{g}{k}" for g in ("worry", "mood") for k in range(1, 6))
    assert {model.name: model.n_parameters for model in models} == {
        "one": 50,
        "grm(link=probit) correlated": 51,
        "bifactor": 60,
        "bifactor without worry": 55,
        "bifactor without mood": 55,
    }
    assert [models[1].item_type(j).family.kind for j in range(3)] == ["gpcm", "gpcm", "grm"]
    assert models[3].factors == ("general", "mood")
    assert models[3].specific.tolist() == [False, True]


def test_a_spec_survives_dumping_and_pickling(write):
    spec = load_spec(write(FULL))
    assert spec.model_dump()["backends"][0]["chains"] == 2
    assert load_spec(spec.model_dump(mode="json")) == spec == pickle.loads(pickle.dumps(spec))


def test_defaults_and_python_objects():
    spec = ComparisonSpec(models=[ModelSpec(family=Graded())])
    assert spec == load_spec({"models": [{"family": "grm", "structure": "unidimensional"}]})
    assert (spec.backends[0].kind, spec.rule.kind, spec.indices) == ("gibbs", "parsimony", [])
    answers = np.random.default_rng(0).integers(0, 3, (50, 4))
    assert resolve(spec, answers)[1][0].n_parameters == 12
    with pytest.raises(InputError, match="needs the `path`"):
        resolve(spec)


def test_all_misspellings_are_reported_at_once(write):
    path = write("""
        data:
          path: data.csv
          misssing: [-9]
          reverse: [mod3]
        groups:
          domains: {a: [worry1, wory2]}
        models:
          - {name: a, famly: grm}
          - family: {kind: grm, lnk: probit}
            structure: {kind: bifactor, specifics: domains}
          - family: gpmc
            structure: {kind: bifactor, specifics: domain}
            priors: {slope: {kind: normal, sdd: 2}}
        indices: [wiac]
    """)
    nearest = {3: "missing", 4: "mood3", 6: "worry2", 8: "family", 9: "link", 11: "gpcm"}
    nearest |= {12: "domains", 13: "sd", 14: "waic"}
    for message, (line, name) in zip(errors(path), nearest.items(), strict=True):
        assert message.startswith(f"{path}, line {line}: ")
        assert f"did you mean {name!r}" in message


def test_models_over_different_items_are_refused_with_other_faults(write):
    path = write("""
        data: data.csv
        models:
          - {name: a, family: grm, structure: {kind: correlated, factors: {w: worry*, m: mood*}}}
          - {name: b, family: grm, structure: {kind: correlated, factors: {w: worry*}}}
          - {name: c, family: 2pl}
          - {name: d, family: grm, structure: {kind: bifactor, specifics: {w: [worry9]}}}
    """)
    different, binary, misspelt = errors(path)
    assert "line 4" in different and "not comparable" in different
    assert "line 5" in binary and "5 categories" in binary
    assert "line 6" in misspelt and "'worry9'" in misspelt


def test_names_stay_as_typed(write):
    names = ["01", "no", "1e3", "2pl", "1.10", "true", "null", "2024-01-01"]
    listed = ", ".join(names)
    path = write(f"""
        models:
          - {{name: 007, family: grm, structure: {{kind: correlated, factors: {{1: [{listed}]}}}}}}
          - name: 1.50
            family: grm
            structure: {{kind: custom, factors: {{f: {{01: 1.5, no: a, 1e3..2024-01-01: null}}}}}}
    """)
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (50, 8)), columns=names)
    responses, models = resolve(load_spec(path), frame)
    assert responses.items == tuple(names)
    assert [(m.name, m.factors) for m in models] == [("007", ("1",)), ("1.50", ("f",))]
    assert models[1].slope_fixed[0, 0] == 1.5


def test_ranges_go_by_number_and_patterns_pass_over_background():
    columns = ["Age", "A10", "A1", "x", "A2", "B1", "B2"]

    def expand(entry):
        model = ModelSpec(family="grm", structure={"kind": "correlated", "factors": {"f": entry}})
        return model.over(columns).structure.factors["f"]

    assert expand("A1..A10") == ["A1", "A2", "A10"]
    assert expand("A*") == ["A10", "A1", "A2"]
    assert expand("x..B1") == ["x", "A2", "B1"]
    with pytest.raises(InputError, match="backwards"):
        expand("A2..A1")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(30))
MERGES = "a0: &a0 {}\n" + "".join(
    f"a{k + 1}: &a{k + 1} {{<<: [*a{k}, *a{k}]}}\n" for k in range(30)
)
REFUSED = {
    "should be a mapping": "just text",
    "is empty": "",
    "needs `models`": "seed: 1",
    "line 2: seed: 'seed' is given twice, first in line 1": "seed: 1\nseed: 2",
    "several models are named 'a'": "models: [{name: a, family: grm}, {name: a, family: pcm}]",
    "line 2: this is not valid YAML: indent with spaces": "data:\n\tpath: x",
    "needs quotes": "data: {items: [*_r]}",
    "takes no tags": "seed: !custom 1",
    "aliases expand past": BOMB,
    "limit of 200,000": MERGES,
    "nest more than": "a: &a [*a]",
    "40 deep": "a: " + "[" * 600 + "]" * 600,
    "the limit is 250,000": "#" * 300_000,
    "did you mean 'data.csv'": "data: dta.csv\nmodels: [{family: grm}]",
    "no specific factor": "data: data.csv\nmodels: [{family: grm, drop_one_domain: true}]",
    "line 1: plugins": "plugins: [absent.py]",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_spec_is_refused(write, message):
    assert message in "\n".join(errors(write(REFUSED[message])))


def test_anchors_and_merges_work(write):
    spec = load_spec(write("models: [&m {name: a, family: pcm}, {<<: *m, name: b}]\nindices:"))
    assert [(m.name, m.family.kind) for m in spec.models] == [("a", "pcm"), ("b", "pcm")]


class Anchored(Structure):
    kind = "anchored"
    anchor: Annotated[str, ItemNames]
    others: Items | None = None

    def pattern(self, items):
        return Pattern({"f": {self.anchor: 1.0, **dict.fromkeys(self.others)}})


def test_a_plugin_needs_no_registration_and_gets_ranges(write):
    data = write("").with_name("data.csv")
    given = Anchored(anchor="mood1", others=["worry*"])
    named = {"kind": "anchored", "anchor": "mood1", "others": "worry*"}
    for structure, plugins in [(given, []), (named, [Anchored])]:
        spec = load_spec({"models": [{"family": "grm", "structure": structure}]}, plugins)
        assert resolve(spec, data)[1][0].slope_fixed[:, 0].tolist() == [0, 0, 0, 0, 0, 1]


def test_a_plugin_file_lies_beside_the_spec(write):
    path = write("plugins: [mine.py]\nmodels: [{family: {kind: mine, power: 3}}]")
    path.with_name("mine.py").write_text(
        "from irtcmp.families.graded import Graded\nfrom irtcmp.plugin import hookimpl\n"
        "class Mine(Graded):\n    kind = 'mine'\n    power: int = 1\n"
        "@hookimpl\ndef irtcmp_families():\n    return [Mine]\n"
    )
    assert load_spec(path).models[0].name == "mine(power=3) unidimensional"


def test_the_schema_knows_each_plugins_options(write):
    schema = json_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(read_yaml(write(FULL))[0])
    for right, wrong in [("link:", "lnk:"), ("chains: 2", "chains: x"), ("bic]", "bicc]")]:
        assert not validator.is_valid(read_yaml(write(FULL.replace(right, wrong)))[0])
