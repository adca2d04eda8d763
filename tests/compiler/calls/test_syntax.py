"""The language: each function here must compile, and need the interpreter for no row."""

import bisect
import collections
import dataclasses
import enum
import functools
import itertools
import math
import operator
import pickle
import types
from typing import NamedTuple

import cloudpickle
import numba
import numpy as np
import polars as pl
import pytest

from tests.comparisons.odd_arguments import check_each
from tests.helpers import check

INTS = [0, 1, 2, 3, 7, -4, 12, 100, None]
WORDS = ["", "a", "b a b", "é,ü", "12:30", "x=1;y=22", "Hello World", None]
LISTS = [[], [3], [1, 2, 2], [5, -1, 4, 0, 9, 9, 2], None]
CASES = []


def case(column, *functions):
    def register(function):
        name = (
            function.__name__
            if function.__name__ != "<lambda>"
            else f"line{function.__code__.co_firstlineno}"
        )
        CASES.append(pytest.param(function, column, id=name))
        return function

    for function in functions:
        register(function)
    return register


class Point(NamedTuple):
    x: int
    y: float = 0.5

    def norm(self):
        return abs(self.x) + self.y


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 7


class Colour(enum.Enum):
    RED = "r"
    BLUE = "b"


@dataclasses.dataclass
class Rule:
    limit: int
    label: str
    scale = 2

    @property
    def double(self):
        return self.limit * self.scale

    @staticmethod
    def clip(value):
        return max(value, 0)

    @classmethod
    def scaled(cls, value):
        return cls.scale * value

    def __call__(self, value):
        return self.label if value < self.double else None


@dataclasses.dataclass
class Tier:
    level: int
    rate = 1.0

    def __post_init__(self):
        if self.level > 1:
            self.rate = 2.0


class Refused(ValueError):
    pass


RULE, RULES = Rule(3, "small"), [Rule(n, f"under {n}") for n in range(1, 40, 3)]
OPTIONS = types.SimpleNamespace(rate=0.25, names=("a", "b"), inner=types.SimpleNamespace(on=True))
EDGES, GRID = np.array([0.0, 2.5, 10.0, 50.0]), np.arange(120, dtype=np.int32).reshape(12, 10)
MIXED = {1: "one", 2.5: None, "a": 3, (1, 2): 4.5, None: 0, **{n: n for n in range(50, 70)}}
NESTED = {f"k{n}": {"tags": [str(n)] * (n % 3), "by": {n: n / 2, -1: 0.0}} for n in range(20)}
ACTIONS = {"a": len, "": lambda s: -1, "12:30": lambda s: int(s[:2])}
SPAN, WEIGHTS, TIERS = range(2, 9), {0.1, 0.2}, [Tier(n) for n in range(20)]
BIG = {f"key {n}": n for n in range(100_000)}
TALLY, LONG = collections.Counter("hello a"), [f"{n}:30" for n in range(2000)]


def traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@traced
@traced
def scaled(value, /, factor=2, *rest, offset=1, **extra):
    return value * factor + offset + sum(rest) + extra.get("bonus", 0)


def countdown(n):
    while n > 0:
        yield n
        n -= 3
    yield 0


