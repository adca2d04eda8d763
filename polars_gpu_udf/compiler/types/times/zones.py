"""Time zones: a table of each zone's offsets, and conversions between UTC and the wall clock."""

from __future__ import annotations

import datetime as dt
import functools
import os
import time
import zoneinfo
from array import array
from bisect import bisect_left
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import calendar
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

EPOCH, MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
CLASSES = (dt.timezone, zoneinfo.ZoneInfo)
kinds.CONSTANTS.update(CLASSES)

SECOND, DAY = 10**6, 86_400 * 10**6
_FIRST_DAY, _TODAY, _LAST_DAY = -25_567, 18_262, 47_481  # 1900, 2020 and the end of 2099


class Table(NamedTuple):
    """Periods as `runtime.calendar` lays them out, and the moments between which they hold."""

    data: bytes
    periods: int
    first: int
    last: int


class _Local(NamedTuple):
    """The machine's own zone, with enough of its facts to notice that it has been changed."""

    facts: str


def _local_facts() -> str:
    offsets = _offsets(_Local(""), list(range(0, 2**31, 2**27)))
    return repr((os.environ.get("TZ"), time.tzname, offsets))


def local(t: Translator) -> Any:
    zone = _Local(t.reads.get(_local_facts))
    if time.gmtime(20_000 * 86_400).tm_sec:
        raise Unsupported("a local time zone that counts leap seconds")
    return zone


def _offsets(zone: Any, seconds: list[int]) -> list[int]:
    if isinstance(zone, _Local):
        return [time.localtime(moment).tm_gmtoff for moment in seconds]
    moments = (pl.Series(seconds, dtype=pl.Int64) * SECOND).cast(pl.Datetime("us", zone.key))
    return (moments.dt.base_utc_offset() + moments.dt.dst_offset()).dt.total_seconds().to_list()


@functools.cache
def _table(zone: Any) -> Table:
    """Neither Polars nor `zoneinfo` lists a zone's changes, so find them by bisection.

    Polars converts columns and `zoneinfo` does Python's arithmetic, each from its own database.
    The table holds only as far from the present as the two agree.
    """
    days = [day * 86_400 for day in range(_FIRST_DAY, _LAST_DAY + 1)]
    try:
        daily = _offsets(zone, days)
    except Exception:
        raise Unsupported(f"the time zone {zone!r}") from None
    changes = [index for index in range(1, len(days)) if daily[index] != daily[index - 1]]
    starts, offsets = [days[index] for index in changes], [daily[index] for index in changes]
    for step in (2**power for power in reversed(range(17))):
        earlier = _offsets(zone, [start - step for start in starts])
        starts = [s - step * (a == b) for s, a, b in zip(starts, earlier, offsets, strict=True)]

    probes = sorted({*days[::7], *starts, *(start - 1 for start in starts)})
    probes = [] if isinstance(zone, _Local) else probes
    utc = EPOCH.replace(tzinfo=dt.UTC)
    disputed = [
        moment
        for moment, offset in zip(probes, _offsets(zone, probes), strict=True)
        if (utc + dt.timedelta(seconds=moment)).astimezone(zone).utcoffset()
        != dt.timedelta(seconds=offset)
    ]
    first = max([days[0], *(moment for moment in disputed if moment <= _TODAY * 86_400)])
    last = min([days[-1], *(moment for moment in disputed if moment >= _TODAY * 86_400)])

    words = [*[days[0] - 86_400] * 3, daily[0]]
    for start, offset in zip(starts, offsets, strict=True):
        words += [start, start + max(words[-1], offset), start + min(words[-1], offset), offset]
    data = array("q", (word * SECOND for word in words)).tobytes()
    return Table(data, len(words) // 4, first * SECOND + 8 * DAY, last * SECOND - 8 * DAY)


def fixed_offset(zone: Any) -> int | None:
    """The offset in microseconds, if it never changes. Databases differ on that, as for MST."""
    if isinstance(zone, _Local):
        return None
    is_certain = type(zone) is dt.timezone or str(zone.key).startswith(("UTC", "Etc/"))
    offset = zone.utcoffset(None) if is_certain else None
    return None if offset is None else int(offset // MICROSECOND)


def _period(t: Translator, zone: Any, column: Operand, moment: Operand) -> Operand:
    table = _table(zone)
    period = t.call(calendar.find_period, t.address_of(table.data), table.periods, column, moment)
    t.give_up_if((moment < table.first) | (moment > table.last), protects=[period])
    return period


def offset_at_wall(t: Translator, zone: Any, wall: Operand, fold: Operand) -> Operand:
    if (offset := fixed_offset(zone)) is not None:
        return offset
    column = t.select(fold, calendar.FOLDED_START, calendar.WALL_START)
    return t.call(p.load, _period(t, zone, column, wall) + calendar.OFFSET)


def wall_clock(t: Translator, zone: Any, utc: Operand) -> tuple[Operand, Operand]:
    """The local time, and its `fold`."""
    if (offset := fixed_offset(zone)) is not None:
        return utc + offset, False
    period = _period(t, zone, calendar.UTC_START, utc)
    wall = utc + t.call(p.load, period + calendar.OFFSET)
    return wall, wall < t.call(p.load, period + calendar.WALL_START)


# Names and daylight saving, which may change where the offset does not

_FOLDED = 2**60  # added to a time with `fold`, so that one table serves both
_DST, _NAME = 8, 16  # the columns after a period's start


@functools.cache
def _seasons(zone: Any) -> tuple[bytes, tuple[str, ...]]:
    """A table of periods on the wall clock, by bisection, and the names that it refers to."""
    names: dict[str, int] = {}
    words: list[int] = []

    def season(second: int, fold: int) -> tuple[dt.timedelta, str]:
        moment = EPOCH + dt.timedelta(0, second)
        moment = moment.replace(fold=1) if fold else moment
        return zone.dst(moment), zone.tzname(moment)

    for fold in 0, 1:
        start, current = _FIRST_DAY * 86_400 - 1, None
        for end in range(start + 1, _LAST_DAY * 86_400 + 1, 86_400):
            while season(end, fold) != current:
                seconds = range(start + 1, end + 1)
                start = seconds[
                    bisect_left(seconds, True, key=lambda s: season(s, fold) != current)
                ]
                dst, name = current = season(start, fold)
                index = names.setdefault(name, len(names))
                words += start * SECOND + fold * _FOLDED, dst // MICROSECOND, index, 0
            start = end
    return array("q", words).tobytes(), tuple(names)


def season_at_wall(t: Translator, zone: Any, wall: Operand, fold: Operand) -> tuple[Operand, Value]:
    """A named zone's daylight saving in microseconds, and what it is called then."""
    data, names = _seasons(zone)
    t.give_up_if((wall < _FIRST_DAY * DAY) | (wall >= _LAST_DAY * DAY))
    table = t.address_of(data), len(data) // calendar.PERIOD_SIZE
    period = t.call(calendar.find_period, *table, 0, wall + t.select(fold, _FOLDED, 0))
    index = kinds.integer(t.call(p.load, period + _NAME), 0, len(names) - 1)
    return t.call(p.load, period + _DST), operators.get_item(t, kinds.const(names), index)


@function(zoneinfo.ZoneInfo)
def zone_(t: Translator, key: Value) -> Value:
    zone = dispatch.fold(t, zoneinfo.ZoneInfo, [key], {}) if kinds.is_known(key) else None
    if zone is None:
        raise Unsupported("a time zone that is not a constant", Reason.NOT_CONSTANT)
    return zone
