"""The records of finished replications, a file each, under the key of their cell."""

import json
from collections.abc import Iterator
from pathlib import Path

from irtcmp.comparison import Folder
from irtcmp.studies.cells import Cell
from irtcmp.studies.replication import Record

RECORDS = "records"


class Archive:
    """An edited design has other keys. It leaves the old records be, and never reads them."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def keep(self, cell: Cell, replication: int, record: Record) -> None:
        text = json.dumps(record, separators=(",", ":"))
        self.folder.write({_name(cell, replication): lambda path: path.write_text(text)})

    def records(self, cell: Cell, up_to: int) -> Iterator[tuple[int, Record]]:
        """In the order of their numbers. A damaged one counts as not done."""
        stems = (Path(name).stem for name in self.folder.written(f"{RECORDS}/{cell.key}"))
        for replication in sorted(int(stem) for stem in stems):
            if replication <= up_to and self.folder.intact(name := _name(cell, replication)):
                yield replication, json.loads((self.folder.path / name).read_bytes())


def _name(cell: Cell, replication: int) -> str:
    return f"{RECORDS}/{cell.key}/{replication}.json"
