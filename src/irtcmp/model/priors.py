"""Which prior each parameter gets: the user's, else the preset's, else the family's."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from irtcmp.model.distributions import LKJ, Distribution, LogNormal, Normal, Prior
from irtcmp.model.options import Options


@cache
def _presets() -> Mapping[str, Mapping[str, Distribution]]:
    # Slopes shrink toward their factor's typical slope, and may cross zero. The lognormal keeps
    # their spread away from 0, where a factor that the data do not need would form a funnel.
    slope = Normal(mean=Normal(sd=2.0), sd=LogNormal(mean=-0.7, sd=0.5), keyed=True)
    default = {
        "slope": slope,
        "specific_slope": slope,
        "exploratory_slope": Normal(sd=LogNormal(sd=0.5)),
        # For families that read the slope. They tend to break down at 0, so it cannot be crossed.
        "positive_slope": LogNormal(mean=Normal(sd=1.0), sd=0.5),
        "correlation": LKJ(),
        "trait_sd": LogNormal(sd=1.0),
    }
    # Fujimoto & Falk (2024), equations 13 to 18.
    intercept = Normal(mean=Normal(sd=2.0), sd=5.0)
    fujimoto_falk = {
        "correlation": Normal(sd=2.0),
        "slope": LogNormal(mean=Normal(sd=1.0), sd=0.5),
        "specific_slope": LogNormal(mean=Normal(mean=-0.41, sd=1.0), sd=0.5),
        "location": intercept,
        "intercept": intercept,
        "step": Normal(sd=10.0),
    }
    return {"default": default, "fujimoto_falk": default | fujimoto_falk}


class Priors(Options):
    """A preset, and any parameter's name as a further key to give it another prior."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Prior] = Field(init=False)

    preset: Literal["default", "fujimoto_falk"] = "default"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"preset": value} if isinstance(value, str) else value

    @property
    def given(self) -> Mapping[str, Distribution]:
        return self.__pydantic_extra__

    def choose(self, name: str, default: Distribution | None = None) -> Distribution:
        """The prior of `name`. The user's `slope` also serves the other kinds of slope."""
        general = self.given.get("slope") if name.endswith("_slope") else None
        prior = self.given.get(name) or general or _presets()[self.preset].get(name) or default
        assert prior is not None
        return prior
