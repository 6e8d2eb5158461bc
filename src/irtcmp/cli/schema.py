"""irtcmp schema"""

import json

from irtcmp.cli.options import Plugins


def schema(*, plugin: Plugins = None) -> None:
    """Print the JSON Schema of a comparison's spec, with the options of all plugins."""
    from irtcmp.registry import load_registry
    from irtcmp.spec import json_schema

    print(json.dumps(json_schema(load_registry(plugin or ())), indent=2))
