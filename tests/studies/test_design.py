"""Study documents, and the data that they give."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import irtcmp
from irtcmp import InputError
from irtcmp.cli import run
from irtcmp.studies import load_design

SPECS = Path(__file__).parents[2] / "specs"


def values(data, prefix, suffix=""):
    table = data.parameters
    chosen = table.parameter.str.startswith(prefix) & table.parameter.str.endswith(suffix)
    return table.value[chosen].to_numpy()


def test_fujimoto_and_falks_design_is_drawn_as_they_describe():
    design = load_design(SPECS / "fujimoto_falk.yaml")
    assert (len(design.cells), design.replications, len(design.cells[0].models)) == (12, 100, 6)
    only = {"truth": "two_tier", "n_persons": 500}
    data = irtcmp.simulate(SPECS / "fujimoto_falk.yaml", only=only)
    factors = ["half1", "half2", *(f"five{k}" for k in range(1, 7))]
    means = [np.exp(np.log(values(data, "slope", f"{f}]")).mean()) for f in factors]
    assert means == pytest.approx([1.4, 1.4, 1, 1, 0.7, 1, 0.7, 1])
    steps = values(data, "step").reshape(30, 2)
    deltas = values(data, "location")[:, None] + np.c_[steps, -steps.sum(axis=1)]
    assert -2.5 < deltas[:, 0].min() < -2 < -0.5 < deltas[:, 0].max() < 0
    assert 0.75 < np.diff(deltas).min() < 0.85 < 1.4 < np.diff(deltas).max() < 1.5
    assert data.traits.half1.corr(data.traits.half2) == pytest.approx(0.5, abs=0.1)
    twin = irtcmp.simulate(SPECS / "fujimoto_falk_default_priors.yaml", only=only)
    assert twin.responses.equals(data.responses)


def test_gibbons_loadings_and_thresholds_are_standardised():
    assert len(load_design(SPECS / "gibbons.yaml").cells) == 16
    only = {"n_items": 100, "domains": 10, "primary_loading": ".75", "domain_loading": 0.5}
    data = irtcmp.simulate(SPECS / "gibbons.yaml", only=only)
    unique = np.sqrt(1 - 0.75**2 - 0.5**2)
    assert values(data, "slope", "general]") == pytest.approx([0.75 / unique] * 100)
    assert values(data, "slope", "domain10]") == pytest.approx([0.5 / unique] * 10)
    shares = np.bincount(data.responses.to_numpy().ravel()) / data.responses.size
    assert shares == pytest.approx(np.diff(norm.cdf([-np.inf, -1, 0, 1, np.inf])), abs=0.02)


def test_data_depend_on_their_own_truth_alone(spec):
    only = {"truth": "one", "n_persons": 300}
    data = irtcmp.simulate(spec(), only=only)
    other = spec(backends=["gibbs"], indices=["loo"], truths=["two", "one"])
    other["conditions"]["n_persons"] = [300, 50]
    other["parameters"]["correlation"] = 0.6
    assert irtcmp.simulate(other, only=only).responses.equals(data.responses)
    assert irtcmp.simulate(spec()).parameters.equals(data.parameters)
    assert not irtcmp.simulate(spec(), only=only, seed=2).responses.equals(data.responses)
    for redraw in True, False:
        first, second = (irtcmp.simulate(spec(redraw=redraw), replication=k) for k in (1, 2))
        assert first.parameters.equals(second.parameters) != redraw
        assert not first.traits.equals(second.traits)


def test_a_variable_may_stand_for_a_whole_mapping(spec):
    content = spec(truths=["one"], parameters={"slope": "$slopes", "boundaries": [0, 1]})
    slopes = {"flat": 1, "spread": {"kind": "lognormal", "sd": 0.3}, "listed": [1, 2, 3, 4, 5, 6]}
    content["conditions"] |= {"slopes": slopes, "missing": 0.25}
    drawn = {name: irtcmp.simulate(content, only={"slopes": name}) for name in slopes}
    assert [len(set(values(data, "slope"))) for data in drawn.values()] == [1, 6, 6]
    assert list(values(drawn["listed"], "slope")) == slopes["listed"]
    assert drawn["flat"].responses.isna().to_numpy().mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    ("family", "parameters", "label", "expected"),
    [
        ("3pl", {"slope": 1, "boundaries": 0.5, "guessing": 0.2}, "intercept", -0.5),
        ("rasch", {"trait_sd": 2, "thresholds": 1}, "intercept", -np.hypot(2, 1.702)),
        ("1pl", {"slope": 1.3, "intercept": 0}, "slope", 1.3),
        ("2pl", {"loading": 0.6, "intercept": 0}, "slope", 1.702 * 0.6 / 0.8),
    ],
)
def test_any_family_takes_the_general_recipes(family, parameters, label, expected):
    conditions = {"n_persons": 20, "n_items": 4, "n_categories": 2}
    content = {"conditions": conditions, "truths": [{"family": family}], "parameters": parameters}
    assert values(irtcmp.simulate(content), label)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("parameters", {"slop": 1}, "no parameter 'slop' .did you mean 'slope'"),
        ("parameters", {"slope": "$strength"}, "`conditions` has no 'strength'"),
        ("parameters", {"slope": [1, 2]}, "slope: for 'one', this needs 6 numbers, but has 2"),
        ("parameters", {"slope": {"kind": "unifrom"}}, "did you mean 'uniform'"),
        ("parameters", {"slope": {"draw": {"kind": "normal"}, "geometric_mean": 1}}, "positive"),
        ("parameters", {"loading": 0.5}, "give this or `loading`, not both"),
        ("parameters", {"correlation": 1.0}, "positive-definite"),
        ("parameters", {"boundaries": [1, -1]}, "`intercept` must be decreasing"),
        ("parameters", {"boundaries": {"first": 0}}, "this needs `increment`"),
        ("conditions", {"n_person": 5}, "used nowhere in the spec .did you mean 'n_persons'"),
        ("conditions", {"n_persons": 10**9}, "more than 50,000,000 responses"),
        ("conditions", {"n_categories": 31}, "less than or equal to 30"),
        ("conditions", {"model": [1, 2]}, "column 'model' already"),
        ("groups", {"half": 7}, "6 items cannot make 7 groups"),
        (None, {"truths": ["tow"]}, "did you mean 'two'"),
        (None, {"parameters": {"slope": 1, "correlation": 0}}, "needs `intercept`"),
        (None, {"indices": ["loo"]}, "applies to no fit: needs posterior draws"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(spec, section, change, message):
    content = spec()
    (content[section] if section else content).update(change)
    with pytest.raises(InputError, match=message):
        load_design(content)


def test_a_mistake_has_its_line(tmp_path):
    text = (SPECS / "gibbons.yaml").read_text().replace("[0.5, 0.75]", "[0.5, 0.99]")
    (tmp_path / "s.yaml").write_text(text)
    line = text.splitlines().index("  loading: $primary_loading") + 1
    with pytest.raises(InputError, match=f"line {line}.*explain all of its variance"):
        load_design(tmp_path / "s.yaml")


def test_the_simulate_command_overwrites_nothing(plugin_study, tmp_path, capsys):
    out = tmp_path / "data.csv"
    command = ["simulate", str(plugin_study), "--out", str(out), "--only", "n_persons=300"]
    assert run(command) == 0
    assert pd.read_csv(out).shape == (300, 6)
    written = out.read_bytes()
    assert run([*command, "--replication", "2"]) == 2
    assert run([*command[:-1], "n_persons=7", "--force"]) == 2
    assert "n_persons has no level 7; it has 150, 300" in capsys.readouterr().err
    assert out.read_bytes() == written
