"""pytz, with its own answers: each season has a `tzinfo`, and the changes end in 2037."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pytz
from pytz import AmbiguousTimeError, NonExistentTimeError, UnknownTimeZoneError
from pytz.tzinfo import DstTzInfo, StaticTzInfo

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir.code import Operand, Part
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.runtime.arithmetic import atlases as rt
from polars_gpu_udf.compiler.runtime.arithmetic import calendar
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.times import named_zones, temporal
from polars_gpu_udf.compiler.types.times.atlases import Library, zone_word
from polars_gpu_udf.compiler.types.times.rules import Rules, Zone
from polars_gpu_udf.compiler.types.times.zones import DAY, EPOCH, SECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_AFTER_ALL_CHANGES = 2**31


class PytzZone(dt.tzinfo):
    """It stands for any named zone of pytz."""


class PytzOffset(dt.tzinfo):
    """It stands for what `FixedOffset` gives."""


@functools.cache
def _behaves() -> bool:
    """Whether it settles times that are skipped or repeated as `runtime.atlases` does."""
    zone = pytz.timezone("America/New_York")
    moments = dt.datetime(2020, 3, 8, 2, 30), dt.datetime(2020, 11, 1, 1, 30)
    found = [zone.localize(m, *is_dst) for m in moments for is_dst in ([], [True])]
    found += [zone.normalize(found[0]), moments[0].replace(tzinfo=zone)]
    return " ".join(f"{m:%H%Z}" for m in found) == "02EST 02EDT 01EST 01EDT 03EDT 02LMT"


class _Pytz(Library):
    name, cls, is_pinned = "pytz", PytzZone, True

    def names(self) -> Iterable[str]:
        return list(pytz.all_timezones)

    def load(self, name: str) -> Any:
        return pytz.timezone(name)

    def name_of(self, zone: Any) -> str:
        return str(zone.zone)

    def changes(self, name: str) -> list[int]:
        """With one more at the end, so that only the zones of other classes have one period."""
        if not _behaves():
            raise self.unlike()
        if not isinstance(zone := self.load(name), DstTzInfo):
            return []
        spans = (moment - EPOCH for moment in zone._utc_transition_times[1:])
        return [*(span.days * 86_400 + span.seconds for span in spans), _AFTER_ALL_CHANGES]


@dataclass(frozen=True)
class _Offsets(Rules):
    cls: type = PytzOffset

    def season(
        self, t: Translator, wall: Operand, fold: Operand, word: Part
    ) -> tuple[Operand, Value]:
        return 0, t.choose(t.eq(word, 0), lambda: const("UTC"), lambda: NONE)


_PYTZ, _OFFSET = _Pytz(), Zone(_Offsets())
_NAMED = PytzZone, DstTzInfo, StaticTzInfo, type(pytz.utc)
_FIXED = PytzOffset, type(pytz.FixedOffset(1))

_kind_of = functools.partial(named_zones.kind_of, _PYTZ)
kinds.DERIVED[DstTzInfo] = kinds.DERIVED[StaticTzInfo] = kinds.SCALARS[type(pytz.utc)] = _kind_of
kinds.SCALARS[_FIXED[1]] = lambda zone: _OFFSET if type(zone._minutes) is int else None
hooks.adopt.register(_NAMED)(lambda t, zone: zone if kinds.is_known(zone) else None)
registration.comparisons(_NAMED + _FIXED)(named_zones.compare)
attribute(PytzZone, "zone", named_zones.name_of)
special_method(PytzZone, "__str__")(named_zones.name_of)


def _take_as(cls: type, *lazy: Any) -> None:
    for names in lazy:
        len(names)  # it fills itself, and takes the methods that do so out of its class
        hooks.captured.register(type(names))(lambda t, value: t.capture(cls, value.kind))


_take_as(list, pytz.all_timezones, pytz.common_timezones)
_take_as(set, pytz.all_timezones_set, pytz.common_timezones_set)


# Making zones


@functools.cache
def _words() -> dict[str, int]:
    """Without their seasons, since each process reads this and must not load every zone."""
    return {name.lower(): zone_word(name) for name in _PYTZ.names()}


@operation()
def zone_with_word(t: Translator, word: Value, /) -> Value:
    """pytz gives a zone in its first season."""
    atlas, zone = _PYTZ.atlas(), t.variable(integers.word(t, word))
    periods, _ = atlas.periods(t, zone)
    return Value(Zone(atlas), (zone | t.call(p.load, periods + calendar.OFFSET),))


def _by_name(name: Any, words: Any) -> Any:
    if not name.isascii():
        raise UnknownTimeZoneError
    if (word := words.get(name.lower())) is not None:
        return zone_with_word(word)
    if "_plus_" in name or "_minus_" in name:
        kernel.give_up()
    raise UnknownTimeZoneError


@function(pytz.timezone)
def timezone(t: Translator, zone: Value) -> Value:
    t.give_up_if(zone.actual is not str)
    t.rely_on(DstTzInfo)
    for name in "localize", "normalize", "fromutc", "utcoffset", "dst", "tzname":
        t.rely_on(DstTzInfo, name)
    if kinds.is_known(zone) or not _behaves():
        raise _PYTZ.unlike()
    return dispatch.invoke(t, _by_name, zone, t.capture(_words))


@function(pytz.FixedOffset, folds=False)
def fixed_offset(t: Translator, offset: Value) -> Value:
    t.give_up_if(offset.actual is not int)
    minutes = integers.word(t, offset)
    t.throw_if((minutes <= -24 * 60) | (minutes >= 24 * 60), ValueError)
    return Value(_OFFSET, (minutes * (60 * SECOND),))


# Their methods


@operation()
def has_seasons(t: Translator, zone: Value, /) -> Value:
    """Whether it is a `DstTzInfo`."""
    if zone.cls is PytzOffset or kinds.is_known(zone):
        return const(issubclass(zone.actual, DstTzInfo))
    atlas, word = named_zones.atlas_and_word(t, zone)
    return kinds.boolean(atlas.periods(t, word)[1] > 1)


@operation()
def localised(t: Translator, zone: Value, moment: Value, prefers_saving: Value, /) -> Value:
    """The datetime, and how often clocks show it."""
    (atlas, word), wall = named_zones.atlas_and_word(t, zone), t.materialise(moment).operand
    t.give_up_if(temporal.out_of_range(wall - 9 * DAY) | temporal.out_of_range(wall + 9 * DAY))
    season, found = t.call(
        rt.localise, *atlas.periods(t, word), wall, logic.truth(t, prefers_saving)
    )
    parts = wall, False, word & rt.ZONE | season
    return kinds.pack(Value(temporal.DateTime(atlas), parts), kinds.integer(found))


@operation()
def is_of_pytz(t: Translator, moment: Value, /) -> Value:
    return const(getattr(temporal.zone_of(moment), "cls", None) in (PytzZone, PytzOffset))


@operation()
def is_in(t: Translator, moment: Value, zone: Value, /) -> Value:
    return kinds.boolean(temporal.is_same_zone(t, temporal.tzinfo_of(t, moment), zone))


@operation()
def as_datetime(t: Translator, moment: Value, /) -> Value:
    t.give_up_if(moment.is_(NONE))
    temporal.operand_of(t, moment, dt.datetime)
    return moment


_SKIPPED, _REPEATED = rt.SKIPPED, rt.REPEATED
_serves = functools.partial(method, _NAMED + _FIXED, inlined=True)


@_serves()
def localize(zone: Any, /, dt: Any, is_dst: Any = False) -> Any:
    if (dt := as_datetime(dt)).tzinfo is not None:
        raise ValueError
    if not has_seasons(zone):
        return dt.replace(tzinfo=zone)
    if is_dst is not None and is_dst != bool(is_dst):
        kernel.give_up()
    moment, found = localised(zone, dt, is_dst)
    if is_dst is None and found == _SKIPPED:
        raise NonExistentTimeError
    if is_dst is None and found == _REPEATED:
        raise AmbiguousTimeError
    return moment


@_serves()
def normalize(zone: Any, /, dt: Any) -> Any:
    if (dt := as_datetime(dt)).tzinfo is None:
        raise ValueError
    if not has_seasons(zone):
        return dt.astimezone(zone)
    if not is_of_pytz(dt):
        kernel.give_up()
    return dt.astimezone(_UTC).astimezone(zone)


_UTC = dt.UTC


@_serves()
def fromutc(zone: Any, /, dt: Any) -> Any:
    if (dt := as_datetime(dt)).tzinfo is not None or (dt.fold and not has_seasons(zone)):
        kernel.give_up()
    return dt.replace(tzinfo=_UTC).astimezone(zone)


def _asked(zone: Any, moment: Any, is_dst: Any) -> Any:
    """The datetime whose offset, saving and name the zone gives for this one."""
    moment = as_datetime(moment)
    if has_seasons(zone):
        return moment if is_in(moment, zone) else localize(zone, moment, is_dst)
    return moment.replace(tzinfo=zone) if is_dst is None else kernel.give_up()


_serves("utcoffset")(lambda zone, /, dt, is_dst=None: _asked(zone, dt, is_dst).utcoffset())
_serves("dst")(lambda zone, /, dt, is_dst=None: _asked(zone, dt, is_dst).dst())
_serves("tzname")(lambda zone, /, dt, is_dst=None: _asked(zone, dt, is_dst).tzname())
