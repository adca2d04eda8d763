"""`scipy.stats.norm` on single numbers, frozen or not."""

from __future__ import annotations

import functools
import math
from typing import Any

from scipy import stats

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.dispatch import Keywords
from polars_gpu_udf.frontend.kinds import Value, const, describe
from polars_gpu_udf.frontend.registry import function, method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.stdlib.scipy_special import evaluate, log_ndtr, ndtr, ndtri

_NORMAL, _FROZEN = type(stats.norm), type(stats.norm())
_ROOT_TAU = math.sqrt(math.tau)
_DEFAULTS = {"loc": 0.0, "scale": 1.0}

_FORMULAS: dict[str, Any] = {
    "pdf": lambda z, scale: math.exp(-(z * z) / 2.0) / _ROOT_TAU / scale,
    "logpdf": lambda z, scale: -(z * z) / 2.0 - math.log(_ROOT_TAU) - math.log(scale),
    "cdf": lambda z, scale: ndtr(z),
    "sf": lambda z, scale: ndtr(-z),
    "logcdf": lambda z, scale: 0.0 if z == math.inf else log_ndtr(z),
    "logsf": lambda z, scale: 0.0 if z == -math.inf else log_ndtr(-z),
}


def _of_a_point(formula: Any) -> Any:
    return lambda x, loc, scale: formula((x - loc) / scale, scale) if scale > 0.0 else math.nan


def _of_a_share(sign: float) -> Any:
    return lambda q, loc, scale: sign * ndtri(q) * scale + loc if scale > 0.0 else math.nan


_METHODS = {name: _of_a_point(formula) for name, formula in _FORMULAS.items()}
_METHODS |= {"ppf": _of_a_share(1.0), "isf": _of_a_share(-1.0)}


class Frozen:
    """What `norm(loc, scale)` gives in a kernel. Its items are those two."""


def _freeze(args: tuple[Value, ...], named: Keywords) -> Value:
    given = dict(zip(_DEFAULTS, args, strict=False))
    if len(given) < len(args) or not set(named) <= _DEFAULTS.keys() - given:
        raise Unsupported("calling `scipy.stats.norm` with these arguments")
    given |= named
    return kinds.unrolled(Frozen, (given.get(n) or const(v) for n, v in _DEFAULTS.items()))


def _apply(name: str, t: Translator, frozen: Value, x: Value, /) -> Value:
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


@slot(_FROZEN, "captured")
def _captured(t: Translator, frozen: Value) -> Value:
    if t.reads.get(_distribution, frozen.kind) is not _NORMAL:
        return Value(kinds.Foreign("a distribution other than `scipy.stats.norm`"))
    return kinds.unrolled(Frozen, (t.capture(_parameter, frozen.kind, name) for name in _DEFAULTS))


slot(_NORMAL, "__call__")(lambda t, dist, args, named: _freeze(tuple(args), named))
for _name in _METHODS:
    function(getattr(_NORMAL, _name), folds=False)(functools.partial(_of_distribution, _name))
    method(Frozen, _name, folds=False)(functools.partial(_apply, _name))
