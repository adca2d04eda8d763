"""Exact sums and products of floats, and their quotients and roots rounded once.

A number is a count, and then floats that add up to it and do not overlap, smallest first, as in
Shewchuk's expansions. One that outgrows its place becomes NaN, as does a result in any doubt.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    bits_float,
    fabs,
    load,
    load_f64,
    sqrt,
    store,
    store_f64,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

SIZE = 8 * 20
_NAN = 0x7FF8 << 48
_SMALLEST, _LARGEST = 1e-60, 1e60  # between these, no product that statistics takes loses a bit
_TOLERANCE = 2.0**-40


@noinline
@writes
def add(number: int, x: float) -> None:
    at, end, out = number + 8, number + 8 + 8 * load(number), number + 8
    while at < end:
        part = load_f64(at)
        total = x + part
        late = total - x
        error, x = (x - (total - late)) + (part - late), total
        if error != 0.0:
            store_f64(out, error)
            out += 8
        at += 8
    if out >= number + SIZE:
        out, x = number + 8, bits_float(_NAN)
    store_f64(out, x)
    store(number, ((out - number) >> 3) - (1 if x == 0.0 else 0))


@pure
def _upper_half(x: float) -> float:
    scaled = x * (2.0**27 + 1)
    return scaled - (scaled - x)


@noinline
@writes
def add_product(number: int, x: float, y: float) -> None:
    a, c, product = _upper_half(x), _upper_half(y), x * y
    add(number, a * c - product + a * (y - c) + (x - a) * c + (x - a) * (y - c))
    add(number, product)


@pure
def is_safe(x: float) -> bool:
    return x == 0.0 or _SMALLEST < fabs(x) < _LARGEST


@noinline
@writes
def add_multiple(number: int, other: int, factor: float) -> None:
    index = 0
    while index < load(other):
        index += 1
        add_product(number, load_f64(other + 8 * index), factor)


@pure
def _roughly(number: int) -> float:
    total, index = 0.0, 0
    while index < load(number):
        index += 1
        total += load_f64(number + 8 * index)
    return total


@noinline
@writes
def spread(out: int, total: int, squares: int, count: float) -> None:
    """Add `count * squares - total**2`."""
    add_multiple(out, squares, count)
    index = 0
    while index < load(total):
        index += 1
        add_multiple(out, total, -load_f64(total + 8 * index))


@pure
def _is_in_doubt(estimate: float, correction: float) -> bool:
    return estimate + correction * (1 - _TOLERANCE) != estimate + correction * (1 + _TOLERANCE)


@noinline
@writes
def quotient(numerator: int, denominator: int) -> tuple[float, bool]:
    """The nearest float, and whether it is exact. It uses `numerator` up."""
    divisor = _roughly(denominator)
    estimate = _roughly(numerator) / divisor
    add_multiple(numerator, denominator, -estimate)
    correction = _roughly(numerator) / divisor
    result = estimate + correction
    if _is_in_doubt(estimate, correction):  # exactly halfway is no harm
        add_multiple(numerator, denominator, -correction)
        return result if load(numerator) == 0 else bits_float(_NAN), False
    add_multiple(numerator, denominator, estimate - result)
    return result, load(numerator) == 0


@noinline
@writes
def root(numerator: int, divisor: float, zero: int) -> float:
    """The float nearest to the square root of a quotient. It uses both numbers up."""
    estimate = sqrt(_roughly(numerator) / divisor)
    if estimate == 0.0:
        return 0.0
    add_product(zero, estimate, estimate)
    add_multiple(numerator, zero, -divisor)
    correction = _roughly(numerator) / (2 * estimate * divisor)
    return bits_float(_NAN) if _is_in_doubt(estimate, correction) else estimate + correction
