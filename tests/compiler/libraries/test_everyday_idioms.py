"""Small functions of the standard library, and ways to call, against CPython."""

import bisect
import copy
import datetime as dt  # noqa: F401
import functools  # noqa: F401
import itertools
import operator  # noqa: F401
import random
import re  # noqa: F401
import typing
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from zoneinfo import ZoneInfo  # noqa: F401

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, with_outcome
from tests.tables import assert_builds, check_all, combined, texts

RNG = random.Random(0)
PHRASES = [f"x {text}" for text in texts(RNG, ["a ", "ab ", "a.b ", "é ", "b"], 60, most=6)]
SCRIPTS = [[RNG.randrange(1000) for _ in range(RNG.randrange(40))] for _ in range(60)]
ABBREVIATIONS = {"a": "1", "a.b": "2", "ab": "3"}
PATTERNS = {"a": r"\w\b", "é": "[^a]", "b": "b|x"}
Pair = namedtuple("Pair", "first second")


@dataclass
class Name:
    given: str
    family: str = "?"


class Entry(typing.TypedDict):
    text: str


def label(first, second, third="-"):
    return f"{first}/{second}/{third}"


SOURCES = {
    "spreading": [
        *("label(*a.split()[:3])", "Name(*a.split()[:2]).family", "Pair(*(a + ' y').split()[:2])"),
        *("(lambda x, y=0: x)(*a.split()[:2])", "'{}:{}'.format(*(a + ' y').split()[:2])"),
        "[' '.join(gram) for gram in zip(*[a.split()[i:] for i in range(2)])]",
        "(lambda words, sizes: (words[-1], sum(sizes)))(*zip(*[(w, len(w)) for w in a.split()]))",
        "list(itertools.chain(*[word.split('.') for word in a.split()]))",
    ],
    "callables": [
        "(a.startswith(tuple(a.split()[1:]), 2), a.endswith(tuple(a.split()[:-1]), 0, -2))",
        "functools.partial(label, a, third='!')('b')",
        "list(map(operator.methodcaller('split', sep='.'), a.split()))",
        "(callable(a), callable(label), callable(a.upper), callable(Name), callable(None))",
        "sorted(range(len(a)), key=a.__getitem__) + list(filter(a.split().__contains__, []))",
        "(a[slice(2)], a[slice(1, None, 2)], ''.join(tuple(a.split()) * 2))",
        "(typing.cast(str, a), Entry(text=a))",
    ],
    "a choice of constants": [
        "re.findall('a.' if len(a) % 2 else 'b+', a)",
        "('{}!' if 'b' in a else '{:>20}').format(a)",
        "re.sub(PATTERNS.get(a[2], ' '), '#', a)",
        "dt.date(2024, 1, 2).strftime(['%d', '%m/%y'][len(a) % 2])",
        "dt.datetime.fromtimestamp(0, ZoneInfo('Asia/Tokyo' if 'é' in a else 'UTC')).hour",
    ],
    "patterns": [
        "a.translate(str.maketrans({'a': 'xx', 98: None, a[-3]: 65}))",
        "re.sub('|'.join(sorted(ABBREVIATIONS, key=len, reverse=True)), '#', a)",
        "re.findall('|'.join([re.escape(key) for key in ABBREVIATIONS.keys()]), a)",
        "sorted(['b', a], key=len) + sorted('ba') + list(a[:2])",
    ],
}


@pytest.mark.parametrize("area", SOURCES)
def test_agrees_with_cpython(area, engine):
    phrases = [phrase + " z" for phrase in PHRASES]
    check_all(SOURCES[area], globals(), phrases, errors=())


def test_an_unusual_number_of_arguments_is_left_to_python(engine):
    def joined(text):
        try:
            return label(*text.split())
        except TypeError:
            return "wrong"

    check(joined, ["a", "a b", "a b c", "a b c d"], reruns=2)


def transposed_in_place(script):
    rows = [script[:2], script[2:4], [7, 8]]
    rows = [list(row) for row in rows if row]
    columns, items = zip(*rows), itertools.chain(*rows)
    rows.pop()
    return [*(sum(column) for column in columns), *items]


def test_arguments_are_unpacked_at_the_call(engine):
    check(transposed_in_place, SCRIPTS)
    first = with_outcome(lambda xs: next(itertools.chain(*([10 // x] for x in xs))))
    check(first, [[1, 0], [2, 5]])


def recently_used(script):
    cache, ranked, log = OrderedDict.fromkeys(script[:2], 0), [], []
    for step in script:
        if step % 9 in cache:
            cache.move_to_end(step % 9)
        cache[step % 9] = step
        if len(cache) > 4:
            log.append(cache.popitem(last=step % 3 == 0)[0])
        (bisect.insort if step % 2 else bisect.insort_left)(ranked, step, key=lambda n: n % 7)
    return [*log, *cache, *cache.values(), *ranked]


def changed_copies(row):
    first, second = copy.copy(row["xs"]), copy.deepcopy({"n": len(row["xs"])})
    first.append(1)
    second["n"] += 1
    return first + row["xs"] + [second["n"]]


def test_ordered_dicts_insort_and_copies(engine):
    check(recently_used, SCRIPTS)
    check(changed_copies, pl.DataFrame({"xs": SCRIPTS}).to_struct())


def test_a_deep_copy_that_could_share_parts_falls_back():
    assert not gu.explain(lambda n: copy.deepcopy([[n]] * 2), pl.Int64).compiles


def test_they_build_for_a_gpu(toolkit):
    assert_builds(combined(SOURCES["spreading"][-3:], globals(), ()))
