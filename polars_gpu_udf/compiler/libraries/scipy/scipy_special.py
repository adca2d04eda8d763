"""The common functions of `scipy.special`: its own loops on the CPU, and formulas on a GPU.

A formula takes floats that are not NaN. Where it raises, as at a pole, the row is left to SciPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from scipy import special

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.ir.code import type_of
from polars_gpu_udf.compiler.libraries.numpy import compiled, operands
from polars_gpu_udf.compiler.libraries.numpy.calls import doubles, in_python
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic.numbers import EXACT
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.vectors import core
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, INT64, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

F = TypeVar("F", bound=Callable[..., Any])

_ROOT_HALF, _ROOT_TWO, _HALF_ROOT_PI = math.sqrt(0.5), math.sqrt(2.0), math.sqrt(math.pi) / 2
_MAX_LOG, _MAX_GAMMA = 709.782712893384, 171.0


def _reports_errors() -> bool:
    return any(mode != "ignore" for name, mode in special.geterr().items() if name != "memory")


def evaluate(t: Translator, name: str, formula: Callable[..., Any], *args: Value) -> Value:
    """As a ufunc on doubles, or its formula. Other arguments would mean single precision."""
    if t.reads.get(_reports_errors):
        raise Unsupported(
            f"`{name}` while SciPy reports errors", advice="leave `scipy.special.errstate`"
        )
    if args and args[0].cls in (np.ndarray, list):
        return dispatch.invoke(t, _for_each, const(name), const(formula), *args)
    for value in args:
        t.give_up_if(value.is_(kinds.NONE))
        if value.actual not in (float, int, np.float64, np.int64):
            raise Unsupported(f"`{name}` of {kinds.describe(value)}")
        if value.cls is int:  # SciPy might compute with it as an integer, or as an object
            t.give_up_if(integers.outside(t, integers.of(t, value), -EXACT, EXACT))
    numbers = [floats.of(t, value) for value in args]
    if isinstance(formula, np.ufunc):
        return operands.scalar(t, compiled.item(t, formula, FLOAT64, *numbers), FLOAT64)
    with t.errors_give_up():
        return dispatch.invoke(t, as_double, const(formula), kinds.pack(*map(kinds.real, numbers)))


@operation()
def evaluated(t: Translator, name: Value, formula: Value, /, *args: Value) -> Value:
    if any(value.cls in (np.ndarray, list) for value in args):
        raise Unsupported(f"`{kinds.known(name)}` of several arrays")
    return evaluate(t, kinds.known(name), kinds.known(formula), *args)


def _for_each(name: Any, formula: Any, items: Any, *others: Any) -> Any:
    return np.array([evaluated(name, formula, x, *others) for x in doubles(items)], float)


def _of_series(t: Translator, name: str, formula: Any, s: Value, *others: Value) -> Value:
    """A Series takes a ufunc's call over, and keeps its nulls."""
    s = dispatch.method(t, s, "clone")
    if core.dtype_of(s) not in (FLOAT64, INT64):
        raise Unsupported(f"`{name}` of a Series of other things than 64-bit numbers")
    filled = core.combined(t, core.dtype_of(s), _or_one, s, cls=np.ndarray)
    results = evaluate(t, name, formula, filled, *others)
    return core.combined(t, FLOAT64, lambda t, x, y: Item(y.operand, x.valid), s, results)


def _or_one(t: Translator, x: Item) -> Item:
    return Item(t.select(x.valid, x.operand, type_of(x.operand)(1)))


@in_python(special.softmax)
def softmax(x: Any) -> Any:
    x = doubles(x)
    powers = np.exp(x - x.max()) if len(x) else kernel.give_up()
    return powers / powers.sum()


@in_python(special.logsumexp)
def logsumexp(a: Any) -> Any:
    kernel.inexact("`scipy.special.logsumexp`")
    a = doubles(a)
    if not len(a) or not np.isfinite(a).all():
        kernel.give_up()
    top = a.max()
    count = (a == top).sum()
    return np.log1p(np.where(a == top, 0.0, np.exp(a - top)).sum() / count) + np.log(count) + top


