"""Code whose bytecode differs most between Pythons. `.ci/installs` runs this on each of them."""

import contextlib
import datetime as dt

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, compare


def leaves_nested_loops(n):
    for i in range(n):
        for j in range(3):
            if j > i:
                break
            try:
                if 6 // (i - 2) == 6:
                    return i * 10 + j
            except ZeroDivisionError:
                continue
    return -1


def annotated(n):
    def scaled(x: int, by: int = 2, *, plus: float = 0) -> int:
        return x * by + plus

    return scaled(*(n,)) + scaled(*(n, 3), **{"plus": 1})


def matches_constants(n):
    match None if n == 0 else n > 2:
        case None:
            return ""
        case True:
            return "abcdef"[1:4] + "abcdef"[::-2] + str(n)[:1]
    assert n != -1
    return "small"


def never_starts_its_generator(n):
    try:
        _ = (v for v in (None if n == 1 else [n]))
    except TypeError:
        return "no iterable"
    return "fine"


def shadows_any(n, any=sum):
    return any(v for v in range(n)) + all(v < 3 for v in range(n)) + len(tuple(v for v in (n, n)))


def delegates(n):
    def numbers():
        for i in range(n):
            yield from range(i)

    return sum(numbers())


def leaves_a_with_block(n):
    for divisor in (n - 1, n):
        with contextlib.suppress(ZeroDivisionError):
            return 12 // divisor
    return -1


@pytest.mark.parametrize(
    "function",
    [
        *(leaves_nested_loops, annotated, matches_constants, never_starts_its_generator),
        *(shadows_any, delegates, leaves_a_with_block),
    ],
)
def test_compiles_to_pythons_answer(function, engine):
    check(function, [0, 1, 2, 3, 5])


def test_a_sum_of_floats_and_integers(engine):
    check(
        lambda a, b, n: sum([a, n, b, n, -a]),
        [13.436424411240122],
        [0.2550690257394217],
        [506083559763780],
    )


def test_the_hour_24(engine):
    compare(lambda s: dt.datetime.fromisoformat(s), [pl.String], [("2020-12-31T24:00:00",)])


def test_what_follows_a_with_block_is_still_read():
    def function(n):
        with contextlib.ExitStack():
            n += 1
        return input(n)

    assert any("input" in blocker.construct for blocker in gu.explain(function, pl.Int64).blockers)
