"""Stand-ins serve only classes that they know, and each query checks the facts of a class."""

import abc
import collections
import dataclasses
import datetime as dt
import enum
import math
import types
import typing
import warnings
import zoneinfo

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, run


def agrees(function, column, **options):
    """CPython's answer, whether the function compiles or not."""
    with warnings.catch_warnings(action="ignore", category=gu.FallbackWarning):
        check(function, column, reruns=None, **options)


class Span(typing.NamedTuple):
    low: int
    high: int

    def __contains__(self, n):
        return self.low <= n <= self.high


class Point(collections.namedtuple("Point", "x y", defaults=[2])):
    def __str__(self):
        return f"{self.x}/{self.y}"


class Settings:
    on = property(lambda self: self.__dict__["on"])


class Doubled:
    def __get__(self, instance, cls):
        return 2 * instance.size


class Money:
    __slots__ = ("size",)
    twice = Doubled()

    def __init__(self, size):
        self.size = size

    def __radd__(self, other):
        return other + self.size if isinstance(other, int) else NotImplemented

    def __eq__(self, other):
        return other == self.size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return index * self.size

    def __iter__(self):
        yield self.size
        yield -self.size


class Odd(enum.IntEnum):
    def __new__(cls, number):
        member = int.__new__(cls, number)
        member._value_ = -number
        return member

    THREE = 3


class Backwards(int):
    def __gt__(self, other):
        return "asked"


SPAN, SETTINGS, MONEY, BACKWARDS = Span(1, 6), Settings(), Money(3), Backwards(2)
SETTINGS.__dict__["on"] = False


def test_a_class_has_its_own_say_in_a_kernel(engine):
    def uses(n):
        match Point(n):
            case Point(a, y=b):
                matched = a + b
        return {
            "contains": n in SPAN,
            "property": n if SETTINGS.on else -n,
            "operators": (n + MONEY, MONEY[n], len(MONEY), MONEY.twice, matched),
            "equality": (n == MONEY, n != MONEY, bool(MONEY), n == Odd.THREE, n == Odd.THREE.value),
            "iteration": [n * item for item in MONEY],
            "subclass first": n < BACKWARDS,
            "text": f"{Point(n)} {Point(n, 5)!s}",
        }

    check(uses, [1, 3, -3, 9])


class Even(type):
    def __instancecheck__(cls, n):
        return n % 2 == 0


class Hiding(type):
    size = property(lambda cls: 7)


class Unhashable(type):
    def __eq__(cls, other):
        return True


class Utc(dt.tzinfo):
    utcoffset = dst = lambda self, when: dt.timedelta(0)


class Lying:
    __class__ = property(lambda self: int)


class Indexed:
    def __index__(self):
        return 2

    def __floordiv__(self, other):
        return 1

    __mod__ = __radd__ = __floordiv__


class Made(collections.namedtuple("Made", "x")):
    def __new__(cls, x):
        return super().__new__(cls, x + 1)


class Shouting(str):
    def upper(self):
        return "overridden"


class Refusing(collections.UserDict):
    def __missing__(self, key):
        return -1


EVEN, HIDING, UNHASHABLE = Even("E", (), {}), Hiding("H", (), {"size": 1}), Unhashable("U", (), {})
LYING, INDEXED, SHOUTING, STRANGE = Lying(), Indexed(), Shouting("a"), UNHASHABLE()
PROXY, PARENT_UPPER = types.MappingProxyType(Refusing()), super(Shouting, SHOUTING).upper


@pytest.mark.parametrize(
    "function",
    [
        lambda n: isinstance(n, EVEN),
        lambda n: n + HIDING.size,
        lambda n: type(n) == UNHASHABLE,  # noqa: E721
        lambda n: n if STRANGE else 0,
        lambda n: isinstance(LYING, int),
        lambda n: "ab" * INDEXED,
        lambda n: Made(n).x,
        lambda n: SHOUTING.upper() + PARENT_UPPER(),
        lambda n: PROXY[n],
        lambda n: len(SPAN) + SPAN.count(n),
    ],
)
def test_what_a_stand_in_does_not_know_is_left_to_python(function):
    agrees(function, [2, 3])


@pytest.mark.parametrize("function", [lambda n: divmod(INDEXED, n), lambda n: "".join([INDEXED])])
@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_a_stand_in_uses_no_operator_that_the_built_in_would_not(function):
    with pytest.raises(TypeError):
        run(function, [2], return_dtype=pl.Int64)


