"""What is asked of every plugin."""

import cloudpickle

from irtcmp.model.options import Plugin
from irtcmp.registry.offers import offers


def require(holds: object, plugin: Plugin, fault: str) -> None:
    if not holds:
        raise AssertionError(f"{plugin.kind}: {fault}")


def check_options(plugin: Plugin) -> None:
    """It is complete, and its options survive a spec, the JSON Schema and the way to a worker."""
    cls = type(plugin)
    offers(cls, f"the plugin {cls.__name__}")
    cls.model_json_schema()
    options = plugin.model_dump(mode="json")
    del options["kind"]
    require(cls.model_validate(options) == plugin, plugin, "its options change in a spec file")
    require(cloudpickle.loads(cloudpickle.dumps(plugin)) == plugin, plugin, "pickling changes it")
