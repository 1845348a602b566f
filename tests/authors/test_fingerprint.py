import importlib
import sys

import cloudpickle
import pytest

from outside import edit, python
from qframe.fitting.fingerprint import fingerprint
from qframe.registry import Registry

SCRIPT = """\
import enum, functools, re, threading
from dataclasses import dataclass
import numpy as np, pandas as pd, pydantic, qframe
import at_top
from by_name import halve

SCALE, ARRAY, FRAME = 2, np.array([1, 2]), pd.DataFrame({"a": [1.5], "b": ["x"]})
NAMES, LISTS = {"ab", "cd", "ef", "gh"}, pd.Series([[1], [2]])
PATTERN, LOCK, RNG = re.compile("a+"), threading.Lock(), np.random.default_rng(7)
first, second = (lambda x: x + 1), (lambda x: x - 1)
inputs = k = 10
BOUND = functools.partial(halve, 3)

def times(factor):
    return lambda x: x * factor

tripled = times(3)

@functools.cache
def depth(n, step=1):
    return n and depth(n - step) + 100

class Side(enum.Enum):
    LONG = 1

class Knobs(pydantic.BaseModel):
    gain: float = 0.25

@dataclass
class Box:
    size: int
    def area(self):
        return self.size ** 2

BOX = Box(5)

class Base(qframe.Model):
    @property
    def shift(self):
        return 0.125
    @staticmethod
    def clip(x):
        return min(x, 99)

class Mine(Base):
    name = "mine"
    k: int = 1
    def fit(self, data, seed):
        from inside import twice
        used = SCALE, ARRAY, FRAME, NAMES, LISTS, PATTERN, LOCK, RNG, BOUND, BOX, Side.LONG, Knobs()
        return [first(second(depth(tripled(x)))) for x in data.inputs], self.k, at_top.X, 1000
"""
HELPERS = {
    "at_top.py": "X = 1\n",
    "by_name.py": "def halve(x): return x / 2\n",
    "inside/__init__.py": "from .deep import twice\n",
    "inside/deep.py": "def twice(x):\n    if x:\n        import further\n",
    "further.py": "Y = 1\n",
    "unrelated.py": "Z = 1\n",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "inside").mkdir()
    for name, source in HELPERS.items():
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in ("at_top", "by_name", "package", "package.model"):
        sys.modules.pop(name, None)


def key_of(script):
    variables = {"__name__": "__main__"}
    exec(script, variables)
    return fingerprint([variables["Mine"]])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1000", "1001"),
        ("FRAME = 2", "FRAME = 2.0"),
        ("np.array([1, 2])", "np.array([1, 3])"),
        ("[1.5]", "[2.5]"),
        ("[[1], [2]]", "[[1], [3]]"),
        ('"gh"', '"ij"'),
        ('"a+"', '"a*"'),
        ("rng(7)", "rng(8)"),
        ("first, second =", "second, first ="),
        ("halve, 3", "halve, 4"),
        ("times(3)", "times(4)"),
        ("+ 100", "+ 200"),
        ("step=1", "step=2"),
        ("LONG = 1", "LONG = 2"),
        ("0.25", "0.5"),
        ("** 2", "** 3"),
        ("Box(5)", "Box(6)"),
        ("0.125", "0.375"),
        ("99", "98"),
    ],
)
def test_an_edit_to_what_a_script_s_class_uses_changes_the_key(old, new, folder):
    assert SCRIPT.count(old) == 1
    assert key_of(SCRIPT.replace(old, new)) != key_of(SCRIPT)


def test_the_rest_of_a_script_may_change(folder):
    moved = "# A comment moves every line.\n" + SCRIPT.replace("inputs = k = 10", "inputs = k = 20")
    assert key_of(moved + "more = 1\n") == key_of(SCRIPT)


@pytest.mark.parametrize("helper", HELPERS)
def test_helper_modules_count_however_they_are_imported(helper, folder):
    before = key_of(SCRIPT)
    (folder / helper).write_text(HELPERS[helper] + "EDITED = True\n")
    assert (key_of(SCRIPT) == before) == (helper == "unrelated.py")


def test_using_a_class_does_not_change_its_key(folder):
    variables = {"__name__": "__main__"}
    exec(SCRIPT.replace("threading.Lock()", "None").replace("@functools.cache", ""), variables)
    before = fingerprint([variables["Mine"]])
    cloudpickle.dumps(variables["Mine"]())
    assert fingerprint([variables["Mine"]]) == before


def test_the_key_is_the_same_in_every_process(folder, monkeypatch):
    compiled = SCRIPT.replace("@functools.cache", "import numba\n@numba.njit")
    ending = "from qframe.fitting.fingerprint import fingerprint\nprint(fingerprint([Mine]))\n"
    (folder / "script.py").write_text(compiled + ending)
    keys = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        keys.add(python("script.py", folder=folder))
    assert len(keys) == 1


def test_a_plugin_file_counts_whole_with_its_helpers(folder):
    file = folder / "mine.py"
    file.write_text(SCRIPT + "@qframe.hookimpl\ndef register_models(): return [Mine]\n")

    def key():
        return fingerprint([Registry.discover([file]).find("model", "mine")])

    keys = [key()]
    assert key() == keys[0]
    edit(file, "inputs = k = 10", "inputs = k = 20")
    keys.append(key())
    edit(folder / "further.py", "1", "2")
    assert len({*keys, key()}) == 3


@pytest.mark.parametrize("place", ["src", "site-packages"])
def test_a_package_counts_whole_wherever_it_is_installed(place, folder, monkeypatch):
    (package := folder / place / "package").mkdir(parents=True)
    for name, source in {"__init__": "", "model": SCRIPT, "sibling": "A = 1"}.items():
        (package / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(package.parent)
    mine = importlib.import_module("package.model").Mine
    keys = [fingerprint([mine])]
    for file in (package / "sibling.py", folder / "further.py"):
        edit(file, "1", "2")
        keys.append(fingerprint([mine]))
    assert len(set(keys)) == 3


def test_a_library_counts_by_version_unless_it_was_installed_from_a_folder(folder, monkeypatch):
    site = folder / "site-packages"
    (info := site / "library-1.dist-info").mkdir(parents=True)
    (site / "library.py").write_text("A = 1")
    (info / "METADATA").write_text("Name: library\nVersion: 1\n")
    (info / "RECORD").write_text("library.py,sha256=one,5\n")
    (info / "top_level.txt").write_text("library\n")
    monkeypatch.syspath_prepend(site)
    script = SCRIPT.replace("from inside import twice", "import library")
    first = key_of(script)
    edit(site / "library.py", "1", "2")
    assert key_of(script) == first
    edit(info / "METADATA", "Version: 1", "Version: 2")
    keys = [first, key_of(script)]
    (info / "direct_url.json").write_text('{"url": "file:///library"}')
    keys.append(key_of(script))
    edit(info / "RECORD", "one", "two")
    assert len({*keys, key_of(script)}) == 4
