"""Dataclasses as keys, against CPython."""

import dataclasses
import random
from collections import Counter
from datetime import timedelta
from functools import cmp_to_key

import polars as pl
import pytest

from tests.comparisons.tables import assert_builds
from tests.compiler.translating import refusal
from tests.helpers import check, sweep

RNG = random.Random(0)
LISTS = [[RNG.randrange(30) for _ in range(RNG.randrange(12))] for _ in range(60)]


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


@sweep
def test_builds_for_a_gpu(toolkit):
    def spans(xs):
        places = {Point(x): x for x in sorted(xs, key=cmp_to_key(lambda a, b: a % 10 - b % 10))}
        return timedelta(**{str(x): 1 for x in reversed(places.values())})

    assert_builds(spans, pl.List(pl.Int64))
