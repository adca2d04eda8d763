"""Division by multiplying, against CPython, for divisors of every size."""

import random

import polars as pl
import pytest

from tests.comparisons.tables import assert_builds, check_all
from tests.helpers import check, sweep

pytestmark = pytest.mark.optimised

RANDOM = random.Random(1)


def word(bits):
    """Near a power of two more often than not, since that is where an estimate is worst."""
    size = RANDOM.randint(1, bits)
    near = 2**size - RANDOM.choice([1, 1, 2, 3, 59, 2 ** (size - 1), 2 ** (size - 1) - 1])
    return min(max(near if RANDOM.random() < 0.6 else RANDOM.getrandbits(size), 1), 2**bits - 1)


@pytest.fixture(scope="module")
def rows(pytestconfig):
    return range(100 * pytestconfig.getoption("--programs"))


def signed(rows):
    return pl.Series([-(2**63), *(RANDOM.choice([1, -1]) * word(63) for _ in rows)])


def unsigned(rows):
    return pl.Series([2**64 - 1, *(word(64) for _ in rows)], dtype=pl.UInt64)


MODULI = "c", "3", "4294967311", "(2**61 - 1)", "(2**63 - 25)", "-1000003"


@pytest.mark.parametrize("column", [signed, unsigned])
def test_no_polynomial_is_too_large_for_its_remainder(column, rows, engine):
    sources = [f"(a * b + c) % {m}" for m in MODULI]
    sources += [f"(a * a * b - b * b * 7 + a) % {m}" for m in ("c", "(2**61 - 1)")]
    sources = [f"{source} >> 1" for source in [*sources, "a * b % (2**64 - 59)"]]
    sources += ["(a >> 33) * (b >> 33) // c"]
    check_all(sources, {}, column(rows), column(rows), column(rows), errors=())


def test_wide_quotients(rows, engine):
    def pieces(a, b, c):
        whole = a * b // c
        return (
            whole >> 64,
            whole >> 1 & 2**63 - 1,
            whole & 1,
            pow(a, 5, c >> 1 | 1),
            a * a % 2**90 >> 30,
        )

    check(pieces, signed(rows), unsigned(rows), unsigned(rows))


def in_a_loop(a, b, m):
    return [(x // m, x % m, (x & 2**63 - 1) % (m & 2**63 - 1 | 1)) for x in [a, b, 0] * (1 + m % 2)]


@pytest.mark.parametrize(
    "route", ["fake-plugin", pytest.param("gpu-plugin", marks=pytest.mark.gpu)], indirect=True
)
def test_a_divisor_that_a_loop_does_not_change(rows, route):
    check(in_a_loop, signed(rows), signed(rows), signed(rows))


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda a, b, m: (in_a_loop(a, b, m), a * b * b % m), *[pl.Int64] * 3)
