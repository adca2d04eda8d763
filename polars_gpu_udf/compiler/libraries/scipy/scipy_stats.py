"""`scipy.stats`: `norm`, frozen or not, and the common statistics of an array."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special, stats

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, method, special_method
from polars_gpu_udf.compiler.libraries.numpy import fitting
from polars_gpu_udf.compiler.libraries.numpy.calls import doubles, in_python, one_of
from polars_gpu_udf.compiler.libraries.scipy.scipy_special import evaluate
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, describe

_NORMAL, _FROZEN = type(stats.norm), type(stats.norm())
_ROOT_TAU = math.sqrt(math.tau)
_LOG_ROOT_TAU = float(np.log(_ROOT_TAU))
_DEFAULTS = {"loc": 0.0, "scale": 1.0}

_FORMULAS: dict[str, Any] = {
    "pdf": lambda z, scale: np.exp(-(z * z) / 2.0) / _ROOT_TAU / scale,
    "logpdf": lambda z, scale: -(z * z) / 2.0 - _LOG_ROOT_TAU - np.log(scale),
    "cdf": lambda z, scale: special.ndtr(z),
    "sf": lambda z, scale: special.ndtr(-z),
    "logcdf": lambda z, scale: 0.0 if z == math.inf else special.log_ndtr(z),
    "logsf": lambda z, scale: 0.0 if z == -math.inf else special.log_ndtr(-z),
}


def _of_a_point(formula: Any) -> Any:
    def at(x: Any, loc: Any, scale: Any) -> Any:
        z = np.divide(np.subtract(x, loc), scale)
        return formula(z, scale) if scale > 0.0 else np.float64(math.nan)

    return at


def _of_a_share(sign: float) -> Any:
    return lambda q, loc, scale: (
        sign * special.ndtri(q) * scale + loc if scale > 0.0 else np.float64(math.nan)
    )


_METHODS = {name: _of_a_point(formula) for name, formula in _FORMULAS.items()}
_METHODS |= {"ppf": _of_a_share(1.0), "isf": _of_a_share(-1.0)}


class Frozen:
    """What `norm(loc, scale)` gives in a kernel. Its items are those two."""


def _freeze(args: tuple[Value, ...], named: Keywords) -> Value:
    given = dict(zip(_DEFAULTS, args, strict=False))
    if len(given) < len(args) or not set(named) <= _DEFAULTS.keys() - given:
        raise Unsupported("calling `scipy.stats.norm` with these arguments", Reason.CALL_OPTIONS)
    given |= named
    return kinds.unrolled(Frozen, (given.get(n) or const(v) for n, v in _DEFAULTS.items()))


def _apply(name: str, t: Translator, frozen: Value, x: Value, /) -> Value:
    x = dispatch.method(t, x, "to_numpy") if x.cls is pl.Series else x
    compute = functools.partial(evaluate, t, f"norm.{name}", _METHODS[name])
    return t.cases(compute, x, *frozen.items)


def _of_distribution(
    name: str, t: Translator, dist: Value, /, *args: Value, **named: Value
) -> Value:
    if dist.actual is not _NORMAL:
        raise Unsupported(f"`{name}` of {describe(dist)}, which is not `scipy.stats.norm`,")
    first = "q" if name in ("ppf", "isf") else "x"
    x, *rest = (named.pop(first), *args) if first in named and not args else args or [kinds.NONE]
    return _apply(name, t, _freeze(tuple(rest), named), x)


def _parameter(frozen: Any, name: str) -> Any:
    return (_DEFAULTS | dict(zip(_DEFAULTS, frozen.args, strict=False)) | frozen.kwds)[name]


def _distribution(frozen: Any) -> type:
    return type(frozen.dist)


@hooks.captured.register(_FROZEN)
def _captured(t: Translator, frozen: Value) -> Value:
    if t.reads.get(_distribution, frozen.kind) is not _NORMAL:
        return Value(kinds.Foreign("a distribution other than `scipy.stats.norm`"))
    return kinds.unrolled(Frozen, (t.capture(_parameter, frozen.kind, name) for name in _DEFAULTS))


special_method(_NORMAL, "__call__")(lambda t, dist, args, named: _freeze(tuple(args), named))
for _name in _METHODS:
    function(getattr(_NORMAL, _name), folds=False)(functools.partial(_of_distribution, _name))
    method(Frozen, _name, folds=False)(functools.partial(_apply, _name))


# Statistics


def _sample(items: Any) -> Any:
    """SciPy has rules of its own, and warnings, for the samples that are left to it."""
    kernel.inexact("the statistics of `scipy.stats`")
    a = doubles(items)
    if len(a) < 2 or not (np.abs(a) < 1e50).all():
        kernel.give_up()
    return a


def _deviations(items: Any) -> Any:
    a = _sample(items)
    gaps = a - (mean := a.mean())
    return gaps if np.abs(gaps).max() > 1e-9 * abs(mean) + 1e-50 else kernel.give_up()


@in_python(stats.zscore)
def zscore(a: Any, *, ddof: Any = 0) -> Any:
    gaps = _deviations(a)
    return gaps / np.sqrt((gaps * gaps).sum() / (len(gaps) - one_of(ddof, "ddof", 0, 1)))


@in_python(stats.sem)
def sem(a: Any, *, ddof: Any = 1) -> Any:
    a = _sample(a)
    return a.std(ddof=ddof) / len(a) ** 0.5


@in_python(stats.skew)
def skew(a: Any, *, bias: Any = True) -> Any:
    gaps = _deviations(a)
    n, squares = len(gaps), gaps * gaps
    result = (squares * gaps).mean() / squares.mean() ** 1.5
    return result if bias or n < 3 else ((n - 1.0) * n) ** 0.5 / (n - 2.0) * result


@in_python(stats.kurtosis)
def kurtosis(a: Any, *, fisher: Any = True, bias: Any = True) -> Any:
    gaps = _deviations(a)
    n, squares = len(gaps), gaps * gaps
    result = (squares * squares).mean() / squares.mean() ** 2
    if not bias and n > 3:
        result = ((n * n - 1.0) * result - 3.0 * (n - 1) ** 2) / ((n - 2) * (n - 3)) + 3.0
    return result - 3 if fisher else result


@in_python(stats.entropy)
def entropy(pk: Any, *, base: Any = None) -> Any:
    weights = _sample(pk)
    if base is not None and not base > 1:
        kernel.give_up()
    total = special.entr(weights / weights.sum()).sum()
    return total if base is None else total / math.log(base)


class Regression(NamedTuple):
    """What `linregress` gives in a kernel. The last two can be unpacked, but not looked at."""

    slope: Any
    intercept: Any
    rvalue: Any
    pvalue: Any
    stderr: Any


@function(stats.linregress, folds=False)
def linregress(t: Translator, x: Value, y: Value) -> Value:
    t.outputs.inexact.add("`scipy.stats.linregress`")
    unknown = (Value(kinds.Foreign(f"`{n}` of `linregress`")) for n in Regression._fields[3:])
    return kinds.unrolled(Regression, [*dispatch.invoke(t, fitting.line, x, y).items, *unknown])
