"""The functions of `math`, but for those of `gamma`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.ir.code import Operand, Part
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.runtime.arithmetic import numbers, roundings
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.numbers.floats import is_finite, is_infinite, is_nan, magnitude
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, boolean, is_lookalike, real

Test = Callable[[Translator, Operand], Operand]


# The arguments for which each function raises ValueError
_OUT_OF_DOMAIN: dict[str, Test] = {
    **dict.fromkeys(("sin", "cos", "tan"), is_infinite),
    **dict.fromkeys(("asin", "acos"), lambda t, x: magnitude(t, x) > 1.0),
    **dict.fromkeys(("log", "log2", "log10"), lambda t, x: x <= 0.0),
    **dict.fromkeys(("atan", "tanh", "asinh", "erf", "erfc", "cbrt", "fabs"), lambda t, x: False),
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh"), lambda t, x: False),
    **dict.fromkeys(("degrees", "radians"), lambda t, x: False),
    "sqrt": lambda t, x: x < 0.0,
    "log1p": lambda t, x: x <= -1.0,
    "acosh": lambda t, x: x < 1.0,
    "atanh": lambda t, x: magnitude(t, x) >= 1.0,
}
_MAY_OVERFLOW = {"exp", "exp2", "expm1", "sinh", "cosh"}
_FACTORS = {"degrees": 180.0 / math.pi, "radians": math.pi / 180.0}


def evaluate(t: Translator, name: str, *args: Operand) -> Part:
    """The function of that name as C has it, with NaN or an infinity for errors."""
    x = args[0]
    if name in _FACTORS:
        return x * _FACTORS[name]
    if hasattr(p, name):
        return t.call(getattr(p, name), *args)
    result = t.call(p.libm(name, len(args)), *args)
    if not t.options.gpu:
        return result
    if name in ("log2", "log10"):
        return t.call(roundings.snap_logarithm, result, x, float(name[3:]))
    if name == "exp2":
        return t.call(roundings.snap_power, result, 2.0, x)
    return t.call(roundings.snap_cube_root, result, x) if name == "cbrt" else result


def _unary(name: str, t: Translator, value: Value, /) -> Value:
    x = floats.of(t, value)
    t.throw_if(_OUT_OF_DOMAIN[name](t, x), ValueError)
    result = evaluate(t, name, x)
    if name in _MAY_OVERFLOW:
        t.throw_if(is_infinite(t, result) & is_finite(t, x), OverflowError)
    return real(result)


def _to_whole(name: str, t: Translator, value: Value, /) -> Value:
    if own := dispatch.own_special(value.actual, f"__{name}__"):
        return own(t, value)
    if value.cls is not float and not is_lookalike(value):
        return integers.of(t, value)
    t.give_up_if(name == "trunc" and not issubclass(value.actual, float))
    return floats.to_integer(t, evaluate(t, name, floats.of(t, value)))


def _predicate(test: Test, t: Translator, value: Value, /) -> Value:
    t.throw_if(t.catcher is not None and value.actual is str, TypeError)
    return boolean(test(t, floats.of(t, value)))


def _binary(name: str, t: Translator, a: Value, b: Value, /) -> Value:
    x, y = floats.of(t, a), floats.of(t, b)
    if name in ("fmod", "remainder"):
        impossible = (is_infinite(t, x) | t.eq(y, 0.0)) & t.not_(is_nan(t, x) | is_nan(t, y))
        t.throw_if(impossible, ValueError)
    return real(evaluate(t, name, x, y))


PREDICATES: dict[str, Test] = {"isnan": is_nan, "isinf": is_infinite, "isfinite": is_finite}

for _name in _OUT_OF_DOMAIN.keys() - {"log"}:
    function(getattr(math, _name))(functools.partial(_unary, _name))
for _name in ("floor", "ceil", "trunc"):
    function(getattr(math, _name))(functools.partial(_to_whole, _name))
for _name in ("atan2", "copysign", "fmod", "remainder", "nextafter"):
    function(getattr(math, _name))(functools.partial(_binary, _name))
for _name, _test in PREDICATES.items():
    function(getattr(math, _name))(functools.partial(_predicate, _test))


@function(math.log)
def log(t: Translator, value: Value, base: Value | None = None, /) -> Value:
    result = _unary("log", t, value)
    if base is None:
        return result
    divisor = _unary("log", t, base).operand
    t.throw_if(t.eq(divisor, 0.0), ZeroDivisionError)
    quotient = result.operand / divisor
    if t.options.gpu:  # `int(log(x, 10))` hangs on the last bit, which only the host's libm knows
        nearest = t.call(p.rint, quotient)
        t.give_up_if((magnitude(t, quotient - nearest) < 1e-13) & (magnitude(t, nearest) > 1.0))
    return real(quotient)


@function(math.pow)
def pow_(t: Translator, a: Value, b: Value, /) -> Value:
    return real(floats.power(t, floats.of(t, a), floats.of(t, b), as_operator=False))


@operation()
def length_of(t: Translator, coordinates: Value, /) -> Value:
    """The length of a vector of floats, rounded once as in every version of CPython."""
    high, low, largest = (t.variable(0.0) for _ in range(3))

    def take(coordinate: Value) -> None:
        size = magnitude(t, floats.of(t, coordinate))
        sums = t.call(roundings.add_square, high, low, size)
        t.assign(high, sums[0])
        t.assign(low, sums[1])
        t.assign(largest, t.select(size > largest, size, largest))

    iteration.iterate(t, coordinates, take)
    is_plain = is_infinite(t, largest) | t.eq(largest, 0.0) | is_nan(t, high)
    plain = t.select(is_infinite(t, largest), largest, high)
    result = t.select(is_plain, plain, t.call(roundings.rounded_root, high, low))
    t.give_up_if(result < 0.0)
    return real(result)


@function(math.hypot)
def hypot(t: Translator, *values: Value) -> Value:
    return length_of(t, kinds.pack(*(real(floats.of(t, value)) for value in values)))


@function(math.gcd)
def gcd(t: Translator, *values: Value) -> Value:
    result: Operand = 0
    for value in values:
        size = integers.word(t, integers.absolute(t, integers.of(t, value)))
        result = t.call(numbers.gcd, result, size)
    return kinds.integer(result, 0)


@function(math.modf)
def modf(t: Translator, value: Value, /) -> Value:
    x = floats.of(t, value)
    whole = t.call(p.trunc, x)
    fraction = t.call(p.copysign, t.select(is_infinite(t, x), 0.0, x - whole), x)
    return kinds.pack(real(fraction), real(whole))


@function(math.frexp)
def frexp(t: Translator, value: Value, /) -> Value:
    x = floats.of(t, value)
    t.give_up_if((magnitude(t, x) < 2.0**-1022) & t.ne(x, 0.0))
    bits, special = t.call(p.float_bits, x), t.eq(x, 0.0) | t.not_(is_finite(t, x))
    exponent = t.select(special, 0, (bits >> 52 & 0x7FF) - 1022)
    mantissa = t.call(p.bits_float, bits - (exponent << 52))
    return kinds.pack(real(mantissa), kinds.integer(exponent, -1022, 1024))


@function(math.ldexp)
def ldexp(t: Translator, value: Value, exponent: Value, /) -> Value:
    x, n = floats.of(t, value), integers.word(t, exponent)
    t.give_up_if((n < -1022) | (n > 1023) | is_lookalike(exponent))
    result = x * t.call(p.bits_float, (n + 1023) << 52)
    t.throw_if(is_infinite(t, result) & is_finite(t, x), OverflowError)
    return real(result)


# The functions of integers and iterables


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


@_stands_for(math.perm, grows=True)
def perm(n: Any, k: Any = None, /) -> Any:
    n, k = kernel.whole(n), kernel.whole(n if k is None else k)
    if _natural(k) > _natural(n):
        return 0
    result = 1
    for factor in range(n, n - k, -1):
        result *= factor
    return result


@_stands_for(math.factorial, grows=True)
def factorial(n: Any, /) -> Any:
    return perm(n)


@_stands_for(math.comb, grows=True)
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
    p, q = (tuple(point) if kernel.is_iterator(point) else point for point in (p, q))
    pairs = zip(p, q, strict=True)
    return length_of(kernel.as_float(a) - kernel.as_float(b) for a, b in pairs)


def _hypot_of(items: Any, /) -> Any:
    return length_of(kernel.as_float(item) for item in items)


def _gcd_of(items: Any, /) -> Any:
    result = 0
    for item in items:
        result = math.gcd(result, item)
    return result


def _lcm_of(items: Any, /) -> Any:
    result = 1
    for item in items:
        result = math.lcm(result, item)
    return result


hooks.with_any_number.update({math.hypot: _hypot_of, math.gcd: _gcd_of, math.lcm: _lcm_of})
