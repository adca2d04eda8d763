"""The quick look at what a function changes."""

import collections
import functools
import hashlib
import heapq
import itertools
import logging
import math
import random
import re
import sys

import numpy as np
import polars as pl
import pytest

from polars_gpu_udf.compiler.bytecode import changes

TABLE, SEEN, IDS, RNG = {"a": [1]}, set(), itertools.count(), np.random.default_rng(0)
NUMBERS, UNKNOWN = (
    collections.defaultdict(lambda: len(NUMBERS)),
    collections.defaultdict(lambda: "?"),
)
PATTERN, COLUMN, DIGEST, TOTAL = re.compile("a"), pl.Series([2, 1]), hashlib.md5(), 0


def adds_to_a_global(x):
    global TOTAL
    TOTAL += x


def through_an_alias(x):
    for items in TABLE.values():
        same = items if x else TABLE["a"]
        same.append(x)


def in_a_default(x, history=[]):  # noqa: B006
    history += [x]


def only_its_own(x):
    total, items = 0, [*TABLE["a"]]

    def add():
        nonlocal total
        total += 1

    items.append(add())
    counts = dict(TABLE)
    counts[x] = TABLE.get(x)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Average:
    count = 0

    def __init__(self):
        self.window, self.scale = collections.deque(), 2

    def __call__(self, x):
        return self.push(x)

    def push(self, x):
        self.window.append(x)

    def scaled(self, x):
        return x * self.scale

    @classmethod
    def counted(cls, x):
        cls.count += 1


AVERAGE = Average()


@pytest.mark.parametrize(
    "function",
    [
        *(adds_to_a_global, through_an_alias, in_a_default, logged(adds_to_a_global), SEEN.add),
        *(AVERAGE, AVERAGE.push, Average.counted, lambda x: AVERAGE.push(x), lambda x: next(IDS)),
        *(lambda x: random.random(), lambda x: RNG.normal(), lambda x: np.random.rand()),
        *(
            lambda x: TABLE.setdefault(x, 1),
            lambda x: [SEEN.add(y) for y in x],
            lambda x: NUMBERS[x],
        ),
        *(lambda x: heapq.heappush(TABLE["a"], x), lambda x: DIGEST.update(x)),
        *(functools.partial(lambda seen, x: seen.add(x), SEEN), functools.cache(adds_to_a_global)),
    ],
)
def test_state(function):
    assert changes.has_state(function)


@pytest.mark.parametrize(
    "function",
    [
        *(only_its_own, logged(only_its_own), AVERAGE.scaled, len, str.upper, math.sqrt, Average),
        *(lambda x: PATTERN.sub("", x), lambda x: COLUMN.sort()[x], lambda x: np.add(x, 1)),
        *(lambda x: random.Random(x).random(), lambda x: UNKNOWN[x], lambda x: x.append(1)),
        *(lambda x: print(x, file=sys.stderr), lambda x: logging.info(x), lambda x: Average()(x)),
        lambda x: TABLE["a"].copy().pop(),
    ],
)
def test_no_state(function):
    assert not changes.has_state(function)


def pops(table):
    return table["a"].pop()


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda k, t: t[k][0] + len(t) + sum(t.get(k)), False),
        (lambda k, t: k.pop(), False),
        (lambda k, t: t.get(k).pop(), True),
        (lambda k, t: pops(t), True),
        (logged(lambda k, t: t.clear()), True),
        (lambda k, t: [t.pop(each) for each in k], True),
    ],
)
def test_changing_an_argument(function, expected):
    assert changes.changes_argument(function, 1) is expected
