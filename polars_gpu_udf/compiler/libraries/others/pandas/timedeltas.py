"""The fields, methods and operators of a `Timedelta`."""

from __future__ import annotations

import functools
from datetime import date, datetime, timedelta
from typing import Any

import pandas as pd

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.libraries.others.pandas import times
from polars_gpu_udf.compiler.libraries.others.pandas.times import plain, wrapped
from polars_gpu_udf.compiler.libraries.others.pandas.timestamps import shifted, unserved
from polars_gpu_udf.compiler.types.times.zones import MICROSECOND

_serves = functools.partial(times.serves, pd.Timedelta)

times.serve_attributes(
    pd.Timedelta,
    days=lambda span: span.days,
    seconds=lambda span: span.seconds,
    microseconds=lambda span: span.microseconds,
    nanoseconds=lambda span: 0,
    value=lambda span: span // MICROSECOND * 1000,
)
_serves("to_pytimedelta")(lambda span, /: plain(span))
_serves("__bool__")(lambda span: bool(plain(span)))
_serves("__neg__")(lambda span: wrapped(-_span(span)))
_serves("__abs__")(lambda span: wrapped(abs(_span(span))))
_serves("__pos__")(lambda span: span)


@_serves()
def total_seconds(span: Any, /) -> Any:
    return span.days * 86_400 + span.seconds + span.microseconds / 10**6


@_serves("__str__")
def _text(span: Any) -> Any:
    clock = f"{span.seconds // 3600:02}:{span.seconds // 60 % 60:02}:{span.seconds % 60:02}"
    text = f"{span.days} days {'+' if span.days < 0 else ''}{clock}"
    return f"{text}.{span.microseconds:06}" if span.microseconds else text


def _span(other: Any) -> Any:
    """An operand that must be a duration."""
    return (
        plain(wrapped(other)) if isinstance(other := plain(other), timedelta) else unserved(other)
    )


@_serves("__add__", "__radd__")
def _add(span: Any, other: Any) -> Any:
    if isinstance(other := plain(other), datetime):
        return shifted(other, plain(span))
    return other + plain(span) if isinstance(other, date) else wrapped(plain(span) + _span(other))


@_serves("__rsub__")
def _subtract_from(span: Any, other: Any) -> Any:
    if isinstance(other := plain(other), datetime):
        return shifted(other, -plain(span))
    return other - plain(span) if isinstance(other, date) else wrapped(_span(other) - plain(span))


_serves("__sub__")(lambda span, other: wrapped(plain(span) - _span(other)))


@_serves("__mul__", "__rmul__")
def _multiply(span: Any, factor: Any) -> Any:
    if not kernel.is_exactly(factor, int):
        return unserved(factor)
    if abs(factor) > 10**9 or abs(span.value // 10**9 * factor) > 10**10:
        kernel.give_up()
    return wrapped(plain(span) * factor)


def _ticks(span: Any) -> Any:
    """Of a duration that is divided, or divides. In any unit, a float must hold it."""
    nanoseconds = span // MICROSECOND * 1000
    return nanoseconds // 1000 if float(nanoseconds) == nanoseconds else kernel.give_up()


def _divisor(span: Any) -> Any:
    return span if span else kernel.give_up()


_serves("__truediv__")(lambda a, b: _ticks(plain(a)) / _ticks(_divisor(_span(b))))
_serves("__rtruediv__")(lambda b, a: _ticks(_span(a)) / _ticks(_divisor(plain(b))))
_serves("__floordiv__")(lambda a, b: plain(a) // _divisor(_span(b)))
_serves("__rfloordiv__")(lambda b, a: _span(a) // _divisor(plain(b)))
_serves("__mod__")(lambda a, b: wrapped(plain(a) % _divisor(_span(b))))
_serves("__rmod__")(lambda b, a: wrapped(_span(a) % _divisor(plain(b))))

times.serve_comparisons(pd.Timedelta, lambda relation, a, b: relation(a, _span(b)))
