"""A translation on disk serves only where a new one would be the same."""

import json
import os
import pickle
import sys
import types

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.cache import programs, toolchain, translating
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.ir.program import Signature
from polars_gpu_udf.compiler.refusals import Unsupported
from tests.cache.test_cache import EDITS
from tests.helpers import check, output_of

IMPORTS = """
import collections, dataclasses, datetime as dt, decimal, enum, functools, math, os, random, re, types
import numpy as np
"""
POINT = "@dataclasses.dataclass\nclass P:\n a: int\n b: int = {}\n"

# Pairs of programs, for what a process knows by identity and the next cannot
REWRITES = {
    "a base": (
        "class A: pass\nclass B{}: pass\no = B()\ndef f(x): return isinstance(o, A) + x",
        *("", "(A)"),
    ),
    "classes that only look alike": (
        "def make():\n class C: pass\n return C\nA = make(); o = {}()\n"
        "def f(x): return isinstance(o, A) + x",
        *("A", "make()"),
    ),
    "a class's name": (
        "class C: pass\nC.__name__ = {!r}\ndef f(x): return type(C()).__name__ * x",
        *("C", "D"),
    ),
    "a field's default": (POINT + "def f(x): return P(x).b", "1", "2"),
    "a field that is not compared": (
        POINT + "def f(x): return P(x, 1) == P(x, x)",
        *("0", "dataclasses.field(default=0, compare=False)"),
    ),
    "a named tuple's fields": (
        "P = collections.namedtuple('P', {!r})\ndef f(x): return P(x, 0).a",
        *("a b", "b a"),
    ),
    "a property": ("class C:\n @property\n def k(s): return {}\ndef f(x): return C().k + x", 1, 2),
    "an operator": (
        "class C:\n def __add__(s, x): return x {} 2\ndef f(x): return C() + x",
        *("+", "*"),
    ),
    "match arguments": (
        "class C:\n __match_args__ = {}\n def __init__(s, x): s.a, s.b = x, 0\n"
        "def f(x):\n match C(x):\n  case C(v): return v",
        *(("a",), ("b",)),
    ),
    "a member's value": (
        "class E(enum.Enum):\n A = 1\n B = {}\ndef f(x): return E(x).name",
        *(2, 3),
    ),
    "a built-in": ("g = math.{}\ndef f(x): return g(x)", "floor", "sqrt"),
    "a ufunc": ("g = np.{}\ndef f(x): return g(x * 0.5)", "sin", "cos"),
    "a module": ("m = {}\ndef f(x): return m.floor(x / 2)", "math", "np"),
    "a bound method": ("g = {}\ndef f(x): return g(x, 0)", "{1: 2}.get", "{1: 3}.get"),
    "a pattern": ("p = re.compile('a', {})\ndef f(x): return bool(p.match('A' * x))", 0, "re.I"),
    "a decimal": ("d = decimal.Decimal({!r})\ndef f(x): return str(d * x)", "1.0", "1.00"),
    "a date": ("d = dt.date(2020, 1, {})\ndef f(x): return d + dt.timedelta(x)", 1, 2),
    "a set's member": ("s = set('abcdefghijklmnopqrst{}')\ndef f(x): return str(x) in s", 1, 2),
    "a set's order": ("s = set([{}, *range(100, 130)])\ndef f(x): return list(s)[x]", "0, 512", "512, 0"),
    "an inner set's order": (
        "t = {{n: set([{}]) for n in range(99)}}\ndef f(x): return [v for v in t[x]]",
        *("0, 8", "8, 0"),
    ),
    "a large dict": ("t = dict.fromkeys(range(999), {})\ndef f(x): return t[x]", 1, True),
    "an object in a table": (
        POINT + "t = [P(n) for n in range(99)]\ndef f(x): return t[x].b",
        *(1, 2),
    ),
    "objects that are shared": (
        "class C: pass\no = C(); t = [{} for _ in range(99)]\ndef f(x): return t[x] is t[0]",
        *("o", "C()"),
    ),
    "functions in a table": (
        "t = [lambda x, n=n: x {} n for n in range(99)]\ndef f(x): return t[x](x)",
        *("+", "-"),
    ),
    "a filled cache": (
        "k = {}\ng = functools.cache(lambda x: x + k)\ng(1)\nk = 1\ndef f(x): return g(x)",
        *(1, 2),
    ),
    "a helper that now compiles": ("def g(x): return {}\ndef f(x): return g(x)", "os.getcwd()", "x"),
}  # fmt: skip
PAIRS = {name: (source, f"{source}\n{edit}") for name, (source, edit) in EDITS.items()}
PAIRS |= {name: (s.format(a), s.format(b)) for name, (s, a, b) in REWRITES.items()}


