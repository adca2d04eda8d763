"""`reduce`, `partial` and `cmp_to_key`."""

from __future__ import annotations

import functools
import gc
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.protocols import dispatch, iteration, unpacking
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const, known
from polars_gpu_udf.compiler.values.objects import Internal

_NOTHING = object()


@function(functools.reduce, inlined=True)
def reduce(combine: Any, iterable: Any, initial: Any = _NOTHING, /) -> Any:
    result: Any = None if initial is _NOTHING else (initial,)
    for item in iterable:
        result = (item if result is None else combine(result[0], item),)
    if result is None:
        raise TypeError
    return result[0]


@function(functools.partial, inlined=True, folds=False)
def partial(func: Any, /, *leading: Any, **named: Any) -> Any:
    if not callable(func):
        raise TypeError
    return lambda *args, **keywords: func(*leading, *args, **{**named, **keywords})


@special_method(functools.partial, "__call__")
def _call_partial(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    inner, leading, named = (t.look(getattr, callee, n) for n in ("func", "args", "keywords"))
    args = [*iteration.unroll(t, leading), *args]
    return dispatch.apply(t, inner, args, unpacking.keywords_of(t, named) | keywords)


special_method(functools.partial, "__get__")(lambda t, partial, instance, cls: partial)


@dataclass(frozen=True)
class Comparison(Internal):
    """A key for `sorted`, `min` and `max`, which call its function themselves."""

    function: Value


def _compared_by(key: Any) -> Any:
    """It shows no attribute for that. Once it has been called, it holds an object as well."""
    held = [each for each in gc.get_referents(key) if each is not type(key)]
    return held[0] if len(held) == 1 else None


@function(functools.cmp_to_key, folds=False, splits=False)
def cmp_to_key(t: Translator, mycmp: Value) -> Value:
    return const(Comparison(mycmp))


hooks.comparison.register(Comparison)(lambda t, key: known(key).function)


@hooks.comparison.register(type(functools.cmp_to_key(max)))
def _of_captured(t: Translator, key: Value) -> Value | None:
    compare = t.capture(_compared_by, key.kind)
    return None if compare.is_(NONE) else compare
