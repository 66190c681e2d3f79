"""A function's hash moves with whatever can change its answers, and with nothing else."""

import sys
import textwrap
import types

import pytest

from pytest_studies.engine import effects
from pytest_studies.engine.digests import Digester
from pytest_studies.runtime import hashing, watching

PRELUDE = """
import dataclasses, enum, functools, logging, re, threading
import numpy as np
import pandas as pd, pydantic
import scipy.linalg
from scipy import stats
from scipy.stats import norm
"""


def module_of(source, monkeypatch, name="mine", file=None):
    module = types.ModuleType(name)
    module.__file__ = str(file or f"/project/{name}.py")
    monkeypatch.setitem(sys.modules, name, module)
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module


def digester(in_doubt=""):
    def is_own(name, file):
        return not watching.is_installed(file) if file else name not in sys.stdlib_module_names

    return Digester(is_own, str, lambda file: in_doubt)


def digest(source, monkeypatch, in_doubt=""):
    """That of `fit`. What stands before a line of dashes is the module `helper`."""
    helper, _, own = textwrap.dedent(source).rpartition("---\n")
    module_of(helper, monkeypatch, "helper")
    return digester(in_doubt).of(module_of(PRELUDE + own, monkeypatch).fit).hex


MOVES = {
    "a constant": "def fit(x): return x * @",
    "a default": "def fit(x, k=@): return x * k",
    "a keyword's default": "def fit(x, *, k=@): return x * k",
    "a global": "K = @\ndef fit(x): return x * K",
    "a helper of a helper": "def a(): return @\ndef b(): return a()\ndef fit(x): return b()",
    "a circle of helpers": "def a(n): return b(n) + @\ndef b(n): return a(n)\ndef fit(x): return b(x)",
    "a closure": "def make(k): return lambda x: x * k\nfit = make(@)",
    "a partial": "fit = functools.partial(np.round, decimals=@)",
    "a comprehension": "K = @\ndef fit(x): return [K * each for each in (y for y in x)]",
    "a module's constant": "K = @\n---\nimport helper\ndef fit(x): return helper.K",
    "a module as a whole": "K = @\n---\nimport helper\ndef fit(x): return getattr(helper, x)",
    "a base class": "class A:\n  def f(self): return @\nclass B(A): pass\nfit = B().f",
    "a property": "class A:\n  p = property(lambda self: @)\ndef fit(x): return A().p",
    "a static method": "class A:\n  @staticmethod\n  def f(): return @\ndef fit(x): return A.f()",
    "a field": "@dataclasses.dataclass\nclass A:\n  k: int\n  def __call__(s, x): return s.k\nfit = A(@)",
    "a model's field": "class A(pydantic.BaseModel):\n  k: int = @\ndef fit(x): return A().k",
    "a slot": "class A:\n  __slots__ = 'k',\nfit = A(); fit.k = @",
    "what a pickle drops": "class A:\n  def __getstate__(self): return {}\nfit = A(); fit.k = @",
    "a member of an enum": "class E(enum.Enum):\n  A = @\ndef fit(x): return E.A.value",
    "a cached helper": "@functools.cache\ndef k(): return @\ndef fit(x): return k()",
    "a vectorized helper": "k = np.vectorize(lambda x: x + @)\ndef fit(x): return k(x)",
    "a dispatched helper": "k = functools.singledispatch(abs)\nk.register(int, lambda x: @)\nfit = k",
    "a decorator": "def by(k):\n  return lambda f: functools.wraps(f)(lambda x: k * f(x))\nfit = by(@)(np.mean)",
    "an attribute": "def fit(x): return fit.k\nfit.k = @",
    "an array": "A = np.arange(9999.0); A[5000] = @\ndef fit(x): return A",
    "a table": "T = pd.DataFrame({'a': ['x', 'y@'], 'b': 0.5})\ndef fit(x): return T",
    "a frozen law": "LAW = stats.t(@)\ndef fit(x): return LAW.cdf(x)",
    "a set": "S = {'a', 'b', @}\ndef fit(x): return x in S",
    "a list that holds itself": "A = [@]; B = [A]; A.append(B)\ndef fit(x): return B",
    "a pattern": "P = re.compile('a{@}')\ndef fit(x): return P",
    "a formula's helper": "def bend(x): return x ** @\ndef fit(x): return x.ols('y ~ bend(z)')",
    "which variable": "def fit(x):\n  v1, v2 = x\n  return v@",
    "which parameter": "def fit(v1, v2): return v@",
    "a parameter's name": "def fit(x, factor@=0): return x",
    "a handler": "E = [0, KeyError, OSError][@]\ndef fit(x):\n  try: x()\n  except E: pass",
}