@pytest.fixture
def translations(cold, monkeypatch):
    """A list that grows with each."""
    made, run = [], translating.run
    monkeypatch.setattr(translating, "run", lambda *a, **k: made.append(1) or run(*a, **k))
    return made


def anew(source, filename="job.py"):
    """The function of a new run of a program, of which memory knows nothing."""
    gu.clear_cache()
    names = {"__name__": "job"}
    exec(compile(IMPORTS + source, filename, "exec"), names)
    return names["f"]


def outcome(function, *, cache=True):
    signature = Signature((pl.Int64(),), None, True, False, False)
    try:
        program, parameters = programs.program_for(function, signature, cache=cache)
    except Unsupported as refusal:
        return refusal.blockers
    facts = program.digest, program.slots, program.output.dtype, program.interpreted
    return *facts, parameters, program.constants.placed_at(4096)


@pytest.mark.parametrize("name", PAIRS)
def test_a_second_run_is_a_hit_and_an_edit_is_seen(name, translations, monkeypatch):
    monkeypatch.setattr(pickle, "loads", None)
    monkeypatch.setattr(translating.history, "changing", lambda *_: frozenset())
    source, edited = PAIRS[name]
    first = outcome(anew(source))
    assert (outcome(anew(source)), len(translations)) == (first, 1)
    second = outcome(function := anew(edited))
    assert first != second == outcome(function, cache=False)


def test_a_refusal_names_the_file_that_it_is_asked_about(translations):
    source = "def f(x): return os.getcwd()"
    files = [outcome(anew(source, name))[0].filename for name in ("a.py", "b.py", "a.py")]
    assert (files, len(translations)) == (["a.py", "b.py", "a.py"], 2)
    outcome(anew("def f(x): return x", "a.py")), outcome(anew("def f(x): return x", "b.py"))
    assert len(translations) == 3


def test_a_new_release_is_a_miss(translations, monkeypatch):
    for release in "1.0", "1.0", "1.1":
        monkeypatch.setitem(sys.modules, "parcel", parcel := types.ModuleType("parcel"))
        parcel.__version__, parcel.k = release, 2
        outcome(anew("import parcel\ndef f(x): return x * parcel.k"))
    assert len(translations) == 2
    monkeypatch.setattr(toolchain, "_installation", lambda: "another Polars")
    outcome(anew("import parcel\ndef f(x): return x * parcel.k"))
    assert len(translations) == 3


@pytest.mark.parametrize("read", [(lambda: 1,), (id, object()), (reads.Facts.__new__, reads.Facts)])
def test_a_read_that_cannot_be_described_is_not_stored(read, cold, monkeypatch):
    monkeypatch.setattr(reads.Facts, "facts", [object()], raising=False)
    translate = translating.translate
    monkeypatch.setattr(translating, "translate", lambda r, s: r.read(*read) and translate(r, s))
    outcome(anew("def f(x): return x"))
    assert not list(cold.glob("*.note"))


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:40] + data[41:]])
def test_a_damaged_entry_is_a_miss(damage, translations, cold):
    first = outcome(anew(source := "def f(x): return 'abc' * x"))
    for count, path in enumerate(sorted(cold.glob("*.note")), 2):
        path.write_bytes(damage(path.read_bytes()))
        assert (outcome(anew(source)), len(translations)) == (first, count)
    assert len(translations) == 3


def test_the_cache_does_not_show_what_was_captured(cold):
    key, table = "correct horse battery staple", {f"customer {n}": n for n in range(99)}
    check(lambda s: f"{key} {table.get(key)} {table.get(s)}", ["customer 7"], engine="cpu")
    everything = b"".join(path.read_bytes() for path in cold.glob("*.*"))
    for secret in b"correct horse", b"customer 5":
        assert secret not in everything and secret.hex().encode() not in everything


