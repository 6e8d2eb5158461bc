import re
import subprocess
import sys
from dataclasses import replace

import pytest
import toys

import irtcmp
from irtcmp.plugin import Family, Fit, Parameter
from irtcmp.report.sections import glossary
from irtcmp.report.wording import number

PER_MODEL = [
    "The structure of",
    "Loadings under",
    "Slopes and intercepts under",
    "Item response curves under",
    "Category response curves under",
    "Test information under",
    "Observed against expected under",
    "Scores under",
]


class Sequential(Family):
    kind = "sequential"

    def parameters(self, n_categories):
        return [Parameter("hurdle", n_categories - 1)]

    def log_probs(self, eta, params, ops):
        passed, result = 0.0, []
        for hurdle in params["hurdle"]:
            result.append(passed + ops.log_sigmoid(hurdle - eta))
            passed = passed + ops.log_sigmoid(eta - hurdle)
        return [*result, passed]


@pytest.fixture(params=["by_em", "by_gibbs"])
def comparison(request):
    return request.getfixturevalue(request.param)


def test_the_verdict_comes_first_and_every_model_has_every_part(comparison, report):
    text = report(comparison).text
    assert text.index(comparison.headline.sentence) < text.index("Table 1.")
    assert all(caveat in text for caveat in comparison.headline.caveats)
    assert "could not be made" not in text and "not shown" not in text
    assert not re.search(r"\b(nan|None|inf)\b", text)
    for part in PER_MODEL:
        assert all(f"{part} {model}" in text for model in comparison.models)
    for title in "Which items drive", "How far scores move", "The strength of general":
        assert title in text


def test_names_stay_text_and_nothing_is_fetched(comparison, report):
    page = report(comparison)
    assert {*comparison.data.categories, *comparison.models, "_f<i>"} <= set(page.pieces)
    assert not {tag for tag, _ in page.tags} & {"script", "i", "img", "iframe", "object"}
    links = [
        value for _, attrs in page.tags for key, value in attrs.items() if key in ("href", "src")
    ]
    ids = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    assert set(links) == ids | {"data:,"}


def test_tables_hold_the_results(by_em, report):
    page = report(by_em)
    for model, row in by_em.table["em"].iterrows():
        assert [model, number(row["AIC"]), number(row["BIC"])] in page.rows
    for test in by_em.tests.itertuples():
        assert [test.first, test.second, test.favours, f"{test.statistic:.2f}"] in [
            row[:4] for row in page.rows
        ]
    assert "RMSEA [90% interval]" in page.pieces


def test_chains_that_have_not_converged_come_with_advice(by_gibbs, report):
    page = report(by_gibbs)
    assert all(cell.reason in page.text for cell in by_gibbs.fit_results)
    assert "What to do: Sample for longer" in page.text
    assert "Traces of =bi on gibbs" in page.text and "Pareto k." in page.text
    worst = by_gibbs.fit("=bi", traits=False).parameters()["rhat"].max()
    assert any(row[:2] == ["=bi", "gibbs"] and f"{worst:.3f}" in row for row in page.rows)


def test_the_methods_say_what_was_done_and_cite_only_that(by_em, by_gibbs, report):
    maximum, sampled = report(by_em), report(by_gibbs)
    assert "more than 2 on the deviance scale" in maximum.text
    assert "Fujimoto" not in maximum.text and "Following Fujimoto and Falk" in sampled.text
    assert "Schwarz, G. (1978)" in maximum.text and "Vehtari" not in maximum.text
    assert "2 chains of 100 kept draws after 60 warm-up" in sampled.text
    assert "more than 1.96 standard errors" in sampled.text
    assert ["correlation", "lkj(eta=1)", "$two^$"] in sampled.rows
    assert f"irtcmp {irtcmp.__version__}" in sampled.text


def test_every_citation_has_its_reference():
    phrases = [source for _, source in (glossary._FAMILIES | glossary._STRUCTURES).values()]
    for phrase in phrases + list(glossary._INDICES.values()):
        assert len(glossary.references(phrase)) == len(re.findall(r"\d{4}", phrase)), phrase


def test_a_saved_run_gives_the_same_page_without_its_traits(by_gibbs, report, read):
    saved, asked = irtcmp.load(by_gibbs.directory), []

    def opener(cell, traits):
        asked.append((cell.model, traits))
        return saved.opener(cell, traits)

    page = report(replace(saved, opener=opener))
    assert page.pieces == read(by_gibbs.directory / "report.html").pieces
    assert sorted(asked) == sorted((model, False) for model in saved.models)


def test_a_part_that_fails_costs_only_itself(by_em, report, monkeypatch):
    monkeypatch.setattr(Fit, "curves", lambda *_: 1 / 0)
    text = report(by_em).text
    assert "The information could not be made. ZeroDivisionError" in text
    assert "Scores under =bi" in text and "References" in text


def test_a_fit_that_cannot_be_opened_costs_only_its_parts(by_gibbs, report):
    def opener(cell, traits):
        if cell.model == "=bi":
            raise irtcmp.InputError("its file is damaged")
        return by_gibbs.opener(cell, traits)

    text = report(replace(by_gibbs, opener=opener)).text
    assert "its file is damaged" in text
    assert "Scores under $two^$" in text and "How far scores move" in text


def test_plugins_and_failures_are_reported(request_fields, report):
    models = [*request_fields["models"], {"name": "own", "family": "sequential"}]
    comparison = irtcmp.compare(
        **request_fields | {"models": models},
        backends=[{"kind": "noise", "fails": "=bi", "refuses": "$two^$"}],
        indices=[{"kind": "size", "fails": "_one<b>"}],
        plugins=[toys.Noise, toys.Size, Sequential],
    )
    page = report(comparison)
    assert "could not be made" not in page.text
    assert page.text.count("What to do:") == 3
    assert "A fit failed =bi: ZeroDivisionError: as asked" in page.text
    assert "a unidimensional sequential model" in page.text
    assert ["hurdle", "normal(mean=0, sd=5)", "own"] in page.rows


def test_one_model_that_failed_still_has_a_report(request_fields, report):
    comparison = irtcmp.compare(
        **request_fields | {"models": request_fields["models"][:1]},
        backends=[{"kind": "noise", "fails": "_one<b>"}],
        indices=["size"],
        plugins=[toys.Noise, toys.Size],
    )
    text = report(comparison).text
    assert "A fit failed" in text and "could not be made" not in text


def test_the_report_does_not_import_matplotlib():
    code = "import sys, irtcmp.report.sections; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
