"""`strptime`."""

from __future__ import annotations

import datetime as dt
import itertools
import re
import sys
import time

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.formatting import numerals
from polars_gpu_udf.compiler.types.text import parsing, strings
from polars_gpu_udf.compiler.types.times import dates, temporal, time_formats
from polars_gpu_udf.compiler.types.times.zones import SECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

# What each directive of `strptime` gives
_FIELDS = {
    **{"%Y": "year", "%y": "year", "%m": "month", "%b": "month", "%B": "month", "%d": "day"},
    **{"%H": "hour", "%I": "hour", "%M": "minute", "%S": "second", "%f": "microsecond"},
    **{"%j": "day of year", "%a": "weekday", "%A": "weekday", "%p": "half", "%z": "offset"},
    **{"%U": "week", "%W": "week", "%V": "week", "%G": "year", "%u": "weekday", "%w": "weekday"},
    "%Z": "zone",
}
# The fewest and most digits, and the range
_NUMBERS = {
    "%Y": (4, 4, 0, 9999),
    "%G": (4, 4, 0, 9999),
    "%y": (2, 2, 0, 99),
    "%m": (1, 2, 1, 12),
    "%d": (1, 2, 1, 31),
    "%j": (1, 3, 1, 366),
    **dict.fromkeys(("%U", "%W", "%V"), (1, 2, 0, 53)),
    "%u": (1, 1, 1, 7),
    "%w": (1, 1, 0, 6),
    "%H": (1, 2, 0, 23),
    "%I": (1, 2, 1, 12),
    "%M": (1, 2, 0, 59),
    "%S": (1, 2, 0, 61),
    "%f": (1, 6, 0, 999_999),
}
_DEFAULTS = {"year": 1900, "month": 1, "day": 1}
_DEFAULTS |= dict.fromkeys(("hour", "minute", "second", "microsecond"), 0)


class Scanner:
    """Takes the longest match at each step, which is what Python's regular expression tries first.

    `at` is negative once a step has failed. `unsure` says whether Python might still succeed, by
    backtracking or by matching more loosely.
    """

    def __init__(self, t: Translator, text: strings.Text) -> None:
        self.t, self.text = t, text
        self.at: Operand = 0
        self.unsure: Word = False

    def after(self, character: str) -> Operand:
        """A small letter matches its capital too."""
        at = self.at
        for byte in character.encode():
            at = self.t.call(numerals.parse_literal, *self.text.span, at, byte)
        return at

    def digits(self, *limits: int) -> Part:
        self.at, number = self.t.call(numerals.parse_field, *self.text.span, self.at, *limits)
        return number

    def _ignore_case(self) -> None:
        self.unsure |= self.t.ne(self.text.size, self.text.length)

    def literal(self, character: str) -> None:
        if character.lower() != character.upper() or character == "'":  # which matches U+02BC
            self._ignore_case()
        self.at = self.after(character.lower() if character.isascii() else character)

    def number(self, token: str, following: str) -> Operand:
        t, start, (fewest, most, *_) = self.t, self.at, _NUMBERS[token]
        self.unsure |= self.after(" ") >= 0
        number = self.microseconds() if token == "%f" else self.digits(*_NUMBERS[token])
        if fewest < most and (following in _NUMBERS or following.isdigit()):
            self.unsure |= self.at > start + 1
        if token == "%y":
            return number + t.select(number < 69, 2000, 1900)
        if token in ("%u", "%w"):
            return t.select(t.eq(number, 0), 6, number - 1)
        return number

    def microseconds(self) -> Part:
        start, number = self.at, self.digits(*_NUMBERS["%f"])
        missing = self.t.select(self.at < 0, 0, 6 - (self.at - start))
        return number * self.t.call(numbers.power, 10, missing)[0]

    def name(self, token: str) -> Part:
        if token == "%Z":
            names = self.t.reads.get(_zone_names).split()
        else:
            names = [name.lower() for name in time_formats.names(self.t, token[1])]
        plain = all(name.isascii() and name.isalpha() for name in names)
        if not plain or any(a.startswith(b) for a, b in itertools.permutations(names, 2)):
            raise Unsupported(f"the `strptime` directive {token} in this locale")
        self._ignore_case()
        table = self.t.address_of(" ".join([*names, "\0"]).encode())
        self.at, index = self.t.call(numerals.parse_name, *self.text.span, self.at, table)
        return index + 1 if _FIELDS[token] == "month" else index

    def offset(self) -> Operand:
        """In minutes. One with seconds is left to the interpreter."""
        t, (plus, minus, utc) = self.t, map(self.after, ("+", "-", "Z"))
        self.at = t.select(minus >= 0, minus, plus)
        hours, colon = self.digits(2, 2, 0, 99), self.after(":")
        self.at = t.select(colon >= 0, colon, self.at)
        minutes = 60 * hours + self.digits(2, 2, 0, 59)
        digit = t.call(numerals.parse_field, *self.text.span, self.at, 1, 1, 0, 9)[0]
        t.give_up_if((self.after(":") >= 0) | (digit >= 0))
        self.at = t.select(utc >= 0, utc, self.at)
        self.unsure |= sys.version_info >= (3, 15) and self.at < 0  # there it may be missing
        return t.select(minus >= 0, -minutes, minutes)


