"""The usual ways of writing a whole date and a time in English, for libraries that guess a format.

All of it is inlined. It only finds the parts, since each library has its own rules for their order.
"""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from typing import Any

from polars_gpu_udf.compiler.interface import kernel

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
NOWHERE = -1  # in place of the position of a month's name

_ABBREVIATIONS = "".join(name[:3] for name in MONTHS.split())
_MONTH, _WEEKDAY = (
    "|".join(f"{name[:3]}(?:{name[3:]})?" for name in names.split()) for names in (MONTHS, WEEKDAYS)
)
_MONTH += "|sept"
_NUMBER, _DAY = "[1-9][0-9]{3}|[0-9][0-9]?", "[0-9][0-9]?"
_ORDINAL = "(?:[12][0-9]|3[01]|0?[1-9])(?:st|nd|rd|th)"
_PARTS = "|".join(
    [
        *(f"(?:{_NUMBER}){sep}(?:{_DAY}|{_MONTH}){sep}(?:{_NUMBER})" for sep in "-/"),
        rf"(?:{_NUMBER})\.{_DAY}\.(?:{_NUMBER})",
        f"(?:{_ORDINAL}|{_NUMBER}) (?:{_MONTH}),? (?:{_NUMBER})",
        rf"(?:{_MONTH})\.? (?:{_ORDINAL}|{_DAY}),? (?:{_NUMBER})",
        "[1-9][0-9]{7}",
    ]
)
_DATE = f"(?ai) ?(?:(?:{_WEEKDAY}),? )?({_PARTS})(?![0-9])"
_THREE = r"(?a)([0-9]+|[A-Za-z]+)[a-zA-Z]*\W+([0-9]+|[A-Za-z]+)[a-zA-Z]*\W+([0-9]+)"
_TIME = (
    "(?:T|,? | at )([0-9][0-9]?):([0-9][0-9])(?::([0-9][0-9])(?:[.]([0-9]{1,9}))?)?"
    "( ?[aApP][mM](?![A-Z]))?(?: ?(Z|UTC|GMT|[-+][0-9][0-9](?::?[0-5][0-9])?))? ?"
)
_ANY_PART = f"(?ai)[0-9]|(?<![a-z])(?:{_MONTH}|{_WEEKDAY})(?![a-z])"


def has_no_date(text: Any) -> Any:
    return text.isascii() and "\0" not in text and re.search(_ANY_PART, text) is None


def _number(part: Any) -> Any:
    return int(part) if part.isdigit() else _ABBREVIATIONS.find(part[:3].lower()) // 3 + 1


def date_parts(text: Any) -> Any:
    """Three numbers, the position of one that is a name, and the rest of the text. Or None."""
    if (found := re.match(_DATE, text)) is None:
        return None
    written, rest = found[1], text[found.end() :]
    if (three := re.match(_THREE, written)) is None:
        return int(written[:4]), int(written[4:6]), int(written[6:]), NOWHERE, rest
    first, second, third = three.groups()
    named = NOWHERE if second.isdigit() else 1
    return _number(first), _number(second), int(third), named if first.isdigit() else 0, rest


def time_parts(rest: Any) -> Any:
    """The hour, minute, second and nanosecond, and the zone as it is written."""
    if rest in ("", " "):
        return 0, 0, 0, 0, ""
    found = re.fullmatch(_TIME, rest) or kernel.give_up()
    hours, minutes, seconds, fraction, half, zone = found.groups("")
    hour = int(hours)
    if half:
        hour = hour % 12 + 12 * (half[-2] in "pP") if 0 < hour <= 12 else kernel.give_up()
    nanosecond = int(fraction) * 10 ** (9 - len(fraction)) if fraction else 0
    return hour, int(minutes), int(seconds) if seconds else 0, nanosecond, zone


def in_zone(naive: datetime, zone: Any) -> Any:
    minutes = 0
    if zone[0] in "+-":
        minutes = 60 * int(zone[1:3]) + (int(zone[-2:]) if len(zone) > 3 else 0)
    if minutes >= 24 * 60:
        kernel.give_up()
    return naive.replace(
        tzinfo=timezone(timedelta(minutes=-minutes if zone[0] == "-" else minutes))
    )
