"""A fit in a netCDF file: its DataTree, and a group from which it can be rebuilt exactly.

Files are written and read with h5netcdf, as xarray would, without the cost of importing that.
"""

import io
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from irtcmp.data import Responses
from irtcmp.errors import InputError
from irtcmp.fits.datatree import DRAWS, Group, groups
from irtcmp.fits.description import Lookup, describe, rebuild
from irtcmp.fits.fit import Fit
from irtcmp.model.estimate import Estimate

_OWN = "irtcmp"
_ESTIMATE = ("method", "loglik", "loglik_error", "problems", "notes", "info")
_RESPONSES = ("items", "categories", "scales", "n_rows", "ids")


def save_fit(fit: Fit, path: Path) -> None:
    import h5netcdf
    import h5py

    estimate, responses = fit.estimate, fit.responses
    own: Group = {
        "values": ((*DRAWS, "parameter"), estimate.values),
        "codes": (("person", "item"), responses.codes),
        "rows": (("person",), responses.rows),
    }
    if fit.model.rotation and estimate.theta is not None:
        own["theta"] = (*DRAWS, "factor", "person"), estimate.theta  # Before rotation.
    facts = {
        "model": describe(fit.model),
        "backend": fit.backend,
        "seconds": fit.seconds,
        "estimate": {name: getattr(estimate, name) for name in _ESTIMATE},
        "responses": {name: getattr(responses, name) for name in _RESPONSES},
    }
    tree = groups(fit) | {_OWN: own}
    with _Patient(path, "w+") as stream, h5netcdf.File(stream, "w") as file:
        for name, variables in tree.items():
            group = file.create_group(name)
            group.dimensions = {
                dimension: size
                for dimensions, array in variables.values()
                for dimension, size in zip(dimensions, array.shape)
            }
            for key, (dimensions, array) in variables.items():
                if array.dtype.kind == "U":
                    array = array.astype(h5py.string_dtype())
                group.create_variable(key, dimensions, array.dtype, data=array)
        file[_OWN].attrs["fit"] = json.dumps(plain(facts))


def open_fit(path: Path, lookup: Lookup, traits: bool = True) -> Fit:
    """The saved fit, without need of the data file. `traits` asks for their draws too."""
    with _opened(path) as (file, facts):
        read = {name: _tuples(value) for name, value in facts["responses"].items()}
        responses = Responses(codes=file[_OWN]["codes"][()], rows=file[_OWN]["rows"][()], **read)
    return Fit(rebuild(facts["model"], lookup), responses, *read_result(path, traits))


def read_result(path: Path, traits: bool) -> tuple[str, Estimate, float]:
    """The saved fit's backend, estimate and seconds."""
    with _opened(path) as (file, facts):
        own, posterior = file[_OWN], file["posterior"]
        scalars = {name: _tuples(value) for name, value in facts["estimate"].items()}
        hyper = posterior["hyper"][()] if "hyper" in posterior else None
        holder = own if "theta" in own else posterior
        drawn = traits and scalars["method"] == "posterior" and "theta" in holder
        theta = holder["theta"][()] if drawn else None
        estimate = Estimate(values=own["values"][()], hyper=hyper, theta=theta, **scalars)
        return facts["backend"], estimate, facts["seconds"]


def plain(value: Any) -> Any:
    """As strict JSON can hold it: no NumPy types, and None for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [plain(element) for element in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def restored(cls: Any, row: Mapping[str, Any], **given: Any) -> Any:
    """A dataclass from those of the JSON values in `row` that are its fields."""
    names = {field.name for field in fields(cls)}
    return cls(**{name: _tuples(value) for name, value in row.items() if name in names} | given)


class _Patient(io.FileIO):
    """Holds back a failure to write until the end: told of a full disk, HDF5 crashes."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        with self._deferring():
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        return size

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            return super().truncate(size)
        return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.failure:
            raise self.failure

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    import h5py

    if not path.is_file():
        raise InputError(f"there is no {path}")
    try:
        with h5py.File(path, locking=False) as file:
            yield file, json.loads(file[_OWN].attrs["fit"])
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a fit that irtcmp saved") from error
