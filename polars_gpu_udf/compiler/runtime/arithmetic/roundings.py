"""Floats whose last bit matters: exact powers, roots and logarithms, and a vector's length.

CUDA's functions may miss a result that a float holds exactly. Each `snap_` routine takes such a
result, and gives the exact one if there is one.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    bits_float,
    fabs,
    float_bits,
    floor,
    fused,
    rint,
    sqrt,
    to_int,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure

_SMALLEST, _LARGEST = 1e-270, 1e300  # between these, the rounding error of a product is a float
_BEYOND_CUBE_ROOT = 2**34  # the root of a cube that is a float has none of the bits below this


@pure
def exact_power(x: float, y: float) -> float:
    """`x ** y` if that is a float, and otherwise zero."""
    if not fabs(y) < 1100.0:
        return 0.0
    if floor(y * 32.0) != y * 32.0:
        return 0.0
    while floor(y) != y:
        root = sqrt(x)
        if fused(root, root, -x) != 0.0:
            return 0.0
        x, y = root, y + y
    if y < 0.0:
        if fused(1.0 / x, x, -1.0) != 0.0:
            return 0.0
        x = 1.0 / x
    result, count = 1.0, to_int(fabs(y))
    while count != 0:
        if count & 1:
            if fused(result, x, -(result * x)) != 0.0:
                return 0.0
            result *= x
        count >>= 1
        if count != 0 and fused(x, x, -(x * x)) != 0.0:
            return 0.0
        x *= x
    return result


@pure
def snap_power(result: float, x: float, y: float) -> float:
    exact = exact_power(x, y)
    return exact if exact != 0.0 and fabs(exact - result) <= 1e-14 * fabs(exact) else result


@pure
def snap_logarithm(result: float, x: float, base: float) -> float:
    """It takes 0.001 for a power of ten too, as Python's logarithm does."""
    nearest = rint(result)
    if not fabs(result - nearest) < 1e-12:
        return result
    power = exact_power(base, fabs(nearest))
    return nearest if x == (1.0 / power if nearest < 0.0 else power) else result


@pure
def snap_cube_root(result: float, x: float) -> float:
    short = bits_float((float_bits(result) + (_BEYOND_CUBE_ROOT >> 1)) & -_BEYOND_CUBE_ROOT)
    return short if fabs(x) > _SMALLEST and fused(short * short, short, -x) == 0.0 else result


@pure
def add_square(high: float, low: float, x: float) -> tuple[float, float]:
    """Add `x * x` to a sum that is held in two floats."""
    square = x * x
    total = high + square
    part = total - high
    return total, low + (((high - (total - part)) + (square - part)) + fused(x, x, -square))


@pure
def rounded_root(high: float, low: float) -> float:
    """The float nearest to the root of such a sum, or -1 where there is any doubt."""
    if not _SMALLEST < high < _LARGEST:
        return -1.0
    root = sqrt(high)
    step = (fused(-root, root, high) + low) / (root + root)
    nearest = root + step * (1.0 + 1e-7)
    return nearest if nearest == root + step * (1.0 - 1e-7) else -1.0
