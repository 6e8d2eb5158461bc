import numpy as np
import pytest
import toys
import xarray as xr
from pandas.testing import assert_frame_equal

import irtcmp
from irtcmp.fits.storage import save_fit

MODELS = {
    "exploratory": {"family": "grm", "structure": {"kind": "exploratory", "factors": 2}},
    "shared": {"family": "rsm", "priors": "fujimoto_falk"},
    "mixed": {"family": "gpcm", "item_families": {"i1": {"kind": "grm", "link": "probit"}}},
}


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_fit_is_its_datatree_and_reopens_whole(frame, tmp_path, name):
    data = frame.assign(id=[f"Größe {k}" for k in range(len(frame))])
    data["i2"] = data["i2"].clip(upper=3)
    data.iloc[3, :6] = np.nan
    fit = irtcmp.fit(data, MODELS[name], toys.Noise(draws=20))
    save_fit(fit, path := tmp_path / "fit.nc")

    with xr.open_datatree(path) as tree:
        for group in ("posterior", "observed_data"):
            xr.testing.assert_equal(tree[group].dataset, fit.to_datatree()[group].dataset)
        assert tree["posterior"]["slope"].dims == ("chain", "draw", "item", "factor")
        assert tree["posterior"]["theta"]["person"][3] == "Größe 4"

    again = irtcmp.load(path)
    assert repr(again) == repr(fit)
    assert again.responses.digest == fit.responses.digest
    for part in ("values", "hyper", "theta"):
        np.testing.assert_array_equal(getattr(again.estimate, part), getattr(fit.estimate, part))
    assert_frame_equal(again.parameters(), fit.parameters())


def test_the_pointwise_log_likelihood_gives_the_same_indices(compare, models):
    indices = ["waic", {"kind": "loo", "focus": "marginal"}]
    result = compare(models=models[:1], backends=[toys.Noise(draws=25)], indices=indices)
    for focus, cell in zip((True, "marginal"), result.index_results):
        terms = result.fit().to_datatree(log_likelihood=focus)["log_likelihood"]["response"]
        whole = irtcmp.criteria(terms.to_numpy().astype(float))[cell.column.index]
        assert whole.value == pytest.approx(cell.result.value, rel=1e-3)


def test_a_maximum_is_one_draw_with_its_scores(frame):
    fit = irtcmp.fit(frame, "grm", "em")
    theta = fit.to_datatree()["posterior"]["theta"].sel(chain=0, draw=0, factor="general")
    np.testing.assert_array_equal(theta, fit.scores()["general"])


def test_a_changed_number_in_a_saved_fit_is_noticed(frame, tmp_path):
    fit = irtcmp.fit(frame, "grm", toys.Noise(draws=20))
    save_fit(fit, path := tmp_path / "fit.nc")
    sound, estimate = path.read_bytes(), fit.estimate
    parts = estimate.values, estimate.theta, fit.responses.codes
    for known in [*(part.tobytes()[:200] for part in parts), b"150, "]:
        content = bytearray(sound)
        content[sound.rindex(known)] ^= 1
        path.write_bytes(content)
        with pytest.raises(irtcmp.InputError, match="is damaged"):
            irtcmp.load(path)


def test_a_write_that_fails_anywhere_raises_its_error(frame, tmp_path):
    resource = pytest.importorskip("resource")
    fit = irtcmp.fit(frame.assign(id=range(len(frame))), "grm", toys.Noise(draws=20))
    save_fit(fit, path := tmp_path / "fit.nc")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in np.linspace(0, path.stat().st_size - 1, 8, dtype=int):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                save_fit(fit, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "fit.nc").write_text("not netCDF")
    for path in (tmp_path / "fit.nc", tmp_path / "absent.nc", tmp_path):
        with pytest.raises(irtcmp.InputError, match=tmp_path.name):
            irtcmp.load(path)
