"""The functions of `math` and `statistics` that work on integers and iterables."""

import functools
import math
from typing import Any

from polars_gpu_udf.frontend.library.registry import KERNEL as kernel
from polars_gpu_udf.frontend.library.registry import function

_stands_for = functools.partial(function, inlined=True)


def _natural(number: Any) -> Any:
    number = kernel.whole(number)
    if number < 0:
        raise ValueError
    return number


@_stands_for(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-09, abs_tol: Any = 0.0) -> Any:
    a, b, rel_tol, abs_tol = (kernel.as_float(x) for x in (a, b, rel_tol, abs_tol))
    if rel_tol < 0.0 or abs_tol < 0.0:
        raise ValueError
    if a == b or math.isinf(a) or math.isinf(b):
        return a == b
    gap = abs(b - a)
    return gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol


@_stands_for(math.isqrt)
def isqrt(n: Any, /) -> Any:
    n = _natural(n)
    root = int(math.sqrt(n))
    return root - 1 if root * root > n else root + 1 if n - root * root > 2 * root else root


@_stands_for(math.lcm)
def lcm(*integers: Any) -> Any:
    result = 1
    for number in integers:
        divisor = math.gcd(result, number)
        result = abs(result // divisor * kernel.whole(number)) if divisor else 0
    return result


@_stands_for(math.perm)
def perm(n: Any, k: Any = None, /) -> Any:
    n, k = kernel.whole(n), kernel.whole(n if k is None else k)
    if _natural(k) > _natural(n):
        return 0
    result = 1
    for factor in range(n, n - k, -1):
        result *= factor
    return result


@_stands_for(math.factorial)
def factorial(n: Any, /) -> Any:
    return perm(n)


@_stands_for(math.comb)
def comb(n: Any, k: Any, /) -> Any:
    n, k = kernel.whole(n), kernel.whole(k)
    if _natural(k) > _natural(n):
        return 0
    result = 1
    for step in range(min(k, n - k)):
        result = result * (n - step) // (step + 1)
    return result


@_stands_for(math.prod)
def prod(iterable: Any, /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


def _add_exactly(a: Any, b: Any) -> Any:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@_stands_for(math.fsum)
def fsum(iterable: Any, /) -> Any:
    """Exact for as long as two floats can hold the sum."""
    high = low = 0.0
    for item in iterable:
        high, error = _add_exactly(high, kernel.as_float(item))
        low, lost = _add_exactly(low, error)
        if lost != 0.0:
            kernel.give_up()
    return high + low if math.isfinite(high + low) else kernel.give_up()


@_stands_for(math.dist)
def dist(p: Any, q: Any, /) -> Any:
    result = 0.0
    for a, b in zip(p, q, strict=True):
        result = math.hypot(result, kernel.as_float(a) - kernel.as_float(b))
    return result


@_stands_for("statistics.fmean")
def fmean(data: Any) -> Any:
    data = list(data)
    return math.fsum(data) / len(data) if data else kernel.give_up()


@_stands_for("statistics.median")
def median(data: Any) -> Any:
    data = sorted(data)
    if not data:
        kernel.give_up()
    middle = len(data) // 2
    return data[middle] if len(data) % 2 else (data[middle - 1] + data[middle]) / 2
