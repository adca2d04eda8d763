"""Registering stand-ins, and leaving a call on captured arrays alone to NumPy itself."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.libraries.numpy import ticks
from polars_gpu_udf.compiler.libraries.numpy.operands import dimensions, is_number, numbers_of
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, INT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Value

F = TypeVar("F", bound=Callable[..., Value])
_SMALL = 2**38
_OF_TICKS = "min", "max", "amin", "amax", "argmin", "argmax", "diff", "searchsorted"


def _evaluate(real: Callable[..., Any], names: str, *args: Any) -> Any:
    """None if it raises or might, or if an array holds objects, whose methods would run."""
    if any(isinstance(arg, np.ndarray) and arg.dtype.kind not in "biuf" for arg in args):
        return None
    split = len(args) - len(names.split())
    try:
        with np.errstate(all="ignore" if readers.numpy_strictness() == "none" else "raise"):
            return real(*args[:split], **dict(zip(names.split(), args[split:], strict=True)))
    except Exception:
        return None


def worked_out(t: Translator, real: Any, args: Any, named: dict[str, Value]) -> Value | None:
    """The result for captured arrays and constants, which NumPy computes once for each query."""
    given = [*args, *named.values()]
    arrays = [v for v in given if isinstance(v.kind, Captured) and v.cls is np.ndarray]
    if not arrays or not all(
        v in arrays or (kinds.is_known(v) and v.cls is not tuple) for v in given
    ):
        return None
    sources = (v.kind if v in arrays else kinds.known(v) for v in given)
    result = t.capture(_evaluate, real, " ".join(named), *sources)
    if result.cls is np.ndarray and t.reads.get(dimensions, result.kind) == 1:
        return core.copied(t, values.of_captured(t, result))
    return result if is_number(result) or result.cls is np.ndarray else None


def _by_counts(
    t: Translator, run: Callable[..., Value], name: str, args: Any, named: dict[str, Value]
) -> Value:
    """For dates or durations. All else that it takes must be a constant option."""
    arity = 2 if name == "searchsorted" else 1
    given, unit = args[:arity], ticks.finest(*args[:arity])
    is_plain = all(map(kinds.is_known, [*args[arity:], *named.values()])) and not args[3:]
    if not is_plain or named.keys() - {"side"} or len({ticks.dtype_of(x).kind for x in given}) > 1:
        raise Unsupported(f"`numpy.{name}` of dates or durations, with these arguments,")
    result = run(t, *(ticks.counts(t, x, unit) for x in given), *args[arity:], **named)
    if name.startswith(("arg", "search")):
        return result
    return ticks.counted(
        t, result, np.dtype(unit.str.replace("M8", "m8")) if name == "diff" else unit
    )


def routine(*functions: Any, method: str = "", series: bool = True) -> Callable[[F], F]:
    """Register a stand-in that makes something new, for functions and for a method of arrays.

    Without `series`, the functions call a Series' own method, which does not take their arguments.
    """

    def register(implementation: F) -> F:
        def serve(real: Any) -> Callable[..., Value]:
            def call(t: Translator, /, *args: Value, **named: Value) -> Value:
                if not series and any(
                    v.cls is pl.Series for v in (*args[:1], named.get("a", NONE))
                ):
                    raise Unsupported(
                        f"`numpy.{real.__name__}` of a Series", advice="use its own method"
                    )
                if args and ticks.dtype_of(args[0]) is not None and real.__name__ in _OF_TICKS:
                    return _by_counts(t, implementation, real.__name__, args, named)
                return worked_out(t, real, args, named) or implementation(t, *args, **named)

            call.__signature__ = inspect.signature(implementation)  # type: ignore[attr-defined]
            return call

        for function in functions:
            registration.function(function, folds=False)(serve(function))
        if method:
            registration.method(np.ndarray, method, folds=False)(serve(getattr(np.ndarray, method)))
        return implementation

    return register


in_python = functools.partial(registration.function, inlined=True, folds=False)


# The arguments of stand-ins that are in Python


@operation()
def numbers_in_a_row(t: Translator, a: Value, /) -> Value:
    """An argument that must be an array of numbers with one dimension, or give one."""
    return numbers_of(t, a)


@operation()
def doubles(t: Translator, a: Value, /) -> Value:
    """The same as 64-bit floats, for a function that would take other items in single precision."""
    if core.dtype_of(a := numbers_of(t, a)) not in (FLOAT64, INT64, np.int32):
        raise Unsupported(f"this function of an array of `{core.dtype_of(a)}`")
    if core.dtype_of(a).kind == "i":  # it might do some of its sums on the integers, which wrap
        limit = _SMALL if core.dtype_of(a) == INT64 else 2**30 - 1
        core.each(t, a, lambda _, x: t.give_up_if((x.operand > limit) | (x.operand < -limit)))
    return core.converted(t, a, FLOAT64)


@operation()
def one_of(t: Translator, value: Value, name: Value, /, *allowed: Value) -> Value:
    """An option that must be one of these constants."""
    return kinds.const(values.option(value, kinds.known(name), *map(kinds.known, allowed)))
