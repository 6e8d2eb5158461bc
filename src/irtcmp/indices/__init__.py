"""The built-in indices."""

from irtcmp.indices.arrays import criteria
from irtcmp.indices.lrt import LikelihoodRatio
from irtcmp.indices.m2 import M2
from irtcmp.indices.penalised import AIC, BIC, HQ, SABIC
from irtcmp.indices.predictive import DIC, LOO, LPML, WAIC
from irtcmp.indices.stacking import stacking_weights
from irtcmp.indices.vuong import Vuong
from irtcmp.plugin import Index, hookimpl

__all__ = ["criteria", "irtcmp_indices", "stacking_weights"]


@hookimpl
def irtcmp_indices() -> list[type[Index]]:
    return [
        DIC,
        WAIC,
        LPML,
        LOO,
        AIC,
        BIC,
        SABIC,
        HQ,
        LikelihoodRatio,
        Vuong,
        M2,
    ]
