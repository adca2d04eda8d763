"""Instances of users' classes, made and changed inside the function."""

import abc
import contextlib
import dataclasses
import enum
import functools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.ir.abi import Slot
from tests.compiler.translating import refusal, translate
from tests.helpers import check, compare, run

NUMBERS = [0, 1, 2, 3, 7, 12, -4]


@dataclass(frozen=True, order=True)
class Point:
    x: float
    y: float = 1.0

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    @property
    def norm(self):
        return math.sqrt(self.x * self.x + self.y * self.y)

    @classmethod
    def diagonal(cls, size):
        return cls(size, size)


@dataclass(slots=True)
class Order:
    count: int
    place: Point
    tags: list = field(default_factory=list)
    total: float = field(init=False)

    def __post_init__(self):
        if self.count < 0:
            raise ValueError(f"{self.count} is negative")
        self.total = self.count * 1.5


class Account(abc.ABC):
    fee = 1

    def __init__(self, balance=0):
        self._balance = balance

    @property
    def balance(self):
        return self._balance

    @balance.setter
    def balance(self, value):
        self._balance = max(value, 0)

    def pay(self, amount):
        self.balance -= amount + self.fee
        return self

    @abc.abstractmethod
    def kind(self): ...


class Savings(Account):
    def __init__(self, balance, rate):
        super().__init__(balance)
        self.rate = rate
        if rate > 2:
            self.fee = 0

    def pay(self, amount):
        return super().pay(amount * self.rate)

    def kind(self):
        return type(self).__name__


class Node:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None

    def insert(self, key):
        side = self.left if key < self.key else self.right
        if side is not None:
            side.insert(key)
        elif key < self.key:
            self.left = Node(key)
        else:
            self.right = Node(key)

    def height(self):
        return 1 + max(child.height() if child else 0 for child in (self.left, self.right))


class Tally:
    def __init__(self):
        self.count = 0

    def __enter__(self):
        self.count += 1
        return self

    def __exit__(self, cls, error, traceback):
        self.count += 10
        return cls is ZeroDivisionError

    def __getattr__(self, name):
        return len(name)

    def __iter__(self):
        yield self.count
        yield from range(self.count % 3)


class Span(NamedTuple):
    start: int
    stop: int = 9

    def width(self):
        return self.stop - self.start


class Tier(enum.Enum):
    LOW = 0
    MID = 1
    HIGH = 2
    TOP = 2

    def bonus(self):
        return 10 if self is Tier.HIGH else self.value


def walks(n):
    here = Point(0.0, 0.0)
    for step in range(n):
        here += Point.diagonal(step / 2)
    return here.norm, here == Point(0.0, 0.0), here < Point(1.0), sum([here], Point(1.0)).y


def pays(n):
    account = Savings(100, n)
    alias = account
    for amount in range(n):
        alias.pay(amount).pay(1)
    return account.balance, account.fee, alias is account, isinstance(account, Account)


def shares(n):
    accounts = [Savings(50, rate) for rate in range(n % 5 + 1)]
    chosen = accounts[n % len(accounts)]
    chosen.pay(n)
    previous = first = Savings(n, 1)
    for account in accounts:
        account.before, previous = previous, account
    first.pay(2)
    earliest = accounts[0].before
    return [a.balance + (a is chosen) for a in accounts], earliest.balance, hasattr(first, "before")


def grows_a_tree(n):
    root = Node(5)
    for key in range(n):
        root.insert(key * 7 % 11)
    return root.height()


def manages(n):
    with Tally() as tally, contextlib.suppress(IndexError, KeyError):
        tally.count += 12 // n
        tally.count += [1, 2, 3][n]
    return list(tally), tally.other, getattr(Node(n), "colour", "none")


def spans(n):
    span = Span(n)._replace(stop=n * 2)
    return span.width(), span._asdict(), Span._make([n, 1]), repr(span), span._fields[0]


def tiers(n):
    tier = Tier(n % 3)
    named = Tier["TOP" if n > 2 else "LOW"]
    texts = f"{tier}|{tier!r}|{tier.name}|{Savings(0, 0).kind()}"
    return tier.bonus(), named is tier, texts, sum(t.value for t in Tier), len(Tier.__members__)


RATES, RARE = {Tier.LOW: 0.5, Tier.HIGH: 2.0}, {Tier.MID}


def keys(n):
    counts = {Tier.MID: 5}
    for step in range(n):
        counts[Tier(step % 3)] = counts.get(Tier(step % 3), 0) + 1
    tier = Tier(n % 3)
    return RATES.get(tier, 1.0), tier in RARE, tier in RATES, counts.get(tier), len(counts)


