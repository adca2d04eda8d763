"""How kernels hold dates, datetimes, times and durations, and the columns of each."""

from __future__ import annotations

import datetime as dt
import zoneinfo
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition, Writer
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir import columns, dtypes
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.times import zones
from polars_gpu_udf.compiler.types.times.rules import OWN_OFFSET, Rules, Zone
from polars_gpu_udf.compiler.types.times.zones import DAY, EPOCH, MICROSECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import MAX, MIN, Kind, Layout, Static, Value

CLASSES = (date, datetime, time, timedelta)
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # of the years 1 and 9999


@dataclass(frozen=True)
class Date(Kind):
    """Days since 1970."""

    cls = date

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        return (scalar.toordinal() - EPOCH.toordinal(),)


@dataclass(frozen=True)
class DateTime(Kind):
    """Microseconds since 1970 on the wall clock, as Python keeps it, and `fold`.

    The `zone` is None, a constant, or `Rules`. With those, a third part is the zone's word.
    """

    zone: Any = None
    label: str = field(init=False, repr=False)  # two `timezone`s are equal whatever their names
    cls = datetime

    def __post_init__(self) -> None:
        is_fixed = type(self.zone) is dt.timezone
        object.__setattr__(self, "label", repr(self.zone) if is_fixed else "")

    @property
    def layout(self) -> Layout:
        return (int, bool, int) if isinstance(self.zone, Rules) else (int, bool)

    @property
    def family(self) -> Hashable:
        return (DateTime, self.zone.cls) if isinstance(self.zone, Rules) else self

    def join(self, other: DateTime) -> Kind:
        return DateTime(self.zone.join(other.zone)) if isinstance(self.zone, Rules) else self

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        word = [self.zone.word_of(scalar.tzinfo)] if isinstance(self.zone, Rules) else []
        return (scalar.replace(tzinfo=None) - EPOCH) // MICROSECOND, bool(scalar.fold), *word


