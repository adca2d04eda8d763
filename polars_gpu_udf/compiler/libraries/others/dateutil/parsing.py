"""`dateutil.parser`, for text with a whole date. The interpreter reads all other forms."""

from __future__ import annotations

import functools
import time
from datetime import datetime
from typing import Any

from dateutil import parser
from dateutil.parser import ParserError

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.times import iso_parsing
from polars_gpu_udf.compiler.types.times.written_dates import (
    MONTHS,
    NOWHERE,
    WEEKDAYS,
    date_parts,
    has_no_date,
    in_zone,
    time_parts,
)
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const


def _is_misnamed(name: str) -> bool:
    """`parse` takes the local zone for UTC if it has such a name."""
    return name in time.tzname and bool(time.timezone or time.altzone)


@functools.cache
def _behaves() -> bool:
    texts = "2001-02-03", "01/02/03", "13.2.01", "4 Feb 32"
    found = [parser.parse(text, dayfirst=first) for text in texts for first in (False, True)]
    return " ".join(f"{m:%y%m%d}" for m in found) == (
        "010203 010302 030102 030201 010213 010213 320204 320204"
    )


def _this_year() -> int | None:
    """Which decides the century of a short year. None unless `parse` has its usual settings."""
    info = parser.DEFAULTPARSER.info
    names = [
        {*words, *(word[:3] for word in words)} for words in (MONTHS.split(), WEEKDAYS.split())
    ]
    is_usual = names == [info._months.keys() - {"sept"}, info._weekdays.keys()]
    is_usual &= not (info.dayfirst or info.yearfirst) and type(info) is parser.parserinfo
    return int(info._year) if is_usual and _behaves() else None


def _ordered(a: Any, b: Any, c: Any, named: Any, dayfirst: Any, yearfirst: Any) -> Any:
    """The year, month and day."""
    if named == 0:
        return (b, a, c) if b > 31 and c < 100 else (c, a, b)
    starts_with_year = a > 31 or (yearfirst and b <= 12 and c <= 31)
    if named != NOWHERE:
        return (a, b, c) if starts_with_year and c < 100 else (c, b, a)
    if starts_with_year:
        return (a, c, b) if dayfirst and c <= 12 else (a, b, c)
    return (c, b, a) if a > 12 or (dayfirst and b <= 12) else (c, a, b)


def _parsed(
    text: Any, dayfirst: Any, yearfirst: Any, ignoretz: Any, this_year: Any, doubts_gmt: Any
) -> Any:
    if (parts := date_parts(text)) is None:
        if has_no_date(text):
            raise ParserError
        return kernel.give_up()
    a, b, c, named, rest = parts
    year, month, day = _ordered(a, b, c, named, dayfirst, yearfirst)
    if year < 100:
        year = this_year - 50 + (year - this_year + 50) % 100
    hour, minute, second, nanosecond, zone = time_parts(rest)
    try:
        moment = datetime(year, month, day, hour, minute, second, nanosecond // 1000)
    except ValueError:
        raise ParserError from None
    if ignoretz or not zone:
        return moment
    return kernel.give_up() if doubts_gmt and zone == "GMT" else in_zone(moment, zone)


def _either_kind() -> Unsupported:
    return Unsupported(
        "this use of `parse` (its result may have a time zone or none)",
        advice="pass a `return_dtype` to return it, or use `strptime`",
    )


@function(parser.parse, folds=False)
def parse(
    t: Translator,
    timestr: Value,
    *,
    dayfirst: Value = NONE,
    yearfirst: Value = NONE,
    ignoretz: Value = FALSE,
    fuzzy: Value = FALSE,  # which only makes it skip what these forms do not have
) -> Value:
    if not ignoretz.is_(kinds.TRUE) and (
        not t.try_speculation() or t.reads.get(_is_misnamed, "UTC")
    ):
        raise _either_kind()
    if (year := t.reads.get(_this_year)) is None:
        raise Unsupported("`parse` in this version of dateutil, or with these settings")
    t.give_up_if(timestr.actual is not str)
    facts = const(year), const(t.reads.get(_is_misnamed, "GMT"))
    return dispatch.invoke(t, _parsed, timestr, dayfirst, yearfirst, ignoretz, *facts)


@function(parser.isoparser.isoparse, folds=False)
def isoparse(t: Translator, reader: Value, text: Value, /) -> Value:
    if not t.try_speculation():
        raise _either_kind()
    t.give_up_if(text.actual is not str or not attributes.get(t, reader, "_sep").is_(NONE))
    with t.errors_give_up():
        return iso_parsing.datetime_from_iso(t, text)
