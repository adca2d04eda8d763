"""`cache` and `lru_cache`.

One that the function makes is a dict. For a captured one, rows call what it wraps, and keep a memo
of their own only for its recursion. `filled` sees that this changes no answer.
"""

from __future__ import annotations

import enum
import functools
import inspect
import types
from collections.abc import Hashable
from typing import Any, NoReturn

from polars_gpu_udf.compiler.calls import branches, outcomes
from polars_gpu_udf.compiler.emission import scratch_fields
from polars_gpu_udf.compiler.emission.translator import CONTEXT, Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, operation, special_method
from polars_gpu_udf.compiler.libraries.python.language.functools import filled, loaded
from polars_gpu_udf.compiler.libraries.python.language.functools.filled import CACHED
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Restart, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.types.collections import containers, dicts
from polars_gpu_udf.compiler.types.objects import functions
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Captured,
    Heap,
    Union,
    Unrolled,
    Value,
    const,
    describe,
)
from polars_gpu_udf.compiler.values.objects import Function, Partial

_STARS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


# Made inside the function


def _key_of(args: Any, keywords: Any, typed: Any) -> Any:
    """A lone `int` or `str` is its own key, so that `f(1)` and `f(1.0)` are kept apart."""
    if keywords or typed:
        kernel.refuse("a cached function with keywords or `typed`, unless it is captured,")
    return args, len(args) == 1 and kernel.is_exactly(args[0], int)


def _with_memo(inner: Any, maxsize: Any, typed: Any) -> Any:
    memo: dict[Any, Any] = {}

    def remembering(*args: Any, **keywords: Any) -> Any:
        key = _key_of(args, keywords, typed)
        if key not in memo:
            memo[key] = inner(*args)
            if maxsize is not None and len(memo) > maxsize:
                kernel.give_up()  # it would have to forget one
        return memo[key]

    return remembering


@function(functools.cache, inlined=True, folds=False)
def cache(user_function: Any, /) -> Any:
    return _with_memo(user_function, None, False)


@function(functools.lru_cache, inlined=True, folds=False)
def lru_cache(maxsize: Any = 128, typed: Any = False) -> Any:
    if is_function(maxsize):
        return _with_memo(maxsize, 128, typed)
    limit = None if maxsize is None else kernel.constant(maxsize)
    return lambda inner: _with_memo(inner, limit, typed)


@operation()
def is_function(t: Translator, value: Value, /) -> Value:
    return const(value.cls in (Function, types.FunctionType))


# Captured


def _is_warm(cached: Any) -> bool:
    """Whether it takes no arguments, and has its result already."""
    code = getattr(cached.__wrapped__, "__code__", None)
    takes_none = code and not (code.co_argcount or code.co_kwonlyargcount or code.co_flags & _STARS)
    return bool(takes_none and cached.cache_info().currsize)


def _result_of(cached: Any) -> Any:
    return cached()


def _check_hashable(t: Translator, argument: Value) -> None:
    for kind in outcomes.within(t, argument.kind):
        if isinstance(kind, Union):
            continue
        found = registry.find(registry.SPECIAL_METHODS, kind.cls, "__hash__")
        is_own = isinstance(kind, Unrolled | Heap) and not issubclass(kind.cls, tuple)
        is_sure = bool(found and (found.entry or found.owner is object))
        is_sure |= kinds.is_scalar_class(kind.cls) or issubclass(kind.cls, enum.Enum | frozenset)
        if is_own or not is_sure:
            raise Unsupported(f"passing {describe(Value(kind))} to a cached function")


