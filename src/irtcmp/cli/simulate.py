"""irtcmp simulate"""

import os
import sys
from pathlib import Path

from irtcmp.cli.options import Only, Plugins, levels
from irtcmp.errors import InputError, printable


def simulate(
    spec: Path,
    /,
    *,
    out: Path | None = None,
    only: Only = None,
    replication: int = 1,
    seed: int | None = None,
    traits: Path | None = None,
    parameters: Path | None = None,
    plugin: Plugins = None,
    force: bool = False,
) -> None:
    """Write one data set of a study, from the first of its conditions that --only allows.

    Args:
        spec: The study's YAML file.
        out: The CSV file for the responses; by default they are printed.
        replication: Which of the condition's data sets.
        seed: Use this seed instead of the spec's.
        traits: A CSV file for the persons' true traits.
        parameters: A CSV file for the true parameters.
        force: Overwrite files that exist.
    """
    from irtcmp import study_api
    from irtcmp.data.export import csv_text, write_csv

    given = {"responses": out, "traits": traits, "parameters": parameters}
    paths = {table: path for table, path in given.items() if path}
    if len({path.resolve() for path in [spec, *paths.values()]}) <= len(paths):
        raise InputError("the spec, --out, --traits and --parameters must be different files")
    for path in paths.values():
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file, such as {path / 'data.csv'}")
        if os.path.lexists(path) and not force:
            raise InputError(f"{path} exists; choose another name, or add --force")
    data = study_api.simulate(
        spec, only=levels(only), replication=replication, seed=seed, plugins=plugin or ()
    )
    for table, path in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_csv(getattr(data, table), path)
    if out is None:
        print(csv_text(data.responses), end="")
    condition = ", ".join(f"{name}={level}" for name, level in data.levels.items())
    print(printable(f"Replication {replication} of {condition}"), file=sys.stderr)
