import gc
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
import toys
from pandas.testing import assert_frame_equal

import irtcmp
from irtcmp.backends.em import EM
from irtcmp.caching import cached_property
from irtcmp.comparison import Watcher, fill_grid, plan_request
from irtcmp.comparison.crew import Crew
from irtcmp.plugin import Run


def statuses(table):
    return dict(zip(table["model"], table["status"]))


def values(result, index="size"):
    return result.indices.query("index == @index").set_index("model")["value"].to_dict()


def test_the_verdict_and_the_differences(compare):
    result = compare()
    assert result.winner == "bi"
    assert not result.failed
    table = result.indices.set_index("model")
    np.testing.assert_allclose(table["difference"], table["value"] - table.loc["bi", "value"])
    assert result.fit().estimate.theta.shape == (4, 300, 3, 150)
    assert "The data support bi." in repr(result)


def test_results_depend_on_content_and_seed_only(compare, models):
    base = values(compare(jobs=1))
    assert values(compare(jobs=3, models=models[::-1], indices=["waic", "size"])) == base
    renamed = compare(models=[{**models[0], "name": "other"}])
    assert values(renamed)["other"] == base["one"]
    assert values(compare(seed=2))["one"] != base["one"]


def test_a_single_fit_is_that_of_a_comparison(compare, frame, models):
    alone = irtcmp.fit(frame, models[1], toys.Noise())
    np.testing.assert_array_equal(alone.estimate.theta, compare().fit("two").estimate.theta)


def test_a_failed_or_refused_cell_loses_nothing_else(compare):
    result = compare(
        backends=[toys.Noise(fails="one"), toys.Noise(refuses="bi")],
        indices=[toys.Size(), toys.Size(fails="two"), "bic"],
    )
    first, second = (result.fits.query("backend == @name") for name in ("noise", "noise-2"))
    assert statuses(first) == {"one": "failed", "two": "ok", "bi": "ok"}
    assert statuses(second) == {"one": "ok", "two": "ok", "bi": "unsupported"}
    assert [cell.status for cell in result.index_results[:9]] == [
        *("failed", "ok", "ok"),
        *("failed", "failed", "ok"),
        *("unsupported",) * 3,
    ]
    assert all(cell.reason for cell in result.index_results if cell.status != "ok")
    assert result.failed
    assert result.winner == "bi"
    assert "Not compared, for want of a value of SIZE: one." in result.headline.caveats
    assert "On noise-2, SIZE picks two." in result.headline.caveats


def test_the_headline_never_rests_on_an_unreliable_fit(compare):
    blocked = compare(backends=[toys.Noise(doubts="bi")])
    assert blocked.winner is None
    assert blocked.decisions[0].at_face_value == "bi"
    assert "unreliable fit of bi" in blocked.headline.reason
    unharmed = compare(backends=[toys.Noise(doubts="one")])
    assert unharmed.winner == "bi"
    assert statuses(unharmed.indices)["one"] == "unreliable"


def test_the_headline_never_rests_on_dic(compare):
    result = compare(indices=["dic"])
    assert result.decisions[0].winner is not None
    assert result.winner is None


def test_contenders_are_sampled_longer_for_the_headline_alone(compare, models):
    result = compare(models=models, indices=[toys.Size(noise=200.0)])
    assert result.winner == "bi"
    assert sorted(toys.FITTED) == ["bi", "bi", "one", "two", "two"]
    assert [cell.result.mcse for cell in result.index_results] == [200.0, 50.0, 50.0]
    assert [bool(cell.note) for cell in result.index_results] == [False, True, True]
    assert {cell.info["draws"] for cell in result.fit_results} == {300}