case(
    INTS,
    lambda n: scaled(n) + scaled(n, 3, 4, 5, offset=n, bonus=2) + scaled(*(n, 1), **{"offset": 2}),
    lambda n: (lambda k, by=n: k * by)(3),
    lambda n: Point(n).norm() + Point(y=1.5, x=n)[1],
    lambda n: Point(n, n / 2),
    lambda n: RULE(n) or RULE.label * Rule.clip(n - 5) + str(RULE.scaled(n)),
    lambda n: next((rule.label for rule in RULES if n < rule.limit), "none"),
    lambda n: n * OPTIONS.rate if OPTIONS.inner.on else len(OPTIONS.names),
    lambda n: (Colour.RED if n >= Level.HIGH else Colour.BLUE).value,
    lambda n: bisect.bisect(EDGES, n) * 10 + bisect.bisect_left([1, 3, 3, 7], n),
    lambda n: GRID[n % 12, n % 10] + GRID[n % 12][0] + EDGES[n % len(EDGES)],
    lambda n: (n in MIXED, n + 0.5 in MIXED, (1, n) in MIXED, float(n + 50) in MIXED, n in EDGES),
    lambda n: NESTED.get(f"k{n}", NESTED["k0"])["by"].get(n, -1.0),
    lambda n: NESTED[f"k{abs(n) % 20}"]["tags"],
    lambda n: BIG.get(f"key {n * 999}"),
    lambda n: {1: "x", 7: "y"}.get(n, "?") + ["p", "q"][n % 2] + "abc"[n % 3],
    lambda n: n in range(0, 20, 3) or n in {1, 7} or len(range(n, 0, -2)) == 50,
    lambda n: list(countdown(n)),
    lambda n: sum(a * b for a, b in zip(countdown(n), countdown(9))),
    lambda n: [[i * j for j in range(i)] for i in range(n % 5)],
    lambda n: functools.reduce(operator.mul, range(1, n % 9 + 1), 1) + math.prod((n, 2)),
    lambda n: {
        "id": n,
        "tags": [{"v": n, "s": "x" * n}],
        "pair": (n, "a"),
        "none": None if n else 1.5,
    },
    lambda n: dict(a=n) if n > 2 else {**{"a": 1}, "b": "two"},  # noqa: C408
    lambda n: () if n < 2 else (n, n) if n < 7 else (n,),
    lambda n: (m := n * 2) + m if isinstance(n, int) and type(n) is not float else 0,
    lambda n: (n in SPAN, len(SPAN), TIERS[n % 20].rate),
    lambda n: sum([0.1, 0.2, n > 0]) + sum([0.1, 0.2, np.sqrt(n * n)]) + sum(WEIGHTS),
    numba.njit(lambda n: n * 2**40 // 3),
)
case(
    WORDS,
    str.upper,
    lambda s: s.translate(str.maketrans("aé", "Aè", ",:")).translate({98: "bb", 32: None}),
    lambda s: isinstance(s, int | float) or isinstance(s or None, str | None),
    "<{}>".format,
    BIG.get,
    lambda s: ACTIONS.get(s, lambda t: 0)(s),
    lambda s: s in LONG or s in ("a", "b") or TALLY[s] > 0,
    lambda s: sorted(s.split(), key=len, reverse=True),
    lambda s: "".join(sorted(set(s))) + str(len(set(s) & {"a", "b", " "})),
    lambda s: set(s) <= set("ab ") or (set(s).isdisjoint("é") and len(set(s) - set("Helo")) > 4),
    lambda s: max(s.split(), key=lambda word: word[-1], default=None),
    lambda s: [i for i, (a, b) in enumerate(itertools.pairwise(s), 1) if a < b],
    lambda s: "".join(filter(str.isalpha, map(str.lower, s))),
    lambda s: {k: int(v) for k, v in (p.split("=") for p in s.split(";") if "=" in p)}.get("y"),
    lambda s: sum(len(k) * v for k, v in TALLY.items() if k in s) + sum(k in s for k in NESTED),
    lambda s: "%(a)s-%(n)03d" % {"a": s, "n": len(s)},  # noqa: UP031
)
case(
    LISTS,
    lambda xs: xs,
    lambda xs: (xs[1:], xs[::-1], xs[-2:], [*xs, 0], list(reversed(xs))),
    lambda xs: (xs.count(2), xs.index(2) if 2 in xs else -1, min(xs, default=0), len(xs)),
    lambda xs: sorted(xs)[len(xs) // 2] if xs else None,
    lambda xs: (xs == [1, 2, 2], xs < [3, 1], tuple(xs) >= (3,), all(xs), any(x < 0 for x in xs)),
    lambda xs: sorted(((x % 3, x) for x in xs), key=operator.itemgetter(0)),
    lambda xs: [a - b for a, b in zip(xs[1:], xs)],
)


@case(INTS)
def nested_loops(n):
    found = None
    for i in range(n):
        for j in range(i):
            if j % 2:
                continue
            if i * j > 20:
                found = i, j
                break
        else:
            continue
        break
    return found


@case(LISTS)
def counts_down_within_bounds(xs):
    last = index = len(xs) - 1
    while 0 <= index <= last and xs[index] != 1:
        index -= 1
    for other in range(last, -5, -1):
        if not 0 <= other <= last or xs[other] == 5:
            return index, other


@case(LISTS)
def changes_nested_containers(xs):
    runs, groups = [], {}
    for x in xs:
        if runs and runs[-1][0] == x:
            runs[-1][1] += 1
        else:
            runs.append([x, 1])
        groups.setdefault(x % 2, []).append(x / 2)
    return runs, groups.get(1)


@case(LISTS)
def sees_lists_as_python_does(xs):
    ys = list(xs)
    backwards = reversed(ys)
    ys.append(99)
    earlier = list(backwards)
    ys.sort(key=lambda y: y + len(ys) * (y % 2))
    return earlier, ys


@case(INTS)
def inner_loop_always_leaves(n):
    total = 0
    while total < 9:
        total += 1
        for step in range(n % 3, 2):
            total += step
            break
    return total


@case(INTS)
def swaps(n):
    a, b = 0, 1
    for _ in range(min(n, 80)):
        a, b = b, a + b
    return a


@case(INTS)
def changes_type(n):
    value = 0
    while True:
        n -= 5
        if n < 0:
            break
        value = value + 0.5 if isinstance(value, int) else str(value) if n < 3 else 1
        if isinstance(value, str):
            return len(value)
    return value


@case(INTS)
def closures(n):
    total = 0

    def add(amount):
        nonlocal total
        total += amount

    def multiplier(k):
        return lambda v: v * k

    for step in range(n % 6):
        add(multiplier(step)(n))
    return total


@case(INTS)
def exceptions(n):
    log = []
    try:
        try:
            if n == 1:
                raise Refused(f"no {n}")
            if n == 2:
                raise AssertionError("two")
            log.append(12 // n)
        except ZeroDivisionError:
            log.append(-1)
            raise
        except Refused as error:
            raise KeyError from error
        else:
            log.append([1, 2][n - 3])
        finally:
            log.append(-2)
    except (LookupError, ArithmeticError):
        log.append(-3)
    except Exception:
        log.append(-4)
    return log


@case(INTS)
def comprehension_keeps_the_outer_name(n):
    x = 5
    try:
        return sum([12 // x for x in range(n % 3, 3)]) + x
    except ZeroDivisionError:
        return x


@case(INTS)
def imports_inside(n):
    from math import floor

    return floor(n / 3)


@case(INTS)
def matches(n):
    match n % 3, {"n": n}, Point(n) if n > 5 else n:
        case 0, _, int(small) if small < 3:
            return "small"
        case 1 | 2, {"n": 7}, _:
            return "seven"
        case _, {"missing": _}, _:
            return "never"
        case _, _, Point(x, y=y):
            return f"{x} {y}"
        case other, *_:
            return str(other)


@case(WORDS)
def matches_lists(s):
    match s.split():
        case []:
            return "none"
        case [only]:
            return only
        case ["b", *rest]:
            return "+".join(rest)
        case [first, *_, last]:
            return last + first


@case(WORDS)
def unpacks(s):
    try:
        hours, minutes = map(int, s.split(":"))
    except ValueError:
        head, *tail = s + "?"
        return len(tail) + ord(head)
    return hours * 60 + minutes


@case(WORDS)
def counts(s):
    seen, tally = set(), {}
    for character in s:
        tally[character] = tally.get(character, 0) + 1
        seen.add(character.lower())
    seen.discard(" ")
    tally.setdefault("z", 0)
    tally.pop("a", None)
    return f"{max(tally, key=tally.get)}{len(seen)}{sum(tally.values())}"


@case(LISTS)
def changes_lists(xs):
    alias = ys = [0] * 2
    ys += xs[:]
    ys.insert(1, 7)
    ys.extend(ys)
    alias[0] = ys.pop() + ys.pop(0)
    ys.remove(7)
    del ys[-1]
    xs.sort(reverse=True)
    xs.append(len(alias))
    return xs, ys


@case(LISTS)
def changes_its_argument_by_another_name(xs):
    last = None
    for _ in range(len(xs)):
        last = xs
    if last is not None:
        last.append(1)
    return xs


@pytest.mark.parametrize(("function", "column"), CASES)
def test_compiles(function, column, engine):
    check(function, column, lists="list")


def test_source_text_is_not_needed(engine):
    typed = eval("lambda n: [n, n + 1][n % 2]")
    check(typed, INTS)
    check(pickle.loads(cloudpickle.dumps(typed)), INTS)


def test_dicts_built_step_by_step_keep_each_keys_type(engine):
    def summary(row):
        out = {"words": 0, "first": None}
        for word in row["text"].split():
            out["words"] += 1
            out["first"] = out["first"] or word
        if row["n"]:
            out["share"] = out["words"] / row["n"]
        row["n"] = out["words"] + 1
        out["row"] = {"n": row["n"]}
        return out

    def extended(row):
        row["double"] = row["n"] and 2 * row["n"]
        return row

    rows = pl.Series([{"text": "a b", "n": 4, "x": 0.5}, {"text": "", "n": None, "x": None}])
    fields = {"words": pl.Int64, "first": pl.String, "share": pl.Float64}
    assert check(summary, rows).dtype == pl.Struct(fields | {"row": pl.Struct({"n": pl.Int64})})
    assert check(extended, rows).dtype == pl.Struct(rows.dtype.to_schema() | {"double": pl.Int64})
    parts = pl.Struct({"y": pl.String, "m": pl.String})
    check(lambda s: dict(zip("ym", s.split("-"))), ["1-2", "3"], return_dtype=parts)


def test_deleting_an_item_gives_none(engine):
    def deletes(n):
        items, table = [n, 7], {n: 1, -1: 2}
        results = items.__delitem__(0), table.__delitem__(n)
        return [*(result is None for result in results), items == [7], list(table) == [-1]]

    check(deletes, [0, 5])


def test_a_function_with_many_lists(engine):
    names = {}
    steps = "".join(f" xs = [v + {n} for v in xs]\n" for n in range(30))
    exec(f"def f(xs):\n{steps} return xs", names)
    check(names["f"], LISTS)


def test_assert(engine):
    names = {}  # out of reach of pytest, which rewrites `assert`
    exec(
        "def f(n):\n try: assert n > 2, f'{n}!'\n except AssertionError: return -1\n return n",
        names,
    )
    check(names["f"], INTS)


def test_rows_by_field_name(engine):
    names = [f"f{n}" for n in range(12)]
    rows = pl.Series(
        [
            dict.fromkeys(names, 1) | {"f3": None, "pick": "f2"},
            dict.fromkeys(names, 2) | {"pick": "f3"},
        ]
    )
    check(lambda r: sum(r[name] or 0 for name in names) + r[r["pick"]], rows)
    check(lambda r: [key for key, value in r.items() if value is None] + [r.get("x", "-")], rows)
    check(lambda r: (lambda f0, pick, **_: f"{f0}{pick}")(**r), rows)
    check(lambda r: {**r, "f0": "new"}, rows)


def test_what_python_rejects_only_as_it_runs(engine):
    check_each(
        "raise ValueError from n",
        "raise ValueError from (KeyError if n else None)",
        "try: 1 // n\nexcept ((KeyError, ZeroDivisionError), IndexError): pass",
    )
