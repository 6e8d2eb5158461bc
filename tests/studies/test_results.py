"""What a study records and tabulates, and when it fits again."""

import json

import numpy as np
import pandas as pd
import pytest

import irtcmp
from irtcmp.cli import run
from irtcmp.plugin import Backend
from irtcmp.studies import running

QUICK = {"jobs": 1, "report": False}


@pytest.fixture
def fitted(monkeypatch):
    """The (truth, n_persons, replication) of each replication that is run, in order."""
    calls, replicate = [], running.replicate

    def counted(cell, replication, watcher):
        calls.append((*cell.levels.values(), replication))
        return replicate(cell, replication, watcher)

    monkeypatch.setattr(running, "replicate", counted)
    return calls


def test_tables_agree_with_comparing_each_data_set_by_hand(spec):
    content = spec(measures=["scores", "coverage"], replications=3, rules=["parsimony", "best"])
    only = {"truth": "two", "n_persons": 300}
    study = irtcmp.study(content, only=only, **QUICK)
    samples = [irtcmp.simulate(content, only=only, replication=k) for k in (1, 2, 3)]
    shared = {name: content[name] for name in ("models", "backends", "indices")}
    shared["groups"] = {"half": {"half1": ["i1..i3"], "half2": ["i4..i6"]}}
    results = [irtcmp.compare(shared, data=data.responses, jobs=1) for data in samples]

    bic = pd.concat(r.indices for r in results).query("index == 'bic'").groupby("model").value
    rates = study.rates.query("index == 'bic' and rule == 'parsimony'").set_index("model")
    assert rates["mean"][["one", "two"]].tolist() == pytest.approx(bic.mean().tolist())
    assert rates.mean_se[["one", "two"]].tolist() == pytest.approx(bic.sem().tolist())
    headlines = study.verdicts.query("index == 'headline' and rule == 'parsimony'")
    assert headlines.winner.tolist() == [result.winner for result in results]
    assert (study.rates.groupby(["rule", "index"]).percent.sum().round(9) == 100).all()

    fits = [result.fit("two") for result in results]
    errors = np.array([f.point[:6] - data.parameters.value[:6] for f, data in zip(fits, samples)])
    slope = study.recovery.set_index("parameter").loc["slope"]
    assert (slope.bias, slope.rmse) == pytest.approx((errors.mean(), np.sqrt((errors**2).mean())))
    assert slope.coverage > 75
    gaps = [f.scores().half2.to_numpy() - data.traits.half2 for f, data in zip(fits, samples)]
    scores = study.scores.set_index("factor").loc["half2"]
    assert scores.rmse == pytest.approx(np.sqrt(np.mean(np.square(gaps))))
    assert scores.posterior_sd == pytest.approx(scores.rmse, rel=0.12)


def test_only_what_is_lacking_is_fitted_round_by_round(spec, tmp_path, fitted):
    irtcmp.study(spec(), tmp_path, only={"n_persons": 150}, **QUICK)
    assert fitted == [("one", 150, 1), ("two", 150, 1), ("one", 150, 2), ("two", 150, 2)]
    fitted.clear()
    damaged = json.loads((tmp_path / "study.json").read_text())["cells"][0]["key"]
    (tmp_path / "records" / damaged / "2.json").write_text("{")
    study = irtcmp.study(spec(), tmp_path, only={"truth": "one"}, **QUICK)
    assert fitted == [("one", 300, 1), ("one", 150, 2), ("one", 300, 2)]
    assert study.counts == [2, 2, 2, 0]
    fitted.clear()

    edited = spec(rules=["best"])
    edited["parameters"]["correlation"] = 0.7
    assert irtcmp.study(edited, tmp_path, fit=False, **QUICK).counts == [2, 2, 0, 0]
    assert irtcmp.study(spec(seed=2), tmp_path, fit=False, **QUICK).counts == [0, 0, 0, 0]
    assert irtcmp.study(spec(), tmp_path, fit=False, **QUICK).counts == [2, 2, 2, 0]
    assert not fitted


def test_a_rule_added_later_judges_as_it_would_have_at_the_time(spec, tmp_path, fitted):
    margins = [{"kind": "parsimony", "z": z, "threshold": z} for z in (0, 0.25, 0.5, 1, 2, 4, 8)]
    content = spec(backends=[{"kind": "gibbs", "chains": 2, "draws": 100, "warmup": 40}])
    content |= {"indices": ["loo", "waic", "dic"], "truths": ["two"]}
    content["conditions"]["n_persons"] = 100
    content["models"].append({"name": "flat", "family": "grm", "priors": "fujimoto_falk"})
    at_the_time = irtcmp.study(content | {"rules": margins}, **QUICK).verdicts
    irtcmp.study(content | {"rules": ["best"]}, tmp_path, **QUICK)
    fitted.clear()
    later = irtcmp.study(content | {"rules": margins}, tmp_path, **QUICK).verdicts
    assert not fitted
    assert later.equals(at_the_time)
    assert at_the_time.query("index == 'loo'").at_face_value.nunique(dropna=False) > 1


