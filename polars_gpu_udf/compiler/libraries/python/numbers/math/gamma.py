"""`gamma` and `lgamma`. CPython does not use the C library's, but Lanczos' approximation.

The same roundings in the same order give its bits. The formulas are plain Python, so they are also
run here, to learn whether this interpreter's compiler kept that order.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

# The approximation's parameter, and its rational function for 13 terms, from the constant up
_G = 6.024680040776729583740234375
_NUMERATOR = (
    *(23531376880.41076, 42919803642.6491, 35711959237.35567, 17921034426.03721),
    *(6039542586.352028, 1439720407.3117216, 248874557.86205417, 31426415.585400194),
    *(2876370.6289353725, 186056.26539522348, 8071.672002365816, 210.82427775157936),
    2.5066282746310002,
)
_DENOMINATOR = (
    *(0.0, 39916800.0, 120543840.0, 150917976.0, 105258076.0, 45995730.0, 13339535.0),
    *(2637558.0, 357423.0, 32670.0, 1925.0, 66.0, 1.0),
)
_TERMS = tuple(zip(_NUMERATOR, _DENOMINATOR, strict=True))
_LOG_PI = 1.1447298858494002
_NEAR_ZERO = 0.01  # below this, the last bit of a logarithm shows in the 13th digit of `lgamma`


def _series(x: float) -> float:
    above = below = 0.0
    if x < 5.0:
        for a, b in _TERMS[::-1]:
            above, below = above * x + a, below * x + b
    else:
        for a, b in _TERMS:
            above, below = above / x + a, below / x + b
    return above / below


def _sine_of_half_turns(size: float) -> float:
    rest = math.fmod(size, 2.0)
    quarter = math.floor(2.0 * rest + 0.5) if rest >= 0.25 else 0
    if quarter % 2:
        return math.cos(math.pi * (rest - 0.5 * quarter)) * (2 - quarter)
    return math.sin(math.pi * (1.0 - rest if quarter == 2 else rest - 0.5 * quarter))


def _gamma(x: float) -> float:
    if x != x or x == math.inf:
        return x
    if x <= 0.0 and (x == -math.inf or x.is_integer()):
        raise ValueError
    if x <= 23.0 and x.is_integer():
        result = 1.0
        for factor in range(2, int(x)):
            result *= factor
        return result
    size = abs(x)
    if size < 1e-20:
        result = 1.0 / x
    elif size > 200.0:
        result = 0.0 / -_sine_of_half_turns(size) if x < 0.0 else math.inf
    else:
        base = size + (_G - 0.5)
        lost = base - max(size, _G - 0.5) - min(size, _G - 0.5)
        share, series, growth = lost * _G / base, _series(size), math.exp(base)
        power = math.pow(base, size - 0.5 if size < 140.0 else size / 2.0 - 0.25)
        again = 1.0 if size < 140.0 else power
        if x < 0.0:
            result = -math.pi / _sine_of_half_turns(size) / size * growth / series
            result = (result - share * result) / power / again
        else:
            result = series / growth
            result = (result + share * result) * power * again
    if math.isinf(result):
        raise OverflowError
    return result


def _lgamma(x: float) -> float:
    size = abs(x)
    if not size < math.inf:
        return size
    if x <= 2.0 and x.is_integer():
        if x <= 0.0:
            raise ValueError
        return 0.0
    if size < 1e-20:
        return -math.log(size)
    result = math.log(_series(size)) - _G + (size - 0.5) * (math.log(size + _G - 0.5) - 1.0)
    if x < 0.0:
        result = _LOG_PI - math.log(abs(_sine_of_half_turns(size))) - math.log(size) - result
    if math.isinf(result):
        raise OverflowError
    return result


@functools.cache
def _agrees(real: Callable[[float], float], formula: Callable[[float], float]) -> bool:
    return all(formula(x) == real(x) for x in (n * 0.731 + 0.1 for n in range(-20, 40)))


def _serve(real: Any, formula: Any, t: Translator, value: Value, /) -> Value:
    if not _agrees(real, formula):
        t.outputs.inexact.add(f"`math.{real.__name__}`")
    x = floats.of(t, value)
    result = floats.of(t, dispatch.invoke(t, formula, kinds.real(t.variable(x))))
    if formula is _lgamma and t.options.gpu:
        t.give_up_if((floats.magnitude(t, result) < _NEAR_ZERO) & t.ne(x, 1.0) & t.ne(x, 2.0))
    return kinds.real(result)


function(math.gamma)(functools.partial(_serve, math.gamma, _gamma))
function(math.lgamma)(functools.partial(_serve, math.lgamma, _lgamma))
