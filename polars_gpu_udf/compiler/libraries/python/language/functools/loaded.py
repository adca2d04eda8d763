"""A cached function that does not compile, as one that loads a file: rows get what it holds."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import watch
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.libraries.python.language.functools import filled
from polars_gpu_udf.compiler.types.collections import dicts, growing
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Static, Value, const


def _result_for(cached: Any, names: tuple[str, ...], *given: Any) -> Any:
    """Of the arguments, the last have the names."""
    split = len(given) - len(names)
    wanted = [*given[:split], *(x for pair in zip(names, given[split:], strict=True) for x in pair)]
    wanted += map(type, given) if cached.cache_parameters()["typed"] else ()
    marks = [*map(kinds.identify, wanted)]
    for key, result in zip(*filled.entries(cached), strict=True):
        parts = [*key] if type(key) is tuple else [key]
        del parts[split : split + bool(names)]  # it sets the keywords apart
        if len(parts) == len(marks) and [*map(kinds.identify, parts)] == marks:
            return result
    return MISSING


def for_constants(t: Translator, cached: Value, args: list[Value], named: Keywords) -> Value | None:
    """The cached result, if all arguments are known now and there is one."""
    given = [value.kind for value in (*args, *named.values())]
    if not all(isinstance(kind, Static | Captured) for kind in given):
        return None
    passed = (kind.value if isinstance(kind, Static) else kind for kind in given)
    result = t.capture(_result_for, cached.kind, tuple(named), *passed)
    return None if result.is_(const(MISSING)) else result


def _as_dict(cached: Any) -> dict[Any, Any]:
    """Without the entries that only keywords or objects would find."""
    if watch.is_full(cached):
        return {}
    return {
        key: result
        for key, result in zip(*filled.entries(cached), strict=True)
        if all(map(kinds.is_scalar, key if type(key) is tuple else [key]))
    }


watch.CACHES[filled.CACHED] = _as_dict


def for_the_row(t: Translator, cached: Value, args: list[Value], named: Keywords) -> Value | None:
    """Rows with arguments that it has not had yet are left to the interpreter."""
    if named or t.reads.get(filled.is_typed, cached.kind):
        return None
    hits = t.capture(watch.hits, cached.kind)

    def look_up(*each: Value) -> Value:
        is_own_key = len(each) == 1 and each[0].actual in (int, str)
        key = each[0] if is_own_key else kinds.pack(*each)
        return dicts.look_up(t, hits, key, lambda: growing.miss(t))

    return t.cases(look_up, *args)
