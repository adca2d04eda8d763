"""Random special methods on subclasses, enums, dataclasses and named tuples.

They are set before and between queries. `--programs N` tries a fifth as many classes.
"""

import collections
import dataclasses
import datetime as dt
import enum
import random
import warnings

import polars as pl

from polars_gpu_udf.cache import programs
from polars_gpu_udf.compiler.ir.program import Signature
from polars_gpu_udf.compiler.refusals import Unsupported
from tests.helpers import check, every_other, sweep


def subclass(base, *args):
    return lambda: type("Sub", (base,), {})(*args)


INSTANCES = [
    *(subclass(int, 3), subclass(float, 2.0), subclass(str, "ab"), subclass(tuple, (1, 3))),
    *(subclass(list, [1, 3]), subclass(dict, {1: 3}), subclass(set, [1]), subclass(object)),
    subclass(dt.date, 2024, 1, 3),
    lambda: collections.namedtuple("Pair", "size other")(1, 3),
    lambda: dataclasses.make_dataclass("Record", ["size"])(3),
    lambda: dataclasses.make_dataclass("Slotted", ["size"], slots=True, eq=False)(3),
    lambda: enum.Enum("Plain", {"A": 3}).A,
    lambda: enum.IntEnum("Number", {"A": 3}).A,
    lambda: enum.StrEnum("Text", {"A": "ab"}).A,
]
# Each use of `o` and of a table of it, with the methods that could bear on it
USES = {
    "n + o": "add radd",
    "o - n": "sub rsub",
    "o * n": "mul rmul index",
    "'a' * o": "rmul index",
    "0.5 + o": "radd float",
    "-o + n": "neg add",
    "abs(o)": "abs",
    "n == o": "eq ne",
    "o != n": "eq ne",
    "n < o": "lt gt",
    "o <= n + 0.5": "le ge",
    "o == 'ab'": "eq",
    "o == (n, 3)": "eq iter len getitem",
    "n if o else -n": "bool len",
    "len(o)": "len",
    "n in o": "contains iter getitem",
    "o in (n, 'ab')": "eq hash",
    "o[n - 1]": "getitem missing len",
    "sum(v for v in o)": "iter getitem len",
    "len([*o])": "iter len",
    "max(n, o) == n": "gt lt eq",
    "sum([n, o])": "radd add",
    "int(o)": "int index",
    "[5, 6, 7, 8][o]": "index",
    "len(str(o))": "str repr",
    "len(f'{o}')": "format str repr",
    "len('%s' % o)": "str rmod iter",
    "len('-'.join([o, o]))": "radd add str",
    "o(n)": "call",
    "o.size + n": "getattribute getattr getitem",
    "o.value == n": "getattribute eq",
    "table[n].size": "getattribute getitem reduce_ex getstate",
    "len(table[n])": "len iter",
    "n in table": "eq hash",
    "isinstance(o, int | tuple)": "getattribute",
}
RESULTS = {"bool": [False, 1], "len": [0, 5, -1], "str": ["x"], "repr": ["x"], "format": ["x", 1]}
ANY_RESULT = [True, 0, 2, NotImplemented]


def override(rng, cls, name):
    result = rng.choice(RESULTS.get(name, ANY_RESULT))

    def iterate(self):
        yield 7

    def get_item(self, index):
        return (4, 2)[index]

    def get_attribute(self, wanted):
        return 11 if wanted in ("size", "value") else object.__getattribute__(self, wanted)

    special = {"iter": iterate, "getitem": get_item, "getattribute": get_attribute}
    setattr(cls, f"__{name}__", special.get(name, lambda self, *args: result))


def outcome_of(source, instance):
    """A function for the use, whose result is a number or says which exception was raised."""
    names = {"o": instance, "table": [instance] * 12}
    exec(
        f"def use(n):\n try: return float({source})\n except TypeError: return -0.25\n"
        " except (LookupError, AttributeError, ValueError): return -0.75",
        names,
    )
    return names["use"]


def compiles(function):
    signature = Signature((pl.Int64(),), pl.Float64(), True, False, False)
    try:
        programs.program_for(function, signature, cache=True)
    except Unsupported:
        return False
    return True


def pytest_generate_tests(metafunc):
    seeds = range(metafunc.config.getoption("--programs") // 5)
    metafunc.parametrize("seed", every_other(seeds, sweep))


def test_agrees_with_cpython(seed):
    rng, instance = random.Random(seed), INSTANCES[seed % len(INSTANCES)]()
    uses = {source: outcome_of(source, instance) for source in USES}
    for _ in range(3):
        chosen = {source: use for source, use in uses.items() if compiles(use)}
        assert chosen or "__getattribute__" in vars(type(instance))
        print(type(instance).__mro__, vars(type(instance)), list(chosen))
        functions = tuple(chosen.values())
        with warnings.catch_warnings(action="ignore"):  # Python's, and the one about many reruns
            for start in range(0, len(functions), 8):
                check(one_of(functions[start : start + 8]), ROWS, reruns=None, **OPTIONS)
        for source in rng.sample(list(USES), 4):
            override(rng, type(instance), rng.choice(USES[source].split()))


ROWS, OPTIONS = range(16), {"engine": "cpu", "return_dtype": pl.Float64}


def one_of(functions):
    """One kernel for several uses, with a row for each so that no rerun hides another's answer."""
    return lambda row: functions[row // 2 % len(functions)](1 + row % 2 * 2)
