"""The structure that leaves the pattern to the data."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from irtcmp.model.structure import Rotation
from irtcmp.plugin import GENERAL, InputError, Pattern, Structure
from irtcmp.structures import rotation

_ROTATIONS: dict[str, Rotation] = {
    "none": rotation.principal_axes,
    "varimax": rotation.normal_varimax,
    "promax": rotation.promax,
    "oblimin": rotation.Simplest(rotation.quartimin, oblique=True),
    "geomin": rotation.Simplest(rotation.geomin, oblique=True),
    "bifactor": rotation.Simplest(rotation.biquartimin, keep=1),
}


class Exploratory(Structure):
    """Every item loads on every factor. The rotation changes what is reported, not the fit."""

    kind = "exploratory"
    factors: int = Field(ge=1, strict=True)
    rotation: Literal["none", "varimax", "promax", "oblimin", "geomin", "bifactor"] = "oblimin"

    def pattern(self, items: Sequence[str]) -> Pattern:
        if self.factors == 1:
            return Pattern({GENERAL: items})
        if self.factors >= len(items):
            raise InputError(f"{self.factors} factors need more items than {len(items)}")
        names = [f"F{q + 1}" for q in range(self.factors)]
        if self.rotation == "bifactor":
            if self.factors < 3:
                raise InputError("the bifactor rotation needs at least 3 factors, with the general")
            names = [GENERAL, *names[:-1]]
        return Pattern(dict.fromkeys(names, items), rotation=_ROTATIONS[self.rotation])
