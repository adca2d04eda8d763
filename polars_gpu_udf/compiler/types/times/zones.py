"""Time zones: a table of each zone's offsets, and conversions between UTC and the wall clock."""

from __future__ import annotations

import datetime as dt
import functools
import os
import time
import zoneinfo
from array import array
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import calendar
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.values import kinds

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
    t.reads.read(readers.zone_files)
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
