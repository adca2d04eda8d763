"""`hash`, and the order of sets, against this very process."""

import datetime as dt
import math
import random
from decimal import Decimal

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds
from tests.helpers import check, output_of, sweep

RNG = random.Random(0)
TEXTS = [
    "".join(RNG.choices(alphabet, k=size))
    for alphabet in ("ab c", "aéÿ", "aĀ€\uffff", "aé€😀")
    for size in range(20)
]
INTEGERS = [0, -1, -2, 2**61 - 1, 2**61, -(2**61), 2**63 - 1, -(2**63), *range(-500, 500, 37)]
FLOATS = [0.0, -0.0, -1.0, 5e-324, 2.0**-1022, math.inf, -math.inf, 1.7e308, 2.0**61]
FLOATS += [math.ldexp(RNG.uniform(-1, 1), power) for power in range(-1074, 1024, 7)]
STEPS = [[RNG.randrange(10**6) for _ in range(RNG.randrange(60))] for _ in range(200)]
WORDS = [" ".join(RNG.choices(TEXTS[:40], k=RNG.randrange(25))) for _ in range(100)]


def test_hash(engine):
    check(lambda s: (hash(s), hash(s.encode()), hash((s, None, ("", len(s) > 2)))), TEXTS)
    check(
        lambda n: (
            hash(n),
            hash((n % 2**20) * 2**70 - 2**85 if n < 0 else n),
            hash(dt.date(2000, 1, n % 9 + 1)),
        ),
        INTEGERS,
    )
    check(hash, FLOATS)
    check(lambda xs: hash(tuple(xs)), STEPS)


def test_a_cached_kernel_serves_a_process_with_another_secret(cold):
    program = """
        WORDS = {"a", "bb", "ccc", "dddd"}
        is_known = lambda s: s in {"a", "bb", "ccc"} or s.startswith(tuple(WORDS))
        f = lambda s: " ".join(set(s.split()) | WORDS) + str((hash(s), is_known(s), [*WORDS]))
        assert pl.Series(["a b c d e"]).gpu_udf.map(f, engine="cpu").item() == f("a b c d e")
        print(gu.stats().compiles)
    """
    assert [output_of(program, PYTHONHASHSEED=seed) for seed in "12"] == ["1", "0"]


def test_a_captured_set_still_gives_constants_where_they_are_needed(engine):
    names = {"year", "month"}
    check(lambda day: [getattr(day, name) for name in names], [dt.date(2024, 5, 6)])


def changed_item_by_item(steps):
    members, log = set(), []
    for step in steps:
        action, key = step % 16, step // 16 % 50 * 8 - 100
        if action < 11:
            members.add(key)
        elif action < 13:
            members.discard(key)
        elif action == 13 and members:
            log.append(members.pop())
        elif step % 5 == 0:
            members.clear()
    return [*log, *members]


CAPTURED = {0, 8, 16, 64, 7, 15, 23}


def combined(steps):
    a, b = set(x % 40 * 4 for x in steps[3:]), {x % 30 * 8 for x in steps[: len(steps) % 13]}  # noqa: C401
    results = [a | b, a & b, a - b, b ^ a, a.copy(), CAPTURED - b, b | CAPTURED, {8, 16, 24} & a]
    return [[*members] for members in results]


def combined_in_place(steps):
    members, log = set(), []
    for index, step in enumerate(steps[:12]):
        other = [x % 50 * 8 for x in steps[index : index + step % 23]]
        if step % 7 < 2:
            members |= set(other)
        elif step % 7 == 2:
            members.update(dict.fromkeys(other))
        elif step % 7 == 3:
            members.difference_update(other)
        elif step % 7 == 4:
            members.symmetric_difference_update(other)
        elif step % 7 == 5:
            members.intersection_update(other)
        log.extend(members)
    return log


@pytest.mark.parametrize("function", [changed_item_by_item, combined, combined_in_place])
def test_order_after_random_operations(function, engine):
    check(function, STEPS)


def entropy(text):
    return sum(text.count(letter) / len(text) for letter in set(text)) + sum(
        {0.1, len(text) / 3, 1e9}
    )


def test_functions_that_depend_on_the_order(engine):
    check(
        lambda s: (" ".join(set(s.split())), max(set(s), key=s.count, default=""), entropy(s)),
        WORDS,
    )
    check(lambda xs: str(set(zip(xs, reversed(xs), strict=True))), STEPS)


def test_the_extreme_of_an_expression_follows_the_order_only_where_it_could_tell(engine):
    def counting(xs):
        count = 0
        return min((x % 99 + (count := count + 1) for x in set(xs)), default=0)

    def tied(xs):
        return str(max((1.0 if x % 2 else 1 for x in set(xs)), default=0))

    def failing(xs):
        try:
            return max(1 // (x % 3) + xs[x % 3 * 99 % 198] for x in set(xs))
        except ZeroDivisionError:
            return -1
        except (IndexError, ValueError):
            return -2

    for function in counting, tied, failing:
        check(function, STEPS)
    # The order of datetimes is not followed, so this compiles only without one.
    days = [dt.datetime(2024, 2, day) for day in range(1, 9)]
    check(lambda d: min(each.day * 5 % 7 for each in {d, d + dt.timedelta(1)}), days)


def test_a_sum_follows_the_order_unless_it_is_exact(engine):
    check(lambda xs: sum({x - 500_000 for x in xs}, 0.1), STEPS)
    assert not gu.explain(lambda n: str(sum({Decimal(n) / 7, Decimal(1)})), pl.Int64).compiles


def test_large_sets_grow_as_cpython_does():
    check(lambda n: list({i * 7919 for i in range(n)})[-50:], [90_000], engine="cpu")


def test_a_set_combined_with_itself(engine):
    def twice(xs):
        members = set(xs)
        members -= members if len(xs) % 2 else {3}
        members.update(range(0, 90, 8))
        return list(members & members) if len(xs) % 3 == 0 else list(members)

    check(twice, STEPS[:12], reruns=None)


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda s: (entropy(s), hash((s, 0.5, len(s))), set(s).pop()))


def test_keys_whose_hash_is_not_followed_fall_back():
    report = gu.explain(lambda d: next(iter({d, d + dt.timedelta(1)})), pl.Datetime("us"))
    assert [blocker.hint for blocker in report.blockers] == ["loop over `sorted(...)` of it"]