@special_method(CACHED, "__call__")
def _call_cached(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    if not (args or keywords) and t.reads.get(_is_warm, callee.kind):
        return t.capture(_result_of, callee.kind)
    is_package, site = t.reads.get(_is_of_a_package, callee.kind), t.site("cached")
    refusal = t.choices.refused.get(site)
    if (is_package or refusal) and (found := loaded.for_constants(t, callee, args, keywords)):
        return found
    if refusal is not None:
        is_filled = branches.may_watch(t) or is_package
        is_filled = is_filled and t.reads.get(_is_filled, callee.kind)
        if is_filled and (found := loaded.for_the_row(t, callee, args, keywords)):
            return found
        raise refusal.again()
    try:
        return _computed(t, callee, args, keywords, is_package=is_package)
    except Unsupported as problem:
        may_go_away = t.inference.changed or not (t.is_last_resort and t.may_skip_branches)
        if (
            may_go_away
            or not problem.locations
            or problem.reason in (Reason.TOO_LARGE, Reason.NOT_CONSTANT)
        ):
            raise
        problem.is_cached = True
        t.outputs.final_checks.pop(callee.kind, None)  # the next pass notes its other calls again
        t.choices.refused[site], t.inference.changed = problem, True
        raise Restart from None


def _is_of_a_package(cached: Any) -> bool:
    code = getattr(cached.__wrapped__, "__code__", None)
    return code is not None and origins.is_third_party(origins.of_code(code))


def _is_filled(cached: Any) -> bool:
    return bool(cached.cache_info().currsize)


def _computed(
    t: Translator, callee: Value, args: list[Value], keywords: Keywords, *, is_package: bool
) -> Value:
    t.effects.read([CONTEXT])
    if not t.env[CONTEXT].is_(NONE):  # its cache may hold a result from another context
        raise Unsupported("calling a cached function inside `localcontext`", Reason.CALL)
    for argument in (*args, *keywords.values()):
        _check_hashable(t, argument)
    audit = filled.audit_for(t, callee, args, keywords)
    inner, key = t.capture(getattr, callee.kind, "__wrapped__"), (CACHED, id(t.object_of(callee)))
    if key in t.env:  # it calls itself, and without a memo could take for ever
        if key not in t.choices.memoised:
            t.choices.memoised.add(key)
            raise Restart
        return _remembered(t, t.env[key], inner, args, keywords)
    t.env[key] = containers.new(t, dict) if key in t.choices.memoised else NONE
    skipped = len(t.skipped)
    scratch_fields.forget(t)
    try:
        result = dispatch.apply(t, inner, args, keywords)
    finally:
        audit.has_effects |= len(t.skipped) > skipped
        audit.is_trusted = is_package and audit.has_effects
    del t.env[key]
    scratch_fields.forget(t)
    for site in _own_sites(t, result):
        t.effects.watch(site, lambda: key in t.env or _refuse_change())
    return result


def _refuse_change() -> NoReturn:
    raise Unsupported("changing what a cached function has returned", Reason.CHANGE)


def _own_sites(t: Translator, value: Value) -> list[Hashable]:
    held = list(outcomes.within(t, value.kind))
    containing = (k for k in held if isinstance(k, Unrolled | Heap) and k.cls is not tuple)
    states = [kind.state for kind in held if kind.state]
    return [site for kind in containing for site in kind.sites] + states


def _in_key(argument: Value) -> Value:
    """A captured object, such as `self`, goes by the number of its read."""
    kind = argument.kind
    return kinds.pack(NONE, const(kind.index)) if isinstance(kind, Captured) else argument


def _remembered(
    t: Translator, memo: Value, inner: Value, args: list[Value], keywords: Keywords
) -> Value:
    if keywords:
        raise Unsupported("a cached function that calls itself with keywords")
    key = kinds.pack(*map(_in_key, args))

    def compute() -> Value:
        result = dispatch.apply(t, inner, args, {})
        if _own_sites(t, result):
            raise Unsupported("a cached function that calls itself and returns a container")
        dispatch.method(t, memo, "__setitem__", key, result)
        return result

    return dicts.look_up(t, memo, key, compute)


functions.register_labels(CACHED)


@special_method(CACHED, "__get__")
def _bind_cached(t: Translator, cached: Value, instance: Value, cls: Value) -> Value:
    return cached if instance.is_(NONE) else const(Partial(cached, (instance,)))
