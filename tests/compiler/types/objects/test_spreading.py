"""Arguments that a call spreads with `*` and `**`, against CPython."""

import itertools
import random
import sys
from collections import namedtuple
from dataclasses import dataclass
from datetime import date, timedelta

import pytest

from tests.comparisons.tables import assert_builds, check_all, combined, texts
from tests.helpers import check, run, sweep, with_outcome

RNG = random.Random(0)
PHRASES = [f"x {text} z" for text in texts(RNG, ["a ", "ab ", "a.b ", "é ", "b"], 60, most=6)]
SCRIPTS = [[RNG.randrange(1000) for _ in range(RNG.randrange(40))] for _ in range(60)]
Pair = namedtuple("Pair", "first second")


@dataclass
class Name:
    given: str
    family: str = "?"


def label(first, second, third="-"):
    return f"{first}/{second}/{third}"


SOURCES = [
    *("label(*a.split()[:3])", "Name(*a.split()[:2]).family", "Pair(*(a + ' y').split()[:2])"),
    *("(lambda x, y=0: x)(*a.split()[:2])", "'{}:{}'.format(*(a + ' y').split()[:2])"),
    "[' '.join(gram) for gram in zip(*[a.split()[i:] for i in range(2)])]",
    "(lambda words, sizes: (words[-1], sum(sizes)))(*zip(*[(w, len(w)) for w in a.split()]))",
    "list(itertools.chain(*[word.split('.') for word in a.split()]))",
]


def test_agrees_with_cpython(engine):
    check_all(SOURCES, globals(), PHRASES, errors=())


def test_an_unusual_number_of_arguments_is_left_to_python(engine):
    def joined(text):
        try:
            return label(*text.split())
        except TypeError:
            return "wrong"

    check(joined, ["a", "a b", "a b c", "a b c d"], reruns=2)


def test_arguments_are_passed_on_one_for_each(engine):
    def longest(*sizes):
        return max(sizes)

    def compare(*texts):
        sizes = [len(text) for text in list(texts) if text]
        return longest(*sizes)

    check(lambda text: compare(text, "ab"), ["a", "abc", ""], reruns=1)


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


KEYWORDS = [
    "timedelta(**{b: a})",
    "timedelta(hours=1.5, **{b: a / 4})",
    "timedelta(**{unit: a for unit in ('days', 'weeks', b) if a % len(unit)})",
]


def picks_a_field(n):
    return date(2024, 5, 5).replace(**{"day" if n % 2 else "month": n}, year=2000)


def test_keywords_that_a_row_picks(engine):
    units = ["days", "hours", "microseconds", "milliseconds", "minutes", "seconds", "weeks", "day"]
    amounts = [RNG.randrange(-999, 999) for _ in units * 5]
    check_all(KEYWORDS, {"timedelta": timedelta}, amounts, units * 5, errors=("TypeError",))
    check(picks_a_field, range(1, 13))


def test_keywords_that_python_refuses(engine):
    with pytest.raises(TypeError, match="keywords must be strings"):
        run(lambda n: (lambda **named: len(named))(**{1: n}) if n else 0, [0, 1])
    if sys.version_info < (3, 12):
        with pytest.raises(TypeError, match="NoneType"):
            run(lambda xs: sorted(xs, reverse=None if xs[0] else True), [[0, 1], [1, 2]])


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(combined(SOURCES[-3:], globals(), ()))