def test_a_class_that_changes_between_queries():
    class Base(abc.ABC):  # noqa: B024
        pass

    class Thing:
        pass

    thing = Thing()
    function = lambda n: n + isinstance(n, Base) + 2 * bool(thing) + 4 * (thing == n)
    for change in (
        lambda: None,
        lambda: Base.register(int),
        lambda: setattr(Thing, "__len__", lambda self: 0),
        lambda: setattr(Thing, "__eq__", lambda self, other: True),
        lambda: delattr(Thing, "__len__"),
    ):
        change()
        check(function, [1], engine="cpu")


def test_a_table_whose_items_pickle_as_something_else():
    @dataclasses.dataclass
    class Item:
        size: int

        def __reduce__(self):
            return int, (0,)

    items = [Item(n) for n in range(20)]
    function = lambda n: items[n].size
    check(function, [1], engine="cpu")
    items[1].size = 50
    check(function, [1], engine="cpu")
    Item.size = property(lambda self: -1)
    check(function, [1], engine="cpu")


def test_a_patched_library_function_is_not_taken_for_the_real_one(monkeypatch):
    function = lambda x: math.fabs(x)
    check(function, [-1.0], engine="cpu")
    monkeypatch.setattr(math, "fabs", lambda x: 5.0)
    check(function, [-1.0], engine="cpu")


def test_times_that_a_kernel_cannot_hold():
    cut, zone = dt.datetime(2021, 1, 1, tzinfo=Utc()), zoneinfo.ZoneInfo("America/New_York")
    days = [dt.datetime(2021, 1, day, tzinfo=dt.UTC) for day in (1, 2)]
    agrees(lambda d: d == cut, days)
    agrees(lambda d: d > cut, days, on_error="null")
    second = dt.time(1, 30, fold=1)
    clocks = [dt.time(1, 30)] * 10 + [second]
    for function in (
        lambda d: dt.datetime.combine(d, dt.time(1, 30, fold=1), zone).timestamp(),
        lambda d: dt.datetime.combine(d, second, zone).timestamp(),
        lambda d: dt.datetime.combine(d, clocks[d.day + 3], zone).timestamp(),
    ):
        agrees(function, [dt.date(2021, 11, 7)])


def test_a_zone_that_only_one_database_calls_fixed():
    moments = pl.Series([dt.datetime(year, 7, 1, 12, tzinfo=dt.UTC) for year in (1967, 2024)])
    check(lambda d: d.hour, moments.dt.convert_time_zone("MST"), reruns=1, engine="cpu")


def test_an_iterator_starts_when_it_is_made(engine):
    def starts(n):
        failed = []
        for make in (
            lambda xs: (v for v in xs),
            lambda xs: map(abs, xs),
            lambda xs: zip([1], xs),
            lambda xs: enumerate(xs),
            lambda xs: filter(None, xs),
        ):
            try:
                make(None if n else [1])
                failed.append(False)
            except TypeError:
                failed.append(True)
        return failed

    check(starts, [0, 1])


def test_a_handler_counts_towards_the_dtype(engine):
    def first_big(xs):
        try:
            return next(v for v in xs if v > 1)
        except StopIteration:
            return math.inf

    def refuses(n):
        try:
            if n:
                raise OSError(2, "no")
            return 1
        except OSError:
            return 0.5

    check(first_big, [[2], [1]])
    check(refuses, [0, 1], reruns=1)


def test_stop_iteration_ends_a_map_and_is_no_error():
    def firsts(xs):
        try:
            return len(list(map(lambda v: next(iter(range(v))), xs)))  # noqa: C417
        except StopIteration:
            return -1

    check(firsts, [[2, 1], [1, 0, 1]], reruns=1, engine="cpu", on_error="null")


def test_state_that_changes_in_a_branch_is_not_frozen():
    seen = {0}

    def first_time(n):
        if n in seen:
            return False
        seen.add(n)
        return True

    with pytest.warns(gu.FallbackWarning):
        assert run(first_time, [1, 0, 1], return_dtype=pl.Boolean).to_list() == [True, False, False]


def test_fields_that_may_be_null_or_are_never_read(engine):
    dtype = pl.Struct({"a": pl.Float64, "b": pl.Float64, "z": pl.List(pl.Binary)})
    rows = pl.Series([{"a": 2.0, "b": 9.0, "z": [b"x"]}], dtype=dtype)
    check(lambda r: r["a"] * np.sqrt(r["b"]), rows)