def test_what_cannot_be_done_is_refused_before_fitting(compare, models, tmp_path):
    with pytest.raises(irtcmp.InputError, match="GB of memory"):
        compare(backends=[toys.Noise(needs_bytes=10**15)], out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(irtcmp.InputError, match="one on noise: it is refused"):
        compare(models=models[:1], backends=[toys.Noise(refuses="one")])
    with pytest.raises(irtcmp.InputError, match="jobs must be 1 or more"):
        compare(jobs=0)
    assert not toys.FITTED


class Elsewhere(ThreadPoolExecutor):
    """Everything is pickled on its way there and back."""

    def submit(self, *call):
        def copied(value):
            return pickle.loads(cloudpickle.dumps(value))

        function, *arguments = copied(call)
        return super().submit(lambda: copied(function(*arguments)))


def test_another_executor_gives_the_same_results(compare):
    with Elsewhere(2) as executor:
        assert_frame_equal(compare(executor=executor).indices, compare().indices)


def test_a_study_sees_each_fit_before_its_traits_are_dropped(frame, models):
    plan = plan_request({"models": models, "backends": [toys.Noise()], "indices": ["aic"]}, frame)
    grid = fill_grid(plan, jobs=1, inspect=lambda fit: fit.estimate.theta.shape[2])
    assert [cell.inspected for cell in grid.fit_results()] == [1, 2, 3]
    assert all(fit.estimate.theta is None for _, fit in grid.fitted().values())


def test_each_fit_is_prepared_once(compare, monkeypatch):
    prepared = []
    monkeypatch.setattr(toys.Noise, "prepare", lambda _, model, *__: prepared.append(model.name))
    compare()
    assert sorted(prepared) == ["bi", "one", "two"]


def test_a_reason_names_the_backend_as_the_tables_do(frame, models):
    request = {"models": models[:1], "backends": ["em", EM(method="map")], "indices": ["aic"]}
    reasons = [why for cell in plan_request(request, frame).cells for why in cell.columns.values()]
    assert reasons == [None, "needs a maximum of the likelihood, which em-2 does not give"]


def test_a_note_names_its_backend_unless_all_have_it(frame, models):
    backends = ["em", EM(method="map")]
    result = irtcmp.compare(data=frame, models=models[:1], backends=backends, indices=["aic"])
    shown = " ".join(repr(result).split())
    assert "one on em-2: These are posterior modes" in shown
    assert "needs a maximum" not in shown
    assert f"{result.fits.loglik[0]:,.2f}" in shown


class Stalling(EM):
    """Ends far too low on two factors, unless it is given a start."""

    kind = "stalling"

    def fit(self, model, responses, run):
        estimate = super().fit(model, responses, run)
        stalled = model.n_factors == 2 and run.start is None
        return replace(estimate, loglik=estimate.loglik - 1000 * stalled)


def test_the_larger_model_is_restarted_and_backends_are_compared(compare, models):
    result = compare(models=models[:2], backends=[Stalling(), "em"], indices=[])
    fits = result.fits.set_index(["model", "backend"])["loglik"]
    assert fits["two", "stalling"] == pytest.approx(fits["two", "em"], abs=0.02)
    assert any("Restarted from one" in note for note in result.fit_results[2].notes)
    assert set(result.indices["index"]) == {"bic", "aic", "lrt"}
    assert (result.tests["statistic"] > 0).all()
    assert (result.winner, result.headline.column.index) == ("two", "aic")
    assert (result.agreement["largest_gap"] < 0.05).all()


def test_idle_threads_are_lent_and_jobs_bounds_them():
    lock, busy, peak = threading.Lock(), [0], [0]

    def count(_):
        with lock:
            busy[0] += 1
            peak[0] = max(peak[0], busy[0])
        threading.Event().wait(0.02)
        with lock:
            busy[0] -= 1

    def straggler(run):
        for _ in range(100):
            if peak[0] < 2:
                run.map(count, range(4))

    Crew(2, 2, Watcher()).do("", [("long", straggler), ("short", lambda run: None)])
    assert peak[0] == 2


def test_a_thread_that_falls_idle_joins_a_map_under_way():
    idle, together = threading.Semaphore(0), threading.Barrier(2, timeout=30)

    def task(k):
        if k == 0:
            idle.release()
        else:
            together.wait()
        return k * k

    assert Run(idle=idle).map(task, range(5)) == [0, 1, 4, 9, 16]
    assert idle.acquire(blocking=False) and not idle.acquire(blocking=False)


@pytest.mark.parametrize("jobs", [1, 3])
def test_an_error_ends_a_map(jobs):
    begun = []

    def task(k):
        begun.append(k)
        threading.Event().wait(0.01)
        return [0][k == 2]

    with pytest.raises(IndexError):
        Run(jobs=jobs).map(task, range(1000))
    assert len(begun) < 1000


def test_threads_fill_the_caches_of_different_objects_at_once():
    together = threading.Barrier(2, timeout=30)

    class Slow:
        place = cached_property(lambda self: together.wait())

    objects = Slow(), Slow()
    places = Run(jobs=2).map(lambda each: each.place, objects)
    assert sorted(places) == [0, 1] and places == [each.place for each in objects]


def test_the_indices_leave_no_cycle_that_holds_a_fits_draws(frame, models):
    plan = plan_request(None, frame, models=models[2:], backends=[{"kind": "gibbs", "draws": 100}])
    gc.disable()
    try:
        grid = fill_grid(plan, jobs=1, inspect=weakref.ref)
        (entry,) = grid.entries.values()
        assert entry.inspected() is None
    finally:
        gc.enable()
