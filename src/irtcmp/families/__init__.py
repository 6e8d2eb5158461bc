"""The built-in families."""

from irtcmp.families.binary import OnePL, Rasch, ThreePL, TwoPL
from irtcmp.families.graded import Graded, GradedRatingScale
from irtcmp.families.nominal import Nominal
from irtcmp.families.partial_credit import GeneralizedPartialCredit, PartialCredit, RatingScale
from irtcmp.plugin import Family, hookimpl


@hookimpl
def irtcmp_families() -> list[type[Family]]:
    return [
        Rasch,
        OnePL,
        TwoPL,
        ThreePL,
        Graded,
        GradedRatingScale,
        GeneralizedPartialCredit,
        PartialCredit,
        RatingScale,
        Nominal,
    ]
