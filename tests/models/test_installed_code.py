"""Which outside model a name stands for, and when its code counts as changed."""

import importlib
import os
import subprocess
import sys

import pytest

import graphrec
from graphrec import models
from graphrec.community.public import PublicGraph
from graphrec.data.dataset import Dataset
from graphrec.demo import community
from graphrec.errors import SettingError
from graphrec.models import fingerprint as fingerprinting
from graphrec.models import registry
from graphrec.models.fingerprint import fingerprint
from graphrec.models.fitting import fit_model

SOURCE = """
import functools
import numpy as np
from graphrec.models import Fitted, Model

POWER = 2
WEIGHTS = {"a": [1, 3], "b": {"x", "y", "z"}}
TABLE = np.arange(4)
CACHE, calls, unrelated = {}, 0, 5

class Scaler:
    def __init__(self, by): self.by = by
    def __call__(self, x): return x * self.by + 6

@functools.cache
def deep(): return 7

def make(step): return lambda x: x + step

def helper(x, shift=8, *, more=9):
    global calls
    calls += 1
    CACHE[calls] = x
    return [np.sqrt(x) ** POWER + deep() + WEIGHTS["a"][0] + TABLE[0] for _ in "1"][0]

scale, add, bound = Scaler(10), make(11), functools.partial(helper, shift=12)

class Mine(Model):
    SIZES = (13, 1)
    @staticmethod
    def still(): return 14
    @property
    def worked_out(self): return 15
    def fit(self, data): return Fitted(arrays={"x": scale(add(bound(data.listeners)))})
    def score(self, view, query): return view.top_items(view.arrays["x"], query)
"""
EDITS = [("POWER = 2", "POWER = 3"), ('"z"', '"w"'), ("[1, 3]", "[1]"), ("(4)", "(5)")]
EDITS += [("sqrt", "log"), ("+ 6", "+ 0"), ("return 7", "return 0"), ("=8", "=0"), ("=9", "=0")]
EDITS += [(str(number), "0") for number in range(10, 16)]


def run_cell(source):
    exec(source, names := {"__name__": "__main__"})
    return names


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip does, and drops what this process knew of the one before."""

    def forget():
        for name in [name for name in sys.modules if name.startswith("extra_")]:
            del sys.modules[name]
        importlib.invalidate_caches()
        registry.find_entry_points.cache_clear()

    def lay_out(package, *names, version="1", files=()):
        entries = "".join(f"{name} = {package}:Mine\n" for name in names)
        for path, text in {
            f"{package}/__init__.py": SOURCE,
            f"{package}-1.dist-info/METADATA": f"Name: {package}\nVersion: {version}\n",
            f"{package}-1.dist-info/entry_points.txt": f"[graphrec.models]\n{entries}",
            **dict(files),
        }.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(text)
        forget()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(registry, "_given", {})
    yield lay_out
    forget()


@pytest.mark.parametrize("name", ["als", "AUTO", "cf+geo"])
def test_an_entry_point_with_one_of_our_names_is_refused(install, name):
    install("extra_one", name, "my+own")
    with pytest.raises(SettingError, match="that of graphrec and that of the package extra_one"):
        models.parse(f"{name}:per_artist=1")
    assert models.parse("item").is_built_in and not models.parse("my+own").is_built_in


def test_a_name_that_two_outside_models_have_is_refused(install):
    install("extra_one", "mine", "twice")
    install("extra_two", "twice")
    with pytest.raises(SettingError, match=r"package extra_\w+ .* package extra_"):
        models.parse("twice")
    installed = type(models.parse("mine"))
    assert type(models.resolve(installed)) is type(models.parse("mine"))
    models.resolve(type("Mine", (installed,), {}))
    with pytest.raises(SettingError, match=r"extra_one .* the class Mine"):
        models.parse("mine")


def test_our_builds_outlast_a_package_that_takes_their_name(install, tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        graph.add(community(users=20))
        graph.build("user")
        install("extra_one", "user")
        graph.forget("listener-002")
        assert graph.people("listener-001")
    with PublicGraph(tmp_path / "graph") as public:
        assert public.overview().models["artist"][0].name == "user"


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_an_edit_to_anything_that_a_model_uses_is_seen(old, new):
    one, other = (run_cell(text)["Mine"]() for text in (SOURCE, SOURCE.replace(old, new)))
    assert fingerprint(one) != fingerprint(other)


def test_a_later_cell_is_seen_but_not_what_the_model_changes_itself():
    names = run_cell(SOURCE)
    model = names["Mine"]()
    fit_model(model, Dataset(community(users=20), "artist"))
    exec("unrelated = data = listeners = 0", names)
    seen = [fingerprint(model)]
    assert seen == [fingerprint(run_cell("\n\n" + SOURCE)["Mine"]())]
    for cell in ("POWER = 3", "WEIGHTS['a'][0] = 2", "def deep(): return 0"):
        exec(cell, names)
        seen.append(fingerprint(model))
    assert len(set(seen)) == 4


def test_a_new_version_or_any_edit_to_a_package_is_seen(install):
    def digest(**changes):
        install("extra_one", "mine", **changes)
        return fingerprint(models.parse("mine"))

    first = digest()
    assert digest() == first
    assert len({first, digest(version="2"), digest(files={"extra_one/later.py": "X = 1"})}) == 3


def test_a_helper_module_beside_a_script_is_seen(install):
    def digest(value):
        install("extra_one", files={"extra_helpers.py": f"def f(): return {value}"})
        source = "import extra_helpers\n" + SOURCE.replace("return 7", "return extra_helpers.f()")
        return fingerprint(run_cell(source)["Mine"]())

    assert digest(1) == digest(1) != digest(2)


def test_another_process_finds_the_same_digest():
    script = f"{SOURCE}\nfrom {fingerprinting.__name__} import *\nprint(fingerprint(Mine()))"
    env = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.strip() == fingerprint(run_cell(SOURCE)["Mine"]())
