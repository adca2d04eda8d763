"""`cache` and `lru_cache`, and what a kernel assumes of the entries that they hold."""

import functools

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.compiler.translating import first_blocker
from tests.helpers import check, run


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def paths(n):
    @functools.lru_cache(maxsize=None)  # noqa: UP033
    def ways(i, j):
        return 1 if i == 0 or j == 0 else ways(i - 1, j) + ways(i, j - 1)

    return ways(n % 25, 20) + fibonacci(n % 90)


def test_recursion_through_a_cache(engine):
    check(paths, range(120))


def test_a_cached_function_shares_its_result(engine):
    prices = {"a": 1}
    table = functools.cache(lambda: dict(prices))
    parts = functools.lru_cache(8)(lambda s: s.split())
    table()["b"], prices["a"] = 2, 5
    check(lambda s: table().get(s, 0) + len(parts(s)), ["a", "b", "c d"])
    for function in (lambda s: parts(s).pop()), (lambda s: parts([s])):
        with pytest.raises(gu.CompileError, match="cached function"):
            run(function, ["a b"])


@pytest.mark.parametrize("size", [None, 128])
def test_a_cache_that_is_out_of_date(size):
    rates, fee = {"EUR": 1.0, "USD": 3.0}, 0.5
    rate = functools.lru_cache(size)(lambda code, *, times=1: [rates[code] * times + fee])
    function = lambda code: rate(code)[0] + rate(code, times=2)[0]
    check(function, ["EUR"], engine="cpu")
    rates["USD"] = 4.0  # which no entry has used
    assert not first_blocker(function, pl.String)
    rates["EUR"] = 2.0
    assert "other results" in first_blocker(function, pl.String)
    with pytest.warns(gu.FallbackWarning):
        assert run(function, ["EUR"], engine="auto").item() == 4.0
    rate.cache_clear()
    function("EUR")
    assert not first_blocker(function, pl.String)
    fee = 0.25
    assert "other results" in first_blocker(function, pl.String)
    fee = 0.5
    assert not first_blocker(function, pl.String)
    rate("EUR", times=2)[0] += 1
    assert "other results" in first_blocker(function, pl.String)


def test_a_filled_cache_stays_compiled():
    square = functools.cache(lambda n: n * n)
    function = lambda n: square(n) + 1
    check(function, [1, 2], engine="cpu")
    before = gu.stats()
    check(function, list(range(500)), engine="cpu")
    assert (gu.stats() - before).compiles == 0


def test_only_entries_that_a_row_could_find_are_worked_out():
    calls = []

    @functools.cache
    def price(item, is_live):
        return calls.append(item) or 0 if is_live else item * 2

    price(1, True), price("a", False)
    assert not first_blocker(lambda n: price(n, False), pl.Int64)
    assert calls == [1]


def test_an_entry_of_an_equal_number_counts():
    text = functools.cache(lambda x, unit: f"{x}{unit}")
    text(1, "m")
    assert not first_blocker(lambda x: text(x, "m"), pl.Int64)
    assert "other results" in first_blocker(lambda x: text(x, "m"), pl.Float64)
    text.cache_clear()
    assert "several types" in first_blocker(lambda n: text(n, "m") + text(n / 1, "m"), pl.Int64)


def test_a_cached_method_is_checked_for_its_own_instance():
    class Shop:
        margin = 2

        @functools.cache  # noqa: B019
        def price(self, n):
            return n * self.margin

    ours, theirs = Shop(), Shop()
    ours.price(1), theirs.price(1)
    theirs.margin = 3
    assert not first_blocker(lambda n: ours.price(n), pl.Int64)
    assert "other results" in first_blocker(lambda n: theirs.price(n), pl.Int64)
