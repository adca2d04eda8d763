"""`reduce` and `partial`."""

from __future__ import annotations

import functools
from typing import Any

from polars_gpu_udf.frontend import dispatch, iteration, unpacking
from polars_gpu_udf.frontend.dispatch import Keywords
from polars_gpu_udf.frontend.kinds import Value
from polars_gpu_udf.frontend.registry import function, slot
from polars_gpu_udf.frontend.rows import Translator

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


@slot(functools.partial, "__call__")
def _call_partial(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    inner, leading, named = (
        t.capture(getattr, callee.kind, n) for n in ("func", "args", "keywords")
    )
    args = [*iteration.unroll(t, leading), *args]
    return dispatch.apply(t, inner, args, unpacking.keywords_of(t, named) | keywords)


slot(functools.partial, "__get__")(lambda t, partial, instance, cls: partial)
