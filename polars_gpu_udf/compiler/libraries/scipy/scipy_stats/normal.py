"""`scipy.stats.norm`, frozen or not."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import polars as pl
from scipy import special, stats

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, method, special_method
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
