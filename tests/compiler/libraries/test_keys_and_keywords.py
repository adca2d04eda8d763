"""Comparison functions, dataclasses as keys, dicts in reverse, and keywords that a row picks."""

import dataclasses
import random
import sys
from collections import Counter, OrderedDict
from datetime import date, timedelta
from functools import cmp_to_key

import polars as pl
import pytest

from tests.compiler.calls.test_planning import refusal
from tests.helpers import check, run
from tests.tables import assert_builds, check_all

RNG, NUMBERS = random.Random(0), pl.List(pl.Int64)
LISTS = [[RNG.randrange(30) for _ in range(RNG.randrange(12))] for _ in range(60)]
BY_LAST_DIGIT = cmp_to_key(lambda a, b: a % 10 - b % 10)
SQUARES = {n: n * n for n in range(300)}


def by_comparison(xs):
    key = cmp_to_key(lambda a, b: (a % 4 > b % 4) - (a % 4 < b % 4))
    ys = list(xs)
    ys.sort(key=BY_LAST_DIGIT, reverse=len(xs) % 2)
    return [*sorted(xs, key=key), *ys, min(xs, key=key, default=0), max(1, 11, key=BY_LAST_DIGIT)]


def test_comparison_functions(engine):
    check(by_comparison, [*LISTS, list(range(70))], reruns=1)


@pytest.mark.filterwarnings("ignore:.*interpreter")
def test_a_comparison_that_is_no_order_gives_pythons_answer(engine):
    def sort(xs):
        def compare(a, b):
            return [(a - b + 1) % 3 - 1, 1 if a > b else -1, a - b if abs(a - b) > 4 else 0][how]

        how = len(xs) % 3
        return sorted(xs, key=cmp_to_key(compare))

    check(sort, LISTS, reruns=len(LISTS) - 10)


def test_a_comparison_with_effects_is_refused():
    def counts(xs):
        calls = []
        sorted(xs, key=cmp_to_key(lambda a, b: calls.append(a) or a - b))
        return len(calls)

    assert "changing" in str(refusal(counts, NUMBERS))


@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    y: float = 0.0
    note: str = dataclasses.field(default="", compare=False)


@dataclasses.dataclass(frozen=True, slots=True)
class Labelled:
    point: Point
    label: str | None


CORNERS = {Point(0, 0), Point(2, 1.0)}


def by_dataclass(xs):
    points = [Point(x % 3, x % 2, str(x)) for x in xs]
    counts = Counter(Labelled(p, p.note[1:] or None) for p in points)
    found = sum(p in CORNERS for p in points) + len({(p, 1) for p in points})
    return [found, *counts.values(), *(int(p.note) for p in set(points)), hash(Point(len(xs)))]


def test_frozen_dataclasses_are_keys(engine):
    check(by_dataclass, LISTS)
    cell = dataclasses.make_dataclass("Cell", ["row", "name"], frozen=True)
    table = {cell(n % 20, str(n // 20)): n for n in range(400)}
    check(lambda n: table.get(cell(n % 23, str(n % 31))), range(0, 900, 7))


@pytest.mark.parametrize(
    ("options", "field"),
    [({}, {}), ({"unsafe_hash": True}, {}), ({"frozen": True}, {"hash": True, "compare": False})],
)
def test_other_dataclasses_are_not(options, field):
    cls = dataclasses.make_dataclass("Other", [("x", int, dataclasses.field(**field))], **options)
    assert "as a key" in str(refusal(lambda n: len({cls(n), cls(1)})))


def backwards(xs):
    own, fixed = OrderedDict((x, x % 7) for x in xs), {"a": len(xs), "b": 0}
    for x in xs[::3]:
        own.pop(x, None)
    for key in reversed(own):
        own[key] += 1
    found = [next(reversed(own), -1), *reversed(own.values()), *reversed(fixed.values())]
    found += [next(key for key in reversed(SQUARES) if key < len(xs) + 1)]
    return found + [key * value for key, value in reversed(own.items())]


def test_dicts_in_reverse(engine):
    def grows(xs):
        own = dict.fromkeys(xs)
        for key in reversed(own):
            own[key + 1] = None
        return len(own)

    check(backwards, LISTS)
    assert run(grows, [[1], []], on_error="null").to_list() == [None, 0]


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


def test_they_build(toolkit):
    def uses_each(xs):
        places = {Point(x): x for x in sorted(xs, key=BY_LAST_DIGIT)}
        return timedelta(**{str(x): 1 for x in reversed(places.values())})

    assert_builds(uses_each, NUMBERS)
