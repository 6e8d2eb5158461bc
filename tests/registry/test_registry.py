"""Loading plugins from files, modules, classes and entry points; and their fingerprints."""

import importlib
import subprocess
import sys

import cloudpickle
import pytest

from irtcmp.errors import InputError, PluginError
from irtcmp.families.graded import Graded
from irtcmp.registry import fingerprint, load_registry
from irtcmp.structures.simple import Correlated

FAMILY = """\
from __future__ import annotations
from irtcmp.plugin import Family, Link, Parameter, hookimpl

SHIFT = 0.0

def shifted(x):
    return x + SHIFT

class Base(Family):
    link: Link = "logit"

    def parameters(self, n_categories):
        return [Parameter("intercept")]

class Mine(Base):
    kind = "mine"

    def log_probs(self, eta, params, ops):
        return ops.cumulative(shifted(eta), [params["intercept"]], self.link)
"""
EDITED = FAMILY.replace("SHIFT = 0.0", "SHIFT = 1.0")


def write(path, text):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(text)
    return path


def mine(*plugins):
    return load_registry(plugins).lookup("family", "mine")


def in_notebook(text):
    cell = {"__name__": "__main__"}
    exec(text.removeprefix("from __future__ import annotations"), cell)
    return cell


def test_a_file_needs_no_hook_and_is_read_again_after_an_edit(tmp_path):
    path = write(tmp_path / "mine.py", FAMILY)
    first = mine(path)
    assert mine(str(path), path) is first
    with pytest.raises(ValueError, match="link"):
        first(link="cauchy")
    second = mine(write(path, EDITED))
    assert fingerprint(second()) != fingerprint(first())
    assert fingerprint(mine(write(tmp_path / "a" / "b.py", FAMILY))()) == fingerprint(first())


def test_hooks_decide_what_a_file_offers(tmp_path):
    extra = "class Draft(Mine): pass\n@hookimpl\ndef irtcmp_families(): return [Mine]\n"
    assert mine(write(tmp_path / "mine.py", FAMILY + extra)).__name__ == "Mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FAMILY.replace('kind = "mine"', "pass"), 'write kind = "mine"'),
        (FAMILY.replace('"mine"', '"grm"'), "both offer the family 'grm'"),
        (FAMILY.replace("log_probs", "logprobs"), r"def log_probs\(self, eta, params, ops\)"),
        (FAMILY + "@hookimpl\ndef irtcmp_familys(): ...", "did you mean 'irtcmp_families'"),
        (FAMILY + "def irtcmp_families(): ...", "write @irtcmp.plugin.hookimpl"),
        (FAMILY + "@hookimpl\ndef irtcmp_rules(): return [Mine]", "from irtcmp_families"),
        (FAMILY + "@hookimpl\ndef irtcmp_families(): return Mine", "a list of classes"),
        (FAMILY + "@hookimpl\ndef irtcmp_families(): return [Mine()]", "the class itself"),
        ("\nimport no_such_package", "line 2.*no_such_package.*install"),
        ("from irtcmp.plugin import Famly", "Famly.*irtcmp.plugin.__all__"),
        ("def f(:", "SyntaxError.*line 1"),
        ("x = 1", "defines no plugin"),
    ],
)
def test_a_mistake_names_the_file_and_the_remedy(tmp_path, text, message):
    with pytest.raises(PluginError, match=message) as caught:
        load_registry([write(tmp_path / "wrong.py", text)])
    assert "wrong.py" in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(PluginError, match=r"gone\.py cannot be read"):
        load_registry([tmp_path / "gone.py"])


def test_a_broken_entry_point_does_not_stop_the_others(tmp_path, monkeypatch):
    info = tmp_path / "examples-1.dist-info"
    write(info / "METADATA", "Name: examples\nVersion: 1\n")
    write(info / "entry_points.txt", "[irtcmp]\nbad = bad_plugin\ngood = good_plugin\n")
    write(tmp_path / "bad_plugin.py", "import no_such_package")
    write(tmp_path / "good_plugin.py", FAMILY)
    monkeypatch.syspath_prepend(tmp_path)
    registry = load_registry(["good_plugin"])
    assert registry.lookup("family", "mine").__module__ == "good_plugin"
    (reason,) = registry.broken
    assert "'bad'" in reason and "no_such_package" in reason
    with pytest.raises(InputError, match="no_such_package"):
        registry.lookup("family", "theirs")


def test_fingerprints_follow_options():
    assert fingerprint(Graded()) == fingerprint(Graded(link="logit"))
    assert fingerprint(Graded()) != fingerprint(Graded(link="probit"))
    factors = {"a": ["x"], "b": ["y"]}
    turned = dict(reversed(factors.items()))
    assert fingerprint(Correlated(factors=factors)) != fingerprint(Correlated(factors=turned))


def test_a_notebook_class_is_keyed_by_all_that_it_refers_to():
    cell = in_notebook(FAMILY)
    before = fingerprint(mine(cell["Mine"])())
    assert before == fingerprint(in_notebook("\n\n" + FAMILY[35:])["Mine"]())
    assert before != fingerprint(in_notebook(FAMILY.replace("x + S", "x - S"))["Mine"]())
    cell["SHIFT"] = 2.0
    assert before != fingerprint(cell["Mine"]())


def test_editing_any_file_of_a_package_changes_the_fingerprint(tmp_path, monkeypatch):
    write(tmp_path / "edited_package" / "__init__.py", FAMILY)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_package")
    before = fingerprint(mine(module)())
    write(tmp_path / "edited_package" / "helper.py", "x = 1")
    assert fingerprint(mine(importlib.reload(module))()) != before


def test_plugins_reach_a_worker_that_lacks_their_file(tmp_path):
    path = write(tmp_path / "mine.py", FAMILY)
    plugins = [mine(path)(link="probit"), in_notebook(FAMILY)["Mine"](), Graded()]
    path.unlink()
    worker = (
        "import pickle, sys; from irtcmp.registry import fingerprint\n"
        "from irtcmp.plugin import Family; from irtcmp.kernels.ops import NUMPY\n"
        "plugins = pickle.load(sys.stdin.buffer)\n"
        "assert plugins[0].model_dump() == {'kind': 'mine', 'link': 'probit'}\n"
        "assert len(type(plugins[0])().log_probs(0.0, {'intercept': 0.0}, NUMPY)) == 2\n"
        "print(*map(fingerprint, plugins[:2]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", worker], input=cloudpickle.dumps(plugins), capture_output=True
    )
    assert done.stdout.decode().split() == [fingerprint(p) for p in plugins[:2]], done.stderr