@dataclass(frozen=True)
class Duration(Kind):
    """Microseconds."""

    cls = timedelta

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        if not MIN <= scalar // MICROSECOND <= MAX:
            raise Unsupported("a timedelta of over 290,000 years")
        return (scalar // MICROSECOND,)


@dataclass(frozen=True)
class Time(Kind):
    """Microseconds since midnight."""

    cls = time

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        return ((datetime.combine(EPOCH, scalar) - EPOCH) // MICROSECOND,)


def is_zone(value: Any) -> bool:
    """Whether it is None, or a `tzinfo` whose behaviour is known."""
    return value is None or type(value) in zones.CLASSES


def zone_in(t: Translator, tzinfo: Value) -> tuple[Any, tuple[Part, ...]]:
    """The zone of datetimes that are given this argument, and its word if it has one."""
    if isinstance(tzinfo.kind, Static) and is_zone(tzinfo.kind.value):
        return tzinfo.kind.value, ()
    if not isinstance((tzinfo := t.materialise(tzinfo)).kind, Zone):
        raise Unsupported(f"{kinds.describe(tzinfo)} as a time zone")
    return tzinfo.kind.rules, tzinfo.parts


def _kind_of(moment: datetime) -> DateTime | None:
    if is_zone(moment.tzinfo):
        return DateTime(moment.tzinfo)
    kind = kinds.scalar_kind(moment.tzinfo)
    return DateTime(kind.rules) if isinstance(kind, Zone) else None


kinds.SCALARS[date] = lambda _: Date()
kinds.SCALARS[timedelta] = lambda _: Duration()
kinds.SCALARS[time] = lambda clock: Time() if clock.tzinfo is None and not clock.fold else None
kinds.SCALARS[datetime] = _kind_of


def operand_of(t: Translator, value: Value, cls: type) -> Operand:
    if value.cls is not cls:
        wrong_type(t, value, f"a `{cls.__name__}`")
    return t.materialise(value).operand


def divide(t: Translator, number: Operand, unit: int) -> tuple[Operand, Operand]:
    whole = t.call(numbers.floor_divide, number, unit)
    return whole, number - whole * unit


def zone_of(value: Value) -> Any:
    return getattr(kinds.runtime_kind(value.kind), "zone", None)


def days_of(t: Translator, value: Value) -> Operand:
    if value.cls is datetime:
        return divide(t, operand_of(t, value, datetime), DAY)[0]
    return operand_of(t, value, date)


def time_of_day(t: Translator, value: Value) -> Operand:
    if value.cls is datetime:
        return divide(t, operand_of(t, value, datetime), DAY)[1]
    return operand_of(t, value, time)


def offset_of(t: Translator, value: Value) -> Operand:
    zone, parts = zone_of(value), t.materialise(value).parts
    if isinstance(zone, Rules):
        return zone.offset_at_wall(t, *parts)
    return zones.offset_at_wall(t, zone, *parts)


def with_fold(t: Translator, value: Value, fold: Operand) -> Value:
    wall, _, *word = (value := t.materialise(value)).parts
    return Value(value.kind, (wall, fold, *word))


def tzinfo_of(t: Translator, value: Value) -> Value:
    if isinstance(zone := zone_of(value), Rules):
        return Value(Zone(zone), t.materialise(value).parts[2:])
    return kinds.const(zone)


def is_same_zone(t: Translator, a: Value, b: Value) -> Word:
    """Whether two `tzinfo`s are one object. With fixed offsets that is neither known nor needed."""
    if isinstance(a.kind, Static) and isinstance(b.kind, Static) and is_zone(a.kind.value):
        return bool(a.kind.value == b.kind.value and a.kind == b.kind)
    a, b = t.materialise(a), t.materialise(b)
    is_told = isinstance(a.kind, Zone) and a.kind.rules != OWN_OFFSET and a.cls is b.cls
    return is_told and isinstance(b.kind, Zone) and t.eq(a.operand, b.operand)


def with_own_offset(t: Translator, naive: Value, offset: Operand) -> Value:
    return Value(DateTime(OWN_OFFSET), (*t.materialise(naive).parts, offset))


def utc_of(t: Translator, value: Value) -> Operand:
    wall = operand_of(t, value, datetime)
    return wall if zone_of(value) is None else wall - offset_of(t, value)


def out_of_range(moment: Operand, unit: int = DAY) -> Word:
    return (moment < FIRST_DAY * unit) | (moment >= (LAST_DAY + 1) * unit)


def from_utc(t: Translator, zone: Any, utc: Operand, *word: Part) -> Value:
    if isinstance(zone, Rules):
        parts: tuple[Operand, ...] = zone.from_utc(t, utc, *word)
    else:
        parts = (utc, False) if zone is None else zones.wall_clock(t, zone, utc)
    t.give_up_if(out_of_range(utc) | (parts[0] is not utc and out_of_range(parts[0])))
    return Value(DateTime(zone), parts)


@special_method(CLASSES, "__hash__")
def _hash(t: Translator, key: Value) -> Value:
    if zone_of(key) is None:
        return kinds.integer(key.operand)
    return kinds.integer(utc_of(t, with_fold(t, key, False)))  # a fold's two sides are equal


@hooks.host_hash.register(CLASSES)
def _host_hash(key: Any) -> int:
    kind = kinds.scalar_kind(key)
    if kind is None:
        raise Unsupported("a captured table with a key that has this time zone")
    offset = key.replace(fold=0).utcoffset() if isinstance(key, datetime) else None
    return int(kind.parts_of(key)[0]) - (offset // MICROSECOND if offset else 0)


# Columns


@hooks.read.register(CLASSES)
def _read(t: Translator, position: ColumnPosition) -> Value:
    operand = t.select(position.valid, columns.load_scalar(t, position.node, position.row), 0)
    return of_physical(t, position.node.dtype, operand)


def of_physical(t: Translator, dtype: Any, operand: Part) -> Value:
    """The value for which a column of this dtype holds that integer."""
    if dtype == pl.Date:
        t.give_up_if(out_of_range(operand, 1))
        return Value(Date(), (operand,))
    unit = getattr(dtype, "time_unit", "ns")
    if unit == "ms":
        t.give_up_if(t.call(p.mul_overflows, operand, 1000))
        operand *= 1000
    elif unit == "ns":  # Polars cuts durations towards zero, and moments towards the past
        nudge = t.select(operand < 0, 999, 0) if dtype == pl.Duration else 0
        operand = t.call(numbers.floor_divide, operand + nudge, 1000)
    if isinstance(dtype, pl.Datetime):
        return from_utc(t, dtype.time_zone and _zone(dtype.time_zone), operand)
    t.give_up_if(dtype == pl.Time and (operand < 0) | (operand >= DAY))
    return Value(Time() if dtype == pl.Time else Duration(), (operand,))


def _zone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError):
        raise Unsupported(f"the time zone {name!r}") from None


hooks.dtype.register([date, time, timedelta])(lambda t, value: dtypes.SCALARS[value.cls])


@hooks.dtype.register(datetime)
def _dtype(t: Translator, value: Value) -> Any:
    if isinstance(zone := zone_of(value), Rules):
        return pl.Datetime("us", zone.column_zone())
    return dtypes.of_datetime(zone)


@hooks.write.register(CLASSES)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> list[Operand]:
    dtype, cls = node.dtype, value.cls
    zone = getattr(dtype, "time_zone", None)
    # For a `return_dtype`, Polars takes a column without a zone to be in UTC.
    is_converted = not writer.exact and zone in (None, "UTC")
    fits = is_converted or (zone_of(value) is None) == (zone is None)
    t.give_up_if(cls is not dtype.to_python() or not fits)
    operand = utc_of(t, value) if cls is datetime else t.materialise(value).operand
    unit = "ns" if cls is time else getattr(dtype, "time_unit", "us")
    if unit == "ns":
        t.give_up_if(t.call(p.mul_overflows, operand, 1000))
        return [operand * 1000]
    if unit == "ms":
        whole = t.call(numbers.floor_divide, operand, 1000)
        t.give_up_if(t.ne(whole * 1000, operand))
        return [whole]
    return [operand]
