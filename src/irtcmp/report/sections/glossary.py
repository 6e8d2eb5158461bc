"""Built-in plugins as a methods paragraph names them. Any other goes by its kind."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from irtcmp.data.problems import listed

_FAMILIES = {
    "rasch": ("Rasch", "Rasch, 1960"),
    "1pl": ("one-parameter", "Birnbaum, 1968"),
    "2pl": ("two-parameter", "Birnbaum, 1968"),
    "3pl": ("three-parameter", "Birnbaum, 1968"),
    "grm": ("graded response", "Samejima, 1969"),
    "grsm": ("graded rating scale", "Muraki, 1990"),
    "gpcm": ("generalized partial credit", "Muraki, 1992"),
    "pcm": ("partial credit", "Masters, 1982"),
    "rsm": ("rating scale", "Andrich, 1978"),
    "nominal": ("nominal response", "Bock, 1972"),
}
_STRUCTURES = {
    "correlated": ("correlated-traits", ""),
    "bifactor": ("bifactor", "Gibbons & Hedeker, 1992"),
    "testlet": ("testlet", "Bradlow et al., 1999"),
    "two_tier": ("two-tier", "Cai, 2010"),
    "exploratory": ("exploratory", "Bock et al., 1988"),
}
_INDICES = {
    "loo": "Pareto-smoothed leave-one-out cross-validation (LOO; Vehtari et al., 2017)",
    "waic": "the widely applicable information criterion (WAIC; Watanabe, 2010)",
    "lpml": "the log pseudo-marginal likelihood (LPML; Geisser & Eddy, 1979)",
    "dic": "the deviance information criterion (DIC; Spiegelhalter et al., 2002)",
    "aic": "AIC (Akaike, 1974)",
    "bic": "BIC (Schwarz, 1978)",
    "sabic": "the sample-size adjusted BIC (Sclove, 1987)",
    "hq": "the Hannan-Quinn criterion (Hannan & Quinn, 1979)",
    "lrt": "likelihood ratio tests of nested models",
    "vuong": "tests of non-nested models (Vuong, 1989)",
    "m2": "limited-information statistics (Maydeu-Olivares & Joe, 2006; Cai & Hansen, 2013; "
    "Cai & Monroe, 2014)",
}
FOCI = {
    "conditional": "Conditional indices take the response as the unit, given the sampled traits.",
    "integrated": "Integrated indices take the response as the unit, and integrate the traits out.",
    "marginal": "Marginal indices take the person as the unit, and integrate the traits out.",
}


def model_phrase(options: Mapping[str, Any], cited: set[str] | None = None) -> str:
    """Such as "a bifactor graded response model". Sources not yet in `cited` are cited."""
    family, structure = options["family"], options["structure"]
    families = family if isinstance(family, list) else [family]
    named = [_FAMILIES.get(each["kind"], (each["kind"], "")) for each in families]
    shape, source = _STRUCTURES.get(structure["kind"], (structure["kind"], ""))
    article = "an" if shape[0] in "aeio" else "a"
    phrase = f"{article} {shape} {listed(list(dict.fromkeys(name for name, _ in named)))} model"
    details = [f"{f['link']} link" for f in families if f.get("link", "logit") != "logit"]
    details += ["scaled thresholds" for each in families if each.get("scaled")]
    if structure["kind"] == "exploratory" and structure["factors"] > 1:
        details.append(f"{structure['factors']} factors, rotation: {structure['rotation']}")
    if cited is not None:
        fresh = sorted({source, *(each for _, each in named)} - cited - {""})
        details += fresh
        cited.update(fresh)
    return phrase + f" ({'; '.join(dict.fromkeys(details))})" * bool(details)


def index_phrase(kind: str) -> str:
    return _INDICES.get(kind, kind)


def references(text: str) -> list[str]:
    """The works that the text cites."""
    lines = (files(__package__) / "references.txt").read_text(encoding="utf-8").splitlines()
    return [work for key, work in (line.split(" | ") for line in lines) if key in text]