def _zone_names() -> str:
    return " ".join(sorted({"utc", "gmt", *map(str.lower, time.tzname[: 1 + bool(time.daylight)])}))


def _tokens(template: str) -> list[str]:
    tokens = re.findall(r"%.?|\s+|[^%]", template, re.DOTALL)
    fields = [_FIELDS.get(token) for token in tokens if token[0] == "%" and token != "%%"]
    for _ in {"day of year", "week"} & set(fields):
        fields += ["month", "day"]
    repeated = len(set(fields)) < len(fields)
    needs_year = "%d" not in tokens or sys.version_info >= (3, 15)
    lacks_year = "day" in fields and "year" not in fields and needs_year
    iso = {"%G" in tokens, "%V" in tokens}
    is_half_iso = any(iso) and not (all(iso) and "weekday" in fields)
    if None in fields or repeated or lacks_year or is_half_iso:
        raise Unsupported(f"the `strptime` format {template!r}")
    return tokens


def _day_in_week(first: dt.datetime, token: str, week: int, weekday: int) -> dt.date:
    """In the year that begins on `first`. Pythons differ on an ISO week that the year lacks."""
    if token == "%V":
        if not 0 < week <= dt.date(first.year, 12, 28).isocalendar().week:
            kernel.give_up()
        return dt.date.fromisocalendar(first.year, week, weekday + 1)
    shift = token == "%U"  # its weeks begin on Sunday
    before, weekday = (first.weekday() + shift) % 7, (weekday + shift) % 7
    days = weekday - before if week == 0 else -before % 7 + 7 * (week - 1) + weekday
    return dt.date.fromordinal(first.toordinal() + days)


def with_minutes_ahead(t: Translator, naive: Value, minutes: Operand) -> Value:
    t.throw_if((minutes >= 24 * 60) | (minutes <= -24 * 60), ValueError)
    return temporal.with_own_offset(t, naive, minutes * (60 * SECOND))


@function(dt.datetime.strptime, folds=False)
def strptime(t: Translator, value: Value, template: Value, /) -> Value:
    text = strings.text(t, value)
    tokens = _tokens(strings.constant(t, template, "the format"))
    scanner, found = Scanner(t, text), dict[str, Operand](_DEFAULTS)
    for token, following in itertools.pairwise([*tokens, ""]):
        if token in _NUMBERS:
            found[_FIELDS[token]] = scanner.number(token, following)
        elif token in _FIELDS:
            found[_FIELDS[token]] = scanner.offset() if token == "%z" else scanner.name(token)
        else:
            scanner.literal(" " if token.isspace() else token[-1])
    parsing.reject_if(t, t.ne(scanner.at, text.size), text, scanner.unsure)

    if "%I" in tokens:
        hour = t.select(t.eq(found["hour"], 12), 0, found["hour"])
        found["hour"] = hour + 12 * found.get("half", 0)
    moment = dispatch.invoke(t, dt.datetime, *(kinds.integer(found[name]) for name in _DEFAULTS))
    if "%j" in tokens:
        ordinal = dates.toordinal(t, moment).operand + found["day of year"] - 1
        day = dates.fromordinal(t, kinds.integer(ordinal))
        moment = dates.combine(t, day, dates.clock_part(t, moment))
    if "week" in found and "weekday" in found:
        token = next(token for token in tokens if _FIELDS.get(token) == "week")
        place = const(token), kinds.integer(found["week"]), kinds.integer(found["weekday"])
        day = dispatch.invoke(t, _day_in_week, moment, *place)
        moment = dates.combine(t, day, dates.clock_part(t, moment))
    return with_minutes_ahead(t, moment, found["offset"]) if "%z" in tokens else moment
