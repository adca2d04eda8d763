"""Datetimes as instants: timestamps, and moving between time zones, the machine's own included."""

from __future__ import annotations

import operator as op
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method, operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats, integers, numeric
from polars_gpu_udf.compiler.types.times import temporal, zones
from polars_gpu_udf.compiler.types.times.durations import total_seconds
from polars_gpu_udf.compiler.types.times.rules import FixedZone, Zone
from polars_gpu_udf.compiler.types.times.temporal import (
    DateTime,
    Duration,
    from_utc,
    offset_of,
    operand_of,
    utc_of,
    zone_in,
    zone_of,
)
from polars_gpu_udf.compiler.types.times.zones import DAY, SECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const
from polars_gpu_udf.compiler.values.objects import Method


def _seen_in(t: Translator, tzinfo: Value, utc: Operand) -> Value:
    """The instant on a zone's clocks. For None those are the machine's, and it is naive."""
    zone, word = zone_in(t, tzinfo)
    if zone is None:
        return Value(DateTime(), zones.wall_clock(t, zones.local(t), utc))
    return from_utc(t, zone, utc, *word)


def _utc(t: Translator, value: Value) -> Operand:
    """Python takes a naive one to be local. Its versions differ on a time that is skipped."""
    if zone_of(value) is not None:
        return utc_of(t, value)
    wall, fold = t.materialise(value).parts
    before, after = (zones.offset_at_wall(t, zones.local(t), wall, f) for f in (False, True))
    t.give_up_if(before < after)
    return wall - t.select(fold, after, before)


@function(datetime.fromtimestamp, folds=False)
def fromtimestamp(t: Translator, timestamp: Value, tz: Value = NONE) -> Value:
    if not issubclass(timestamp.actual, float):
        utc = numeric.binary(t, op.mul, integers.of_index(t, timestamp), const(SECOND))
        return _seen_in(t, tz, integers.word(t, utc))
    x = floats.of(t, timestamp)
    t.give_up_if(t.not_(floats.magnitude(t, x) < 1e12))
    whole = t.call(p.trunc, x)
    fraction = t.call(p.rint, (x - whole) * 1e6)
    return _seen_in(t, tz, t.call(p.to_int, whole) * SECOND + t.call(p.to_int, fraction))


@function(datetime.utcfromtimestamp, inlined=True, folds=False)
def utcfromtimestamp(timestamp: Any, /) -> Any:
    return datetime.fromtimestamp(timestamp, UTC).replace(tzinfo=None)


@operation(kernel.whole_seconds)
def whole_seconds(t: Translator, timestamp: Value, /) -> Value:
    if not issubclass(timestamp.actual, float):
        return integers.of_index(t, timestamp)
    x = floats.of(t, timestamp)
    t.give_up_if(t.not_(floats.magnitude(t, x) < 1e12))
    return kinds.integer(t.call(p.to_int, t.call(p.floor, x)))


@function(date.fromtimestamp, inlined=True, folds=False)
def date_from_timestamp(timestamp: Any, /) -> Any:
    return datetime.fromtimestamp(kernel.whole_seconds(timestamp)).date()


@method(datetime, folds=False)
def timestamp(t: Translator, value: Value, /) -> Value:
    if zone_of(value) is not None:
        return total_seconds(t, Value(Duration(), (utc_of(t, value),)))
    whole, fraction = (
        floats.of(t, kinds.integer(part)) for part in temporal.divide(t, _utc(t, value), SECOND)
    )
    return kinds.real(whole + fraction / 1e6)  # rounded twice, unlike an aware one's


@method(datetime, folds=False)
def astimezone(t: Translator, value: Value, /, tz: Value = NONE) -> Value:
    if not tz.is_(NONE):
        return t.choose(
            temporal.is_same_zone(t, temporal.tzinfo_of(t, value), tz),
            lambda: dispatch.apply(t, const(Method("replace")), [value], {"tzinfo": tz}),
            lambda: _seen_in(t, tz, _utc(t, value)),
        )
    moment = _seen_in(t, tz, utc := _utc(t, value))
    return temporal.with_own_offset(
        t, Value(DateTime(), (moment.operand, False)), moment.operand - utc
    )


@method(datetime)
def utcoffset(t: Translator, value: Value, /) -> Value:
    return NONE if zone_of(value) is None else Value(Duration(), (offset_of(t, value),))


def _season(t: Translator, value: Value) -> tuple[Value, Value]:
    """What `dst` and `tzname` give."""
    if (zone := zone_of(value)) is None:  # parsed text may only be taken to have none
        raise Unsupported("the name or the daylight saving of a datetime without a constant zone")
    if type(zone) is timezone:
        return NONE, const(zone.tzname(None))
    tzinfo = t.materialise(temporal.tzinfo_of(t, value))
    if not isinstance(tzinfo.kind, Zone):
        raise Unsupported("the name or the daylight saving of this time zone")
    wall, fold, *_ = t.materialise(value).parts
    saving, name = tzinfo.kind.rules.season(t, wall, fold, tzinfo.operand)
    return Value(Duration(), (saving,)), name


method(datetime, "dst")(lambda t, value, /: _season(t, value)[0])
method(datetime, "tzname")(lambda t, value, /: _season(t, value)[1])


@method(datetime, inlined=True, folds=False)
def utctimetuple(moment: Any, /) -> Any:
    offset = moment.utcoffset() or timedelta(0)
    return kernel.with_summer_time((moment.replace(tzinfo=None) - offset).timetuple(), 0)


@function(timezone)
def timezone_(t: Translator, offset: Value, name: Value | None = None) -> Value:
    """The name is dropped, since nothing that would show it compiles."""
    if name is not None and name.actual is not str:
        t.give_up()
    ticks = operand_of(t, offset, timedelta)
    t.throw_if((ticks <= -DAY) | (ticks >= DAY), ValueError)
    return Value(Zone(), (ticks,))


@method(FixedZone, "utcoffset")
def _fixed_offset(t: Translator, zone: Value, moment: Value, /) -> Value:
    t.give_up_if(moment.cls is not datetime)
    return Value(Duration(), zone.parts)
