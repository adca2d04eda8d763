"""Functions, methods and classes as values, against CPython."""

import functools
import operator
import random
import typing
from dataclasses import make_dataclass

from tests.comparisons.tables import check_all, texts

PHRASES = [
    f"x {text} z" for text in texts(random.Random(0), ["a ", "ab ", "a.b ", "é ", "b"], 60, most=6)
]


class Entry(typing.TypedDict):
    text: str


def label(first, second, third="-"):
    return f"{first}/{second}/{third}"


NAMES = {module.__name__: module for module in (functools, operator, typing)}
NAMES |= {"Entry": Entry, "label": label, "Name": make_dataclass("Name", ["given"])}
SOURCES = [
    "(a.startswith(tuple(a.split()[1:]), 2), a.endswith(tuple(a.split()[:-1]), 0, -2))",
    "functools.partial(label, a, third='!')('b')",
    "list(map(operator.methodcaller('split', sep='.'), a.split()))",
    "(callable(a), callable(label), callable(a.upper), callable(Name), callable(None))",
    "sorted(range(len(a)), key=a.__getitem__) + list(filter(a.split().__contains__, []))",
    "(a[slice(2)], a[slice(1, None, 2)], ''.join(tuple(a.split()) * 2))",
    "(typing.cast(str, a), Entry(text=a))",
]


def test_agrees_with_cpython(engine):
    check_all(SOURCES, NAMES, PHRASES, errors=())