class Moody(Backend):
    kind = "moody"

    @property
    def provides(self):
        return frozenset({"maximum"})

    def fit(self, model, responses, run):
        raise RuntimeError("not today")


def test_failures_are_counted_and_stay_in_the_denominator(spec, tmp_path):
    content = spec(backends=["em", Moody()], truths=["one"], replications=4)
    content["parameters"] = {"slope": 1, "boundaries": [-3, 3]}
    content["conditions"]["n_persons"] = 12
    study = irtcmp.study(content, tmp_path, **QUICK)
    constant = [
        (irtcmp.simulate(content, replication=k).responses.nunique() == 1).any()
        for k in range(1, 5)
    ]
    assert 0 < sum(constant) < 4
    fits = study.fits.set_index(["model", "backend"])
    assert fits.failed["one"].tolist() == [sum(constant), 4]
    assert study.failed and "one on moody" in repr(study)
    assert study.accuracy.query("backend == 'moody'").no_winner.tolist() == [100, 100]
    reasons = " ".join(pd.read_csv(tmp_path / "replications.csv").reason.dropna())
    assert "not today" in reasons and "do not vary" in reasons


def test_the_command_writes_the_promised_files_and_keeps_names_as_text(spec, tmp_path, capsys):
    content = spec(measures=["scores"], replications=1)
    content["conditions"] |= {"n_persons": 150, "missing": [0, 0.1]}
    content["models"][0]["name"], content["models"][1]["name"] = "=1+1", "<b>[red]"
    (tmp_path / "s.yaml").write_text(json.dumps(content))
    assert run(["study", str(tmp_path / "s.yaml"), "--out", str(tmp_path), "--jobs", "1"]) == 0
    assert "<b>[red]" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "selection.csv")
    keys = ["truth", "n_persons", "index", "model", "backend", "focus"]
    assert list(table) == [*keys[:4], "mean", "percent", *keys[4:]]
    assert len(table) == 16 and not table.duplicated(keys).any()
    assert set(table.model) == {"'=1+1", "<b>[red]"}
    page = (tmp_path / "report.html").read_text()
    assert "<svg" in page and "<b>[red]" not in page and "could not be made" not in page


def test_a_users_file_is_not_overwritten(spec, tmp_path, fitted):
    (tmp_path / "selection.csv").write_text("mine")
    with pytest.raises(irtcmp.InputError, match="not written by irtcmp"):
        irtcmp.study(spec(), tmp_path, **QUICK)
    assert not fitted and (tmp_path / "selection.csv").read_text() == "mine"


def test_calibration_keeps_the_gaps_and_bootstraps_the_likelihood_ratio(spec, tmp_path):
    content = spec()
    content["conditions"] |= {"n_persons": 400, "missing": 0.1}
    data = irtcmp.simulate(content).responses
    data["i2"] = 2 - data["i2"]  # Which pcm reads backwards.
    models = [{"name": "pcm", "family": "pcm"}, {"name": "gpcm", "family": "gpcm"}]
    options = {"models": models, "backends": ["em"], "indices": ["bic", "lrt"], "jobs": 1}
    irtcmp.compare(data=data, out=tmp_path, **options)
    assert run(["calibrate", str(tmp_path), "--replications=2", "--jobs=1", "--no-report"]) == 0
    study = irtcmp.calibrate(
        tmp_path, tmp_path / "calibration", replications=25, truths=["pcm"], **QUICK
    )
    assert study.counts == [25, 2]
    codes = study.design.cells[0].source.sample(1).codes
    assert ((codes < 0) == data.isna().to_numpy()).all()
    assert pd.DataFrame(codes).mask(codes < 0).corr()[0][1] < -0.1
    assert study.accuracy.query("truth == 'pcm' and index == 'bic'").wrong.item() == 0
    (test,) = study.bootstrap.itertuples()  # A regular test, so the chi-square should hold.
    assert test.mean_statistic == pytest.approx(test.df, abs=3 * np.sqrt(2 * test.df / 25))
    assert test.bootstrap_p == pytest.approx(test.chi_square_p, abs=0.3)


def test_a_bootstrap_on_one_of_two_like_backends_is_held_against_that_one(spec):
    models = [{"name": "pcm", "family": "pcm"}, {"name": "gpcm", "family": "gpcm"}]
    options = {"models": models, "backends": ["em", {"kind": "em", "starts": 2}], "jobs": 1}
    comparison = irtcmp.compare(data=irtcmp.simulate(spec()).responses, indices=["lrt"], **options)
    study = irtcmp.calibrate(comparison, replications=2, backends=["em-2"], jobs=1)
    assert study.bootstrap.backend.tolist() == ["em-2"]


def test_a_study_too_large_for_memory_is_refused_before_it_starts(spec, tmp_path):
    content = spec(backends=[{"kind": "gibbs", "draws": 10**6}], indices=["waic"])
    content["conditions"]["n_persons"] = [150, 5_000_000]
    with pytest.raises(irtcmp.InputError, match=r"two on gibbs needs about 160,0\d\d"):
        irtcmp.study(content, tmp_path / "out")
    assert not (tmp_path / "out").exists()
