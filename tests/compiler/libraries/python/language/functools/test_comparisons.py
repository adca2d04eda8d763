"""Sorting by `cmp_to_key`, against CPython."""

import random
from functools import cmp_to_key

import polars as pl
import pytest

from tests.compiler.translating import refusal
from tests.helpers import check

RNG, NUMBERS = random.Random(0), pl.List(pl.Int64)
LISTS = [[RNG.randrange(30) for _ in range(RNG.randrange(12))] for _ in range(60)]
BY_LAST_DIGIT = cmp_to_key(lambda a, b: a % 10 - b % 10)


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
