"""A fit in a netCDF file: its DataTree, and a group from which it can be rebuilt exactly.

Files are written and read with h5netcdf, as xarray would, without the cost of importing that.
HDF5 does not notice damage to an array or a text, so all that is read back has a checksum.
"""

import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from irtcmp.data import Responses
from irtcmp.errors import InputError
from irtcmp.fits.datatree import DRAWS, Group, groups
from irtcmp.fits.description import Lookup, describe, rebuild
from irtcmp.fits.fit import Fit
from irtcmp.fits.json_values import plain, tuples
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
    facts["checksums"] = {
        f"{name}/{key}": _checksum(array)
        for name, variables in tree.items()
        for key, (_, array) in variables.items()
        if name == _OWN or key in ("hyper", "theta")
    }
    text = json.dumps(plain(facts))
    with _ForgivingFile(path) as stream, h5netcdf.File(stream, "w") as file:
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
        file[_OWN].attrs["fit"] = text
        file[_OWN].attrs["checksum"] = zlib.crc32(text.encode())


def open_fit(path: Path, lookup: Lookup, traits: bool = True) -> Fit:
    """The saved fit, without need of the data file. `traits` asks for their draws too."""
    with _opened(path) as (array, facts):
        read = {name: tuples(value) for name, value in facts["responses"].items()}
        responses = Responses(codes=array(f"{_OWN}/codes"), rows=array(f"{_OWN}/rows"), **read)
    return Fit(rebuild(facts["model"], lookup), responses, *read_result(path, traits))


def read_result(path: Path, traits: bool) -> tuple[str, Estimate, float]:
    """The saved fit's backend, estimate and seconds."""
    with _opened(path) as (array, facts):
        scalars = {name: tuples(value) for name, value in facts["estimate"].items()}
        drawn = traits and scalars["method"] == "posterior"
        estimate = Estimate(
            values=array(f"{_OWN}/values"),
            hyper=array("posterior/hyper"),
            theta=array(f"{_OWN}/theta", "posterior/theta") if drawn else None,
            **scalars,
        )
        return facts["backend"], estimate, facts["seconds"]


class _ForgivingFile(io.FileIO):
    """Raises a failure to write only on closing: told of a full disk, HDF5 crashes.

    HDF5 also reads back what it wrote, so from the first failure on the writes stay in memory.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        with self._deferring():
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        if rest:
            self._unwritten.append((self.tell(), bytes(rest)))
        return size

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        super().readinto(view)
        for offset, data in self._unwritten:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            return super().truncate(size)
        return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        self._unwritten.clear()
        if self._failure:
            raise self._failure

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = self._failure or error


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Callable[..., Any], dict[str, Any]]]:
    """The file's facts, and a function that reads the first of the named arrays that it has."""
    import h5py

    def array(*names: str) -> np.ndarray | None:
        for name in filter(facts["checksums"].__contains__, names):
            if _checksum(found := file[name][()]) != facts["checksums"][name]:
                raise ValueError(f"{name} has changed")
            return found
        return None

    if not path.is_file():
        raise InputError(f"there is no {path}")
    try:
        with h5py.File(path, locking=False) as file:
            text = file[_OWN].attrs["fit"]
            if zlib.crc32(text.encode()) != file[_OWN].attrs["checksum"]:
                raise ValueError("the description has changed")
            facts = json.loads(text)
            yield array, facts
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a fit that irtcmp saved") from error
