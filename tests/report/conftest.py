from dataclasses import dataclass, field
from html.parser import HTMLParser

import pandas as pd
import pytest
from builders import groups, simulated

import irtcmp
from irtcmp.families.graded import Graded
from irtcmp.report import write_report
from irtcmp.structures.simple import Correlated

ITEMS = ["=1+1", "<b>x", "[red]", "$x^$", "_a", "Größe", '"><script>', "01"]
FACTORS = {"_f<i>": ITEMS[:4], "$g^$": ITEMS[4:]}
MODELS = [
    {"name": "_one<b>", "family": "grm"},
    {"name": "$two^$", "family": "grm", "structure": {"kind": "correlated", "factors": FACTORS}},
    {"name": "=bi", "family": "grm", "structure": {"kind": "bifactor", "specifics": FACTORS}},
]


@dataclass
class Page(HTMLParser):
    """A page as a browser reads it: its tags, its pieces of text, and its tables' rows."""

    tags: list = field(default_factory=list)
    pieces: list = field(default_factory=list)
    rows: list = field(default_factory=list)

    def __post_init__(self):
        super().__init__()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        if data.strip() and self.lasttag != "style":
            self.pieces.append(data)
            if self.lasttag == "td":
                self.rows[-1].append(data)

    @property
    def text(self):
        return " ".join(self.pieces)


@pytest.fixture
def read():
    def parsed(path):
        page = Page()
        page.feed(path.read_text(encoding="utf-8"))
        return page

    return parsed


@pytest.fixture
def report(tmp_path, read):
    def written(comparison):
        write_report(comparison, tmp_path / "page.html")
        return read(tmp_path / "page.html")

    return written


@pytest.fixture(scope="session")
def request_fields():
    """Two traits, mixed numbers of categories, missing answers and awkward names."""
    sizes = [2, 4, 4, 4, 4, 4, 4, 4]
    _, responses, _ = simulated(Graded(), Correlated(factors=groups(8, 2)), 8, 400, sizes, 0, 0.02)
    frame = pd.DataFrame(responses.codes, columns=ITEMS)
    return {"data": frame.where(frame >= 0), "models": MODELS, "jobs": 1}


@pytest.fixture(scope="session")
def by_em(request_fields):
    return irtcmp.compare(**request_fields, backends=["em"], indices=["aic", "bic", "lrt", "m2"])


@pytest.fixture(scope="session")
def by_gibbs(request_fields, tmp_path_factory):
    """The chains are too short to converge."""
    backends = [{"kind": "gibbs", "chains": 2, "draws": 100, "warmup": 60}]
    out = tmp_path_factory.mktemp("run")
    return irtcmp.compare(**request_fields, backends=backends, indices=["loo", "dic"], out=out)
