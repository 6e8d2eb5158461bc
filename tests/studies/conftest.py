import json

import pytest

# The sequential model, as a user's single file.
PLUGIN = """
from irtcmp.plugin import Family, Parameter

class Sequential(Family):
    kind = "sequential"

    def parameters(self, n_categories):
        return [Parameter("difficulty", size=n_categories - 1)]

    def log_probs(self, eta, params, ops):
        reached, result = 0.0, []
        for difficulty in params["difficulty"]:
            result.append(reached + ops.log_cdf(difficulty - eta, "logit"))
            reached = reached + ops.log_cdf(eta - difficulty, "logit")
        return [*result, reached]
"""


def tiny(**changes):
    two = {"kind": "correlated", "factors": "half"}
    return {
        "conditions": {"n_persons": [150, 300], "n_items": 6, "n_categories": 3},
        "groups": {"half": 2},
        "models": [
            {"name": "one", "family": "grm"},
            {"name": "two", "family": "grm", "structure": two},
        ],
        "parameters": {
            "slope": {"kind": "uniform", "lower": 1.2, "upper": 2},
            "correlation": 0.3,
            "boundaries": [-0.8, 0.8],
        },
        "backends": ["em"],
        "indices": ["aic", "bic"],
        "replications": 2,
    } | changes


@pytest.fixture
def spec():
    """Makes a small study, with any changes."""
    return tiny


@pytest.fixture(scope="module")
def plugin_study(tmp_path_factory):
    """The file of a study that simulates from, and fits, a plugin's family."""
    folder = tmp_path_factory.mktemp("spec")
    (folder / "sequential.py").write_text(PLUGIN)
    content = tiny(plugins=["sequential.py"], measures=["scores", "recovery"], replications=4)
    content["models"][0]["family"] = "sequential"
    content["truths"] = [{"name": "one", "parameters": {"difficulty": [-1, 0.5]}}, "two"]
    content["parameters"]["intercept"] = [0.8, -0.8]
    del content["parameters"]["boundaries"]
    (folder / "study.yaml").write_text(json.dumps(content))
    return folder / "study.yaml"