def as_double(formula: Any, numbers: Any) -> Any:
    for number in numbers:
        if math.isnan(number):
            return np.float64(math.nan)
    return np.float64(formula(*numbers))


def _ufunc(formula: F, name: str | None = None) -> F:
    real = getattr(special, name or formula.__name__)

    @function(real, folds=False)
    def stand_in(t: Translator, *args: Value) -> Value:
        if len(args) != real.nin:
            raise Unsupported(
                f"calling `scipy.special.{real.__name__}` with these arguments", Reason.CALL_OPTIONS
            )
        serve = _of_series if args[0].cls is pl.Series else evaluate
        return serve(t, f"scipy.special.{real.__name__}", formula if t.options.gpu else real, *args)

    return formula


for _name in "erf", "expm1", "log1p", "cbrt", "exp2", "gamma":
    _ufunc(getattr(math, _name))
_ufunc(math.lgamma, "gammaln")


# The normal distribution


@_ufunc
def erfc(x: float) -> float:
    """SciPy rounds `x * x` on its way, which moves the tail by hundreds of ulp. So does this."""
    if x < 1.0:
        return math.erfc(x)
    square = x * x
    if square > _MAX_LOG:
        return 0.0
    head = (x + 2.0**32) - 2.0**32  # its square is exact
    return math.erfc(x) * (1.0 + ((head * head - square) + (x - head) * (x + head)))


@_ufunc
def ndtr(x: float) -> float:
    return 0.5 * erfc(-x * _ROOT_HALF)


@_ufunc
def log_ndtr(x: float) -> float:
    if x >= -1.0:
        return math.log1p(-0.5 * erfc(x * _ROOT_HALF))
    if x > -35.0:
        return math.log(0.5 * math.erfc(-x * _ROOT_HALF))
    series, step = 1.0, 1.0 / (x * x)
    for odd in 11.0, 9.0, 7.0, 5.0, 3.0, 1.0:
        series = 1.0 - odd * step * series
    return math.log(series / math.sqrt(math.tau)) - math.log(-x) - 0.5 * x * x


def _invert(y: float, rest: float) -> float:
    """The `x` with `erf(x) == y` and `erfc(x) == rest`, of which the smaller is exact.

    Newton's method, from Winitzki's estimate, which is good to three digits.
    """
    if rest <= 0.0:
        return math.inf if rest == 0.0 else math.nan
    if rest < 1e-300:
        kernel.give_up()
    log = math.log(rest * (1.0 + y))
    middle = 4.33 + 0.5 * log
    x = y * _HALF_ROOT_PI if y < 0.1 else math.sqrt(math.sqrt(middle**2 - log / 0.147) - middle)
    for _ in range(4):
        if y < 0.5:
            error = y - math.erf(x)
        else:
            tail = math.erfc(x)
            error = math.log(tail / rest) * tail
        x += error * _HALF_ROOT_PI * math.exp(x * x)
    return x


@_ufunc
def erfinv(y: float) -> float:
    return math.copysign(_invert(abs(y), 1.0 - abs(y)), y)


@_ufunc
def erfcinv(y: float) -> float:
    return math.copysign(_invert(abs(1.0 - y), min(y, 2.0 - y)), 1.0 - y if y != 1.0 else -1.0)


@_ufunc
def ndtri(p: float) -> float:
    return -_ROOT_TWO * erfcinv(2.0 * p)


# Logistic functions, and those of information theory


@_ufunc
def expit(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x)) if -x <= _MAX_LOG else 0.0


@_ufunc
def log_expit(x: float) -> float:
    return x - math.log1p(math.exp(x)) if x < 0.0 else -math.log1p(math.exp(-x))


