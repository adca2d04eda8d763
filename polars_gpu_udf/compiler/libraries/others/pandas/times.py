"""How kernels hold a `Timestamp` or a `Timedelta`: as the `datetime` or `timedelta` that it equals.

That loses its `unit`. So a row gives up on what a unit could change: a part of a microsecond, or a
value that nanoseconds could not hold.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols import dispatch, results
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.times.zones import DAY
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

CLASSES = {datetime: pd.Timestamp, timedelta: pd.Timedelta}
NAT = type(pd.NaT)
_REACH = 106_700 * DAY  # in microseconds, a little short of 2**63 nanoseconds


@functools.cache
def _behaves() -> bool:
    """Whether pandas does as the stand-ins do, where its versions have differed."""
    noon = pd.Timestamp("2021-03-27 12:00", tz="Europe/Oslo")
    return [
        (noon + pd.Timedelta(days=1)).hour,
        pd.Timestamp(2021, 1, 1) == datetime(2021, 1, 1).date(),
        pd.Timestamp("2021-01-01 00:30").round("60min").hour,
        pd.to_datetime("02/03/2021").month,
    ] == [13, False, 0, 2]


@operation()
def wrapped(t: Translator, value: Value, /) -> Value:
    if not _behaves():
        raise Unsupported("dates in this version of pandas", advice="use `datetime` instead")
    ticks = t.materialise(value).operand
    t.give_up_if((ticks < -_REACH) | (ticks > _REACH))
    t.reads.watch(CLASSES[value.cls])
    return kinds.unrolled(CLASSES[value.cls], [value])


@operation()
def plain(t: Translator, value: Value, /) -> Value:
    """What one of pandas' classes holds. Other values stay as they are."""
    t.give_up_if(value.cls is NAT)
    return value.items[0] if value.cls in CLASSES.values() else value


def _held_by(value: Any) -> Any:
    if type(value) is pd.Timestamp:
        return None if value.nanosecond or not 1678 < value.year < 2262 else value.to_pydatetime()
    return None if value.nanoseconds or abs(value.days) > 10**5 else value.to_pytimedelta()


def _unless_foreign(t: Translator, cls: type, held: Value) -> Value:
    if held.cls in CLASSES:
        return wrapped(t, held)
    return Value(kinds.Foreign(f"this `{cls.__name__}`"))


def constant(t: Translator, value: Any) -> Value:
    """For what pandas made of constants."""
    if value is pd.NaT:
        return t.capture(getattr, pd, "NaT")
    held = _held_by(value)
    t.give_up_if(held is None or not kinds.is_scalar(held))
    return wrapped(t, kinds.const(held))


@hooks.captured.register([*CLASSES.values()])
def _captured(t: Translator, value: Value) -> Value:
    return _unless_foreign(t, value.cls, t.capture(_held_by, value.kind))


hooks.dtype.register([*CLASSES.values()])(lambda t, value: results.dtype_of(t, value.items[0].kind))


@hooks.write.register([*CLASSES.values()])
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    return writer.words(value.items[0], node)[1:]


# Little is done with `NaT` but to test for it, so the interpreter does all else.


def _give_up(t: Translator, /, *args: Any, **keywords: Any) -> Value:
    t.give_up()


hooks.dtype.register(NAT)(lambda t, value: pl.Null())
hooks.write.register(NAT)(lambda t, *rest: t.give_up())


def serve_attributes(cls: type, **readers: Callable[[Any], Any]) -> None:
    """Each reader is inlined, and takes the plain value."""
    for name, reader in readers.items():
        attribute(cls, name, functools.partial(_read, reader))
        attribute(NAT, name, _give_up)


def _read(reader: Callable[[Any], Any], t: Translator, value: Value) -> Value:
    return dispatch.invoke(t, reader, value.items[0])


def serves(cls: type, *names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For an inlined method or special method, by default the one that it is named after."""

    def register(stand_in: Callable[..., Any]) -> Callable[..., Any]:
        for name in names or [stand_in.__name__.rstrip("_")]:
            decorator: Any = special_method if name.startswith("__") else method
            decorator(cls, name, inlined=True)(stand_in)
            decorator(NAT, name)(_give_up)
        return stand_in

    return register


def serve_comparisons(cls: type, compare: Callable[[Any, Any, Any], Any]) -> None:
    """`compare` is inlined, and takes the relation and two plain values."""

    def emit(relation: Any, t: Translator, a: Value, b: Value) -> Value | None:
        if b.is_(kinds.NONE):
            return None
        return dispatch.invoke(t, compare, kinds.const(relation), plain(t, a), plain(t, b))

    for relation in registry.RELATIONS.values():
        special_method([cls, NAT], registry.special_name(relation))(
            functools.partial(emit, relation)
        )