def test_a_kernel_that_has_gone_is_built_from_the_translation(translations, cold):
    source = "t = {n: str(n) for n in range(99)}\ndef f(x): return t[x].zfill(3)"
    check(anew(source), [7], engine="cpu")
    next(cold.glob("*.kernel")).unlink()
    check(anew(source), [7], engine="cpu")
    assert (len(translations), gu.stats().compiles) == (1, 2)


def test_other_processes_bring_their_own_hashes_and_addresses(cold):
    source = """
        import hashlib, json, sys, numpy as np
        from polars_gpu_udf.cache import translating
        made, run = [], translating.run
        translating.run = lambda function, *a, **k: made.append(function.__name__) or run(function, *a, **k)
        WORDS = {f"w{n}" for n in range(40)}
        def local(s):
            digest = hashlib.sha1(s.encode()).hexdigest()
            return f"{hash(s)} {float(np.tanh(len(s) / 7))} {digest} {s in WORDS} {list({s, 'a', 'b'})}"
        def ordered(s):
            return s.join(WORDS)
        column = pl.Series(["w7", "other"])
        for function in local, ordered:
            assert column.gpu_udf.map(function, engine="cpu").to_list() == list(map(function, column))
        print(json.dumps([made, gu.stats().rows_python]))
    """
    runs = [json.loads(output_of(source, PYTHONHASHSEED=seed)) for seed in ("1", "2")]
    assert runs == [[["local", "ordered"], 0], [["ordered"], 0]]


def test_a_hit_imports_no_compiler(cold):
    source = """
        import re, sys
        RATES, WORD = {f"k{n}": (n, {"a", "b"}) for n in range(300)}, re.compile("k[0-9]+")
        class Shop:
            fee = 2
            def price(self, key, times=3):
                return RATES[key][0] * times + self.fee
        shop = Shop()
        print(pl.Series(["a k7"]).gpu_udf.map(lambda s: shop.price(WORD.search(s)[0]), engine="cpu").item())
        print(*(name for name in sys.modules if re.search("compiler.(types|values|runtime)|llvmlite", name)))
    """
    assert "compiler.types" in output_of(source)
    imported = output_of(source).split()
    is_mapped = sys.platform == "linux" and os.uname().machine == "x86_64"
    assert [name for name in imported if is_mapped or "llvmlite" not in name] == ["23"]


def test_a_stored_refusal_imports_no_compiler(cold):
    source = """
        import os, sys, warnings, packaging.version
        here = lambda s: str(packaging.version.Version(s)) + os.getcwd()
        with warnings.catch_warnings(record=True) as caught:
            pl.Series(["1.2"]).gpu_udf.map(here, pl.String, engine="auto")
        print(len(caught), "polars_gpu_udf.compiler.types" in sys.modules)
    """
    assert [output_of(source) for _ in range(2)] == ["1 True", "1 False"]


def test_a_large_dict_is_not_taken_for_its_earlier_self():
    table = {n: (n, "a") for n in range(300)}
    for change in None, (7, (8, "a")), (7, (8.0, "a")), (7, (8.0, "b")):
        table.update([change] if change else [])
        check(lambda n: str(table[n][0]) + table[n][1], [7], engine="cpu")
    lists = {n: [n] for n in range(300)}
    for lists[7][0] in 1, 2:
        check(lambda n: lists[n][0], [7], engine="cpu")


def test_a_translation_that_calls_lapack_is_stored(cold, monkeypatch):
    function = lambda x: float(np.linalg.inv(np.array([[x, 1.0], [0.0, 2.0]]))[0, 1])
    check(function, [3.0], engine="cpu")
    programs.clear()
    monkeypatch.setattr(translating, "run", None)
    check(function, [3.0], engine="cpu")


def test_a_translation_that_names_a_zone_of_pytz_is_stored(cold):
    pytest.importorskip("pytz")
    source = """
        import datetime as dt, pytz
        from polars_gpu_udf.cache import programs
        programs.on_translating.set(lambda: print("translating") or 60)
        local = lambda day: pytz.timezone("Asia/Tokyo").localize(dt.datetime(2020, 1, day)).tzname()
        print(pl.Series([1]).gpu_udf.map(local, engine="cpu").item())
    """
    assert [output_of(source).split() for _ in range(2)] == [["translating", "JST"], ["JST"]]