@_ufunc
def logit(p: float) -> float:
    if not 0.0 < p < 1.0:
        return -math.inf if p == 0.0 else math.inf if p == 1.0 else math.nan
    if 0.3 <= p <= 0.65:
        return math.log1p(2.0 * p - 1.0) - math.log1p(1.0 - 2.0 * p)
    return math.log(p / (1.0 - p))


@_ufunc
def xlogy(x: float, y: float) -> float:
    return x * math.log(y) if x else 0.0


@_ufunc
def xlog1py(x: float, y: float) -> float:
    return x * math.log1p(y) if x else 0.0


@_ufunc
def entr(x: float) -> float:
    return -x * math.log(x) if x > 0.0 else 0.0 if x == 0.0 else -math.inf


@_ufunc
def rel_entr(x: float, y: float) -> float:
    if x <= 0.0 or y <= 0.0:
        return 0.0 if x == 0.0 and y >= 0.0 else math.inf
    if not 1e-300 < x / y < 1e300:
        kernel.give_up()
    return x * (math.log1p((x - y) / y) if 0.5 < x / y < 2.0 else math.log(x / y))


@_ufunc
def huber(delta: float, r: float) -> float:
    if delta < 0.0:
        return math.inf
    return 0.5 * r * r if abs(r) <= delta else delta * (abs(r) - 0.5 * delta)


@_ufunc
def boxcox(x: float, power: float) -> float:
    return math.log(x) if abs(power) < 1e-19 else math.expm1(power * math.log(x)) / power


# Counting


def _moderate(a: float, b: float) -> None:
    if not (1e-100 < a < 1e6 * b < math.inf and 1e-100 < b < 1e6 * a):
        kernel.give_up()


@_ufunc
def betaln(a: float, b: float) -> float:
    _moderate(a, b)
    if a + b < _MAX_GAMMA:
        return math.log(math.gamma(max(a, b)) / math.gamma(a + b) * math.gamma(min(a, b)))
    return math.lgamma(max(a, b)) + (math.lgamma(min(a, b)) - math.lgamma(a + b))


@_ufunc
def beta(a: float, b: float) -> float:
    _moderate(a, b)
    if a + b >= _MAX_GAMMA:  # SciPy's own result is then good to only ten digits or so
        kernel.give_up()
    return math.gamma(max(a, b)) / math.gamma(a + b) * math.gamma(min(a, b))


@_ufunc
def binom(n: float, k: float) -> float:
    """For few factors, the same product as SciPy's, since users take it for a whole number."""
    if not (n.is_integer() and k.is_integer() and 0.0 <= k <= n and min(k, n - k) < 20.0):
        kernel.give_up()
    k, above, below = min(k, n - k), 1.0, 1.0
    for step in range(1, int(k) + 1):
        above, below = above * (step + n - k), below * step
        if above > 1e50:
            above, below = above / below, 1.0
    return above / below


@function(special.comb, inlined=True, folds=False)
def comb(N: Any, k: Any, *, exact: Any = False) -> Any:
    if not exact:
        return special.binom(N, k) if 0 <= k <= N else np.float64(0.0)
    if not (isinstance(N, int) and isinstance(k, int)):
        kernel.give_up()
    return math.comb(N, k) if 0 <= k <= N else 0


@function(special.factorial, inlined=True, folds=False)
def factorial(n: Any, exact: Any = False) -> Any:
    if not exact:
        return np.float64(0.0) if n < 0 else special.gamma(n + 1)
    if not isinstance(n, int):
        kernel.give_up()
    return math.factorial(n) if n >= 0 else 0


@_ufunc
def digamma(x: float) -> float:
    if x <= 0.0:
        kernel.give_up()
    shift = 0.0
    while x < 10.0:
        shift, x = shift + 1.0 / x, x + 1.0
    series, step = 0.0, 1.0 / (x * x)
    for term in 1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12:  # B(2n) / 2n
        series = (series + term) * step
    return math.log(x) - 0.5 / x - series - shift