class Circle:
    def __init__(self, radius):
        self.radius = radius

    @functools.cached_property
    def area(self):
        return self.radius**2 * math.pi


def inspects(n):
    circle = Circle(n)
    before, circle.radius = circle.area, 1
    names = [each.name for each in dataclasses.fields(Point)]
    return before, circle.area, vars(Point(n / 2)), names


def explains(n):
    try:
        return repr(Order(n, Point(n / 2)).place) + str(Tier(n).value if n < 3 else {}[n > 0])
    except ValueError as error:
        return f"{type(error).__name__}: {error} {error.args[0]} {error!r}"
    except KeyError:
        return "missing"


class Rejected(ValueError):
    def __init__(self, value, *, reason="odd"):
        super().__init__(f"{value} is {reason}")
        self.value = value


class Loud(Rejected):
    def __str__(self):
        return f"{self.value}!"


def validates(n):
    try:
        if n % 2:
            raise Rejected(n) if n < 5 else Loud(n)
        if n < 0:
            raise Rejected(n / 2, reason="negative")
    except Rejected as error:
        return f"{error} {error.value} {error.args[0]}"
    return "fine"


def orders_points(n):
    points = [Point(k * 7 % 5 / 2) for k in range(n)]
    return [point.x for point in sorted(points)], Point(1.5) in points


def converts(n):
    order = dataclasses.replace(Point(n * 1.0), y=2.0)
    whole = Order(abs(n), order, [n])
    return dataclasses.asdict(whole), dataclasses.astuple(order)


@pytest.mark.parametrize(
    "function",
    [
        *(walks, pays, shares, grows_a_tree, manages, inspects, validates, orders_points),
        *(spans, tiers, keys, explains, converts),
    ],
)
def test_agrees_with_cpython(function, engine):
    check(function, NUMBERS, engine=engine)


def test_a_member_that_is_a_scalar_is_returned_as_one(engine):
    size, level = enum.StrEnum("Size", "small large"), enum.IntEnum("Level", "low high")
    result = run(lambda n: (size.large if n > 1 else size.small, level(n)), [1, 2], engine=engine)
    assert [tuple(row.values()) for row in result] == [("small", 1), ("large", 2)]


def test_errors_are_pythons(engine):
    def breaks(n):
        if n == 0:
            Point(1.0).x = 2.0
        if n == 1:
            Order(n, None).colour = "red"
        return Account() if n == 2 else Node(n).colour if n == 3 else Tier(n % 4).value

    with gu.Config(engine=engine):
        assert compare(breaks, [pl.Int64], [(n,) for n in NUMBERS]) == len(NUMBERS)


def test_a_dataclass_is_returned_as_a_struct(engine):
    def orders(n):
        order = Order(n, Point(n / 4))
        order.tags.append(str(n))
        order.count += 1
        return order if n else None

    before, result = gu.stats(), run(orders, [0, 2], engine=engine)
    assert result.to_list() == [None, dataclasses.asdict(orders(2))]
    assert (gu.stats() - before).rows_python == 0


def test_only_instances_that_are_told_apart_by_the_row_need_memory():
    in_memory = [translate(f).uses(Slot.SCRATCH) for f in (walks, pays, grows_a_tree)]
    assert in_memory == [False, False, True]


def test_a_message_that_python_words_is_the_interpreters(engine):
    def inverse(n):
        try:
            return str(12 // n)
        except ZeroDivisionError as error:
            return f"failed: {error}"

    check(inverse, NUMBERS, engine=engine, reruns=1)


def test_a_changed_class_is_seen(engine, monkeypatch):
    fee = lambda n: Savings(n, 1).pay(1).balance
    check(fee, NUMBERS, engine=engine)
    monkeypatch.setattr(Account, "fee", 5)
    check(fee, NUMBERS, engine=engine)


def test_what_outlives_a_row_is_refused():
    shared = Node(0)

    class Counted:
        made = 0

        def __init__(self):
            Counted.made += 1

    class Finalised:
        def __del__(self): ...

    assert "did not make" in str(refusal(lambda n: shared.insert(n)))
    assert "did not make" in str(refusal(lambda n: Counted() and n))
    assert "Finalised" in str(refusal(lambda n: Finalised() and n))


def test_instances_build_a_cubin(toolkit):
    assert gu.compile(grows_a_tree, pl.Int64, arch="sm_90").cubin.startswith(b"\x7fELF")