@pytest.mark.parametrize("case", MOVES)
def test_what_can_move_an_answer_moves_the_hash(case, monkeypatch):
    def with_value(value):
        source = MOVES[case].replace("@", str(value))
        for name in ("staticmethod", "dataclasses", "functools"):
            source = source.replace(f"{value}{name}", f"@{name}")
        return digest(source, monkeypatch)

    assert with_value(1) == with_value(1) != with_value(2)


def test_numbers_that_are_equal_but_act_otherwise_differ(monkeypatch):
    values = ("0", "0.0", "-0.0", "False", "'0'", "(0,)", "[0]", "np.float32(0)", "np.zeros(1)")
    assert len({digest(f"K = {v}\ndef fit(x): return K", monkeypatch) for v in values}) == 9


BEFORE = """
    K, OTHER = 2, 1
    def scaled(x): return x * K
    def other(x): return 1
    ---
    import helper
    LOG, LOCK = logging.getLogger('fits'), threading.Lock()
    LAW = stats.norm(0, 1)
    COMPILED = np.random.default_rng, np.random.normal, np.exp, scipy.linalg.lapack.dtrtri
    def fit(x):
        try:
            total = helper.scaled(x) if x is not None and len(x) else norm.rvs()
        except ValueError:
            pass
        return [each + total for each in x], LOG, LOCK, LAW, COMPILED
    def rival(x): return 1
"""
STAYS = {
    "a comment": ("        try:", "        # Why.\n\n        try:"),
    "a docstring": ("def fit(x):", 'def fit(x):\n        """What."""'),
    "layout": ("helper.scaled(x) if", "helper.scaled(\n x,\n) if"),
    "a variable's name": ("total", "whole"),
    "a helper's name": ("scaled", "stretched"),
    "a constant's name": ("LAW", "NORMAL"),
    "another function of the file": ("rival(x): return 1", "rival(x): return 2"),
    "another function of a module": ("other(x): return 1", "other(x): return 2"),
    "another constant of a module": ("2, 1", "2, 5"),
    "the global generator's state": ("def rival", "np.random.random()\n    def rival"),
}


@pytest.mark.parametrize("case", STAYS)
def test_what_cannot_leaves_it(case, monkeypatch):
    old, new = STAYS[case]
    after = textwrap.dedent(BEFORE.replace(old, new.replace("\n x,\n", "\n     x,\n    ")))
    assert after != textwrap.dedent(BEFORE)
    assert digest(after, monkeypatch, "one") == digest(BEFORE, monkeypatch, "two")


@pytest.mark.parametrize(
    "source",
    [
        "STREAM = (each for each in range(3))\ndef fit(x): return STREAM",
        "def fit(x): return globals()[x]",
        "def fit(x): return eval(x)",
        "import importlib\ndef fit(x): return importlib.import_module(x)",
        "import sys\ndef fit(x): return sys.modules[x]",
    ],
)
def test_what_cannot_be_seen_is_in_doubt(source, monkeypatch):
    assert digest(source, monkeypatch, "one") != digest(source, monkeypatch, "two")


@pytest.mark.parametrize(
    ("statement", "count"),
    [
        ("np.set_printoptions(precision=8)", 1),
        ("if True:\n    np.fake = 1; del np.fake", 1),
        ("K = np.ones(3)", 0),
        ("FITS = {}\nfor k in 'ab':\n    FITS[k] = abs", 0),
        ("CELLS = []\nCELLS.append(1)\nprint(CELLS)", 0),
        ("if __name__ == '__main__':\n    np.seterr('raise')", 0),
    ],
)
def test_only_what_a_module_does_to_others_is_an_effect(statement, count, tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text(f"import numpy as np\n{statement}")
    assert len(effects.of(module_of(file.read_text(), monkeypatch, file=file))) == count


def test_a_python_file_is_hashed_without_its_comments_and_layout(tmp_path):
    def state(text, name="a.py"):
        (tmp_path / name).write_text(text)
        return hashing.state(tmp_path / name)

    plain = "def f(x):\n    return [x, None]"
    assert state(plain) == state('"""Doc."""\ndef f(x):  # Why.\n  "What."\n  return [\nx, None]')
    assert len({state(plain.replace("None", v)) for v in ("None", "0", "''", "[]", "()")}) == 5
    assert state("1 # a", "a.R") != state("1 # b", "a.R")
    assert state("def (") != state("def [") != hashing.state(tmp_path / "gone.py")
