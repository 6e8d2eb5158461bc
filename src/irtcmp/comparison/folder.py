"""An output folder in which nothing is half-written and nobody else's file is overwritten.

Each file that irtcmp writes has a receipt under `.irtcmp/`, which holds its checksum.
"""

import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from filelock import FileLock, Timeout

from irtcmp.comparison.crew import Watcher
from irtcmp.errors import InputError

Writer: TypeAlias = Callable[[Path], object]
"""Writes a file at the path that it is given."""


class Folder:
    """Files are named by their paths within the folder. Write only while it is `held`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._receipts = self.path / ".irtcmp" / "receipts"
        self._drafts = self.path / ".irtcmp" / "drafts"

    @contextmanager
    def held(
        self, files: Iterable[str], subfolders: Iterable[str], watcher: Watcher
    ) -> Iterator[None]:
        """Lock the folder, to write these. Waits while another run has it."""
        for name in files:
            self._refuse_foreign(name)
        for path in (self.path / name for name in subfolders):
            if os.path.lexists(path) and not path.is_dir():
                raise InputError(f"{path} must be a folder; move it, or choose another --out")
        lock = FileLock(self.path / ".irtcmp" / "lock")
        try:
            self._receipts.mkdir(parents=True, exist_ok=True)
            while not _acquired(lock):
                watcher.show(f"Waiting for another run in {self.path}", 0, 0, {})
            shutil.rmtree(self._drafts, ignore_errors=True)  # What a killed run left behind.
            self._drafts.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Write all of these files, or, if any writer fails, none.

        Where a writer writes nothing, the file's earlier version is removed.
        """
        with self.scratch() as scratch:
            moves = {}
            for number, (name, writer) in enumerate(writers.items()):
                draft = Path(scratch, f"{number}-{Path(name).name}")
                writer(draft)
                if draft.exists():
                    self._refuse_foreign(name)
                    receipt = Path(scratch, f"{number}.receipt")
                    receipt.write_bytes(_checksum(draft))
                    moves[name] = receipt, draft
            for name in writers:
                if name in moves:
                    self._spare_edits(name)
                    _move(moves[name][0], self._receipts / name)
                    _move(moves[name][1], self.path / name)
                else:
                    self.remove(name)

    def scratch(self) -> TemporaryDirectory[str]:
        """A place for drafts. The next run clears it if this one is killed."""
        return TemporaryDirectory(dir=self._drafts, ignore_cleanup_errors=True)

    def intact(self, name: str) -> bool:
        """Whether the file is there, just as irtcmp wrote it."""
        try:
            return (self._receipts / name).read_bytes() == _checksum(self.path / name)
        except OSError:
            return False

    def written(self, subfolder: str) -> list[str]:
        """The files directly in `subfolder` that irtcmp wrote."""
        names = (f"{subfolder}/{path.name}" for path in self._receipts.glob(f"{subfolder}/*"))
        return sorted(name for name in names if (self.path / name).is_file())

    def move(self, name: str, new_name: str) -> None:
        self._refuse_foreign(new_name)
        _move(self._receipts / name, self._receipts / new_name)
        _move(self.path / name, self.path / new_name)

    def remove(self, name: str) -> None:
        """Delete a file, if irtcmp wrote it."""
        if (self._receipts / name).exists():
            self._spare_edits(name)
            (self.path / name).unlink(missing_ok=True)
            (self._receipts / name).unlink()

    def _refuse_foreign(self, name: str) -> None:
        if os.path.lexists(self.path / name) and not os.path.lexists(self._receipts / name):
            raise InputError(
                f"{self.path / name} was not written by irtcmp and would be overwritten; "
                "move it, or choose another folder"
            )

    def _spare_edits(self, name: str) -> None:
        """Rename an output that has changed since irtcmp wrote it: someone may have edited it."""
        path = self.path / name
        if path.parent == self.path and path.exists() and not self.intact(name):
            spares = (path.with_stem(f"{path.stem}.edited-{n}") for n in count(1))
            path.rename(next(spare for spare in spares if not spare.exists()))


def safe_name(text: str) -> str:
    """A part of a file's name that recalls `text` and is harmless on every system."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "x"


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=0.25)
    except Timeout:
        return False
    return True


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _checksum(path: Path) -> bytes:
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return f"{path.stat().st_size} {total:08x}".encode()
