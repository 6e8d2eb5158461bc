"""irtcmp schema"""

import json

from irtcmp.cli.options import Plugins


def schema(*, study: bool = False, plugin: Plugins = None) -> None:
    """Print the JSON Schema of a spec, with the options of all plugins.

    Args:
        study: That of a study's spec, instead of a comparison's.
    """
    from irtcmp.registry import load_registry
    from irtcmp.spec import json_schema
    from irtcmp.studies.schema import study_schema

    describe = study_schema if study else json_schema
    print(json.dumps(describe(load_registry(plugin or ())), indent=2))
