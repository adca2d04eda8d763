"""Comparing with CPython where the arguments are not the usual ones, and it may well raise."""

import ast
import collections
import dataclasses
import datetime as dt
import enum
import importlib
import ipaddress
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from urllib import parse

import numpy as np
import polars as pl

import polars_gpu_udf as gu
from tests.helpers import assert_rows, run

_MODULES = """ast base64 binascii bisect codecs collections contextlib copy csv dataclasses fnmatch
functools gzip hashlib heapq hmac io ipaddress itertools json operator os pathlib random re socket
struct textwrap time unicodedata uuid zlib"""
_ERRORS = "TypeError ValueError OverflowError ZeroDivisionError IndexError KeyError AttributeError"

# The variables of a source. The second row has nothing to loop over.
COLUMNS = {"n": [2, 0], "s": ["ab", ""], "xs": [[1, 2], []]}
_DERIVED = {
    "x": "n + 0.0",
    "b": "s.encode()",
    "d": "dt.datetime(2024, 1, n + 1)",
    "span": "dt.timedelta(hours=n + 1)",
    "ys": "list(xs)",
    "e": "set(xs)",
    "q": "collections.deque(xs)",
    "m": "{key: n for key in s}",
    "c": "collections.Counter(s)",
    "o": "collections.OrderedDict((key, n) for key in s)",
}
_CHANGEABLE = "ys", "e", "q", "m", "c", "o"
_ODD = [
    *("None", "True", "-1", "1.0", "'a'", "b'a'", "()", "[]", "x", "s", "b", "n > 0", "-n"),
    *("[n]", "(s, n)", "[(s, n)]", "{s: n}", "{n}", "iter(xs)", "range(n)", "TABLE", "d", "span"),
    *("np.int8(n)", "np.bool_(n)", "np.float32(n)", "np.float64(n)", "Decimal(n)"),
    "bytearray(b)",
]


@dataclasses.dataclass
class Point:
    x: int


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Size(enum.IntEnum):
    TWO = 2


def shown(value):
    if isinstance(value, dict):
        return repr(list(value.items()))
    if isinstance(value, set | frozenset):
        return repr(sorted([repr(item) for item in value]))
    if isinstance(value, Iterator | range | collections.deque):
        items = []
        for item in value:
            items.append(repr(item))
            if len(items) == 5:
                break
        return " ".join(items)
    return repr(value) if isinstance(value, str) else str(value)


NAMES = {name: importlib.import_module(name) for name in _MODULES.split()} | {
    **{"np": np, "dt": dt, "parse": parse, "Decimal": Decimal, "shown": shown},
    **{"Point": Point, "Colour": Colour, "Size": Size},
    "Pair": collections.namedtuple("Pair", "left right"),
    **{"TABLE": {"ab": 1, "c": 2}, "LONG": list(range(20)), "WORD": re.compile("(a)b?")},
    "NETWORK": ipaddress.ip_network("10.0.0.0/8"),
}


def statements(source):
    """They return the text of an expression or of `v`, and of the containers that it may change."""
    tree = ast.parse(source)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    is_expression = isinstance(tree.body[0], ast.Expr) and len(tree.body) == 1
    lines = [f"{name} = {value}" for name, value in _DERIVED.items() if name in used]
    lines += ["v = None", *(f"v = {source}" if is_expression else source).splitlines()]
    observed = ["v", *(name for name in _CHANGEABLE if name in used)]
    return [*lines, f"return {' + '.join(f'shown({name})' for name in observed)}"]


def chooser(sources, names):
    """A function that runs one of the sources, so that a row that runs again hides no other."""
    lines = ["def function(which, n, s, xs):", "    xs = xs[:]", "    try:"]
    for index, source in enumerate(sources):
        lines += [f"        if which == {index}:", *(" " * 12 + s for s in statements(source))]
    lines += [f"    except {name}:\n        return {name!r}" for name in _ERRORS.split()]
    scope = NAMES | names
    exec("\n".join([*lines, "    except Exception:\n        return 'another error'"]), scope)
    return scope["function"]


def check_each(*sources, compiled=False, **names):
    """Assert CPython's value or class of exception. With `compiled`, no row may run again."""
    function, rows = chooser(sources, names), list(zip(*COLUMNS.values()))
    rows = [(which, *row) for which in range(len(sources)) for row in rows]
    before = gu.stats()
    with warnings.catch_warnings(action="ignore"):
        want = [function(*row) for row in rows]
        got = run(function, *map(list, zip(*rows)), return_dtype=pl.String)
    assert_rows(got.to_list(), want, [(sources[which], *row) for which, *row in rows])
    assert not compiled or (gu.stats() - before).rows_python == 0


def variations(source):
    """With an odd value for `X` or for one argument, or with an argument more or less."""
    if re.search(r"\bX\b", source):
        return [re.sub(r"\bX\b", f"({odd})", source) for odd in _ODD]
    call = ast.parse(source, mode="eval").body
    args, named = list(map(ast.unparse, call.args)), list(map(ast.unparse, call.keywords))
    given = [*args, *named]
    prefixes = [""] * len(args) + [f"{keyword.arg}=" for keyword in call.keywords]
    lists = [[*args, "1", *named], [*args[:-1], *named]]
    for index, prefix in enumerate(prefixes):
        lists += ([*given[:index], prefix + odd, *given[index + 1 :]] for odd in _ODD)
    return [f"{ast.unparse(call.func)}({', '.join(each)})" for each in lists]
