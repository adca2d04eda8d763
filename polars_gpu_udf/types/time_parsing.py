"""Strings to dates and times."""

from __future__ import annotations

import datetime as dt
import itertools
import re

from polars_gpu_udf.frontend import dispatch, kinds
from polars_gpu_udf.frontend.kinds import Value, const
from polars_gpu_udf.frontend.registry import function
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import numbers, numerals
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.types import dates, parsing, strings, temporal, time_formats
from polars_gpu_udf.types.zones import SECOND

# What each directive of `strptime` gives
_FIELDS = {
    **{"%Y": "year", "%y": "year", "%m": "month", "%b": "month", "%B": "month", "%d": "day"},
    **{"%H": "hour", "%I": "hour", "%M": "minute", "%S": "second", "%f": "microsecond"},
    **{"%j": "day of year", "%a": "weekday", "%A": "weekday", "%p": "half", "%z": "offset"},
}
# The fewest and most digits, and the range
_NUMBERS = {
    "%Y": (4, 4, 0, 9999),
    "%y": (2, 2, 0, 99),
    "%m": (1, 2, 1, 12),
    "%d": (1, 2, 1, 31),
    "%j": (1, 3, 1, 366),
    "%H": (1, 2, 0, 23),
    "%I": (1, 2, 1, 12),
    "%M": (1, 2, 0, 59),
    "%S": (1, 2, 0, 61),
    "%f": (1, 6, 0, 999_999),
}
_DEFAULTS = {"year": 1900, "month": 1, "day": 1}
_DEFAULTS |= dict.fromkeys(("hour", "minute", "second", "microsecond"), 0)


class _Scanner:
    """Takes the longest match at each step, which is what Python's regular expression tries first.

    `at` is negative once a step has failed. `unsure` says whether Python might still succeed, by
    backtracking or by matching more loosely.
    """

    def __init__(self, t: Translator, text: strings.Text) -> None:
        self.t, self.text = t, text
        self.at: Atom = 0
        self.unsure: Atom = False

    def _after(self, character: str) -> Atom:
        """A small letter matches its capital too."""
        at = self.at
        for byte in character.encode():
            at = self.t.call(numerals.parse_literal, *self.text.span, at, byte)
        return at

    def _digits(self, *limits: int) -> Atom:
        self.at, number = self.t.call(numerals.parse_field, *self.text.span, self.at, *limits)
        return number

    def _ignore_case(self) -> None:
        self.unsure |= self.t.ne(self.text.size, self.text.length)

    def literal(self, character: str) -> None:
        if character.lower() != character.upper():
            self._ignore_case()
        self.at = self._after(character.lower() if character.isascii() else character)

    def number(self, token: str, following: str) -> Atom:
        t, start, (fewest, most, *_) = self.t, self.at, _NUMBERS[token]
        self.unsure |= self._after(" ") >= 0
        number = self._digits(*_NUMBERS[token])
        if fewest < most and (following in _NUMBERS or following.isdigit()):
            self.unsure |= self.at > start + 1
        if token == "%y":
            return number + t.select(number < 69, 2000, 1900)
        if token == "%f":
            missing = t.select(self.at < 0, 0, 6 - (self.at - start))
            return number * t.call(numbers.power, 10, missing)[0]
        return number

    def name(self, token: str) -> Atom:
        names = [name.lower() for name in time_formats.names(self.t, token[1])]
        plain = all(name.isascii() and name.isalpha() for name in names)
        if not plain or any(a.startswith(b) for a, b in itertools.permutations(names, 2)):
            raise Unsupported(f"the `strptime` directive {token} in this locale")
        self._ignore_case()
        table = self.t.address_of(" ".join([*names, "\0"]).encode())
        self.at, index = self.t.call(numerals.parse_name, *self.text.span, self.at, table)
        return index + 1 if _FIELDS[token] == "month" else index

    def offset(self) -> Atom:
        """In minutes. One with seconds is left to the interpreter."""
        t, (plus, minus, utc) = self.t, map(self._after, ("+", "-", "Z"))
        self.at = t.select(minus >= 0, minus, plus)
        hours, colon = self._digits(2, 2, 0, 99), self._after(":")
        self.at = t.select(colon >= 0, colon, self.at)
        minutes = 60 * hours + self._digits(2, 2, 0, 59)
        digit = t.call(numerals.parse_field, *self.text.span, self.at, 1, 1, 0, 9)[0]
        t.give_up_if((self._after(":") >= 0) | (digit >= 0))
        self.at = t.select(utc >= 0, utc, self.at)
        return t.select(minus >= 0, -minutes, minutes)


def _tokens(template: str) -> list[str]:
    """Without a year, days are deprecated or follow rules of their own."""
    tokens = re.findall(r"%.?|\s+|[^%]", template, re.DOTALL)
    fields = [_FIELDS.get(token) for token in tokens if token[0] == "%" and token != "%%"]
    if "day of year" in fields:
        fields += ["month", "day"]
    repeated = len(set(fields)) < len(fields)
    if None in fields or repeated or ("day" in fields and "year" not in fields):
        raise Unsupported(f"the `strptime` format {template!r}")
    return tokens


@function(dt.datetime.strptime, folds=False)
def strptime(t: Translator, value: Value, template: Value, /) -> Value:
    text, tokens = strings.text(t, value), _tokens(kinds.known(template, "the format"))
    scanner, found = _Scanner(t, text), dict[str, Atom](_DEFAULTS)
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
        ordinal = dates.toordinal(t, moment).atom + found["day of year"] - 1
        day = dates.fromordinal(t, kinds.integer(ordinal))
        moment = dates.combine(t, day, dates.clock_part(t, moment))
    if "%z" in tokens:
        t.throw_if((found["offset"] >= 24 * 60) | (found["offset"] <= -24 * 60), ValueError)
        moment = temporal.with_own_offset(t, moment, found["offset"] * (60 * SECOND))
    return moment


def _iso_fields(t: Translator, s: strings.Text, shape: bytes) -> list[Value]:
    """The numbers in text of the given shape, where `0` is a digit and `T` may be a space."""
    fields, bad = [], False
    for run in re.finditer(b"0+|.", shape):
        if run[0].isdigit():
            width = len(run[0])
            end, number = t.call(numerals.parse_field, *s.span, run.start(), width, width, 0, 10**6)
            fields.append(kinds.integer(number))
            bad |= end < 0
        else:
            byte = t.call(p.load_u8, s.at + run.start())
            bad |= t.ne(byte, run[0][0]) & (run[0] != b"T" or t.ne(byte, ord(" ")))
    t.give_up_if(bad)
    return fields


def _from_iso(t: Translator, cls: type, value: Value, sizes: tuple[int, ...]) -> Value:
    """The usual forms of ISO 8601. The interpreter deals with the others."""
    s, shape = strings.text(t, value), b"0000-00-00T00:00:00.000000"

    def build(size: int) -> Value:
        fields = _iso_fields(t, s, shape[:size])
        if len(fields) > 3:  # from Python 3.14 on, 24:00 is the next midnight
            t.give_up_if(t.eq(fields[3].atom, 24))
        return dispatch.invoke(t, const(cls), *fields)

    def parse(size: int, *others: int) -> Value:
        return t.choose(
            t.eq(s.size, size),
            lambda: build(size),
            lambda: parse(*others) if others else t.give_up(),
        )

    t.throw_if(s.size < 7, ValueError)
    return parse(*sizes)


@function(dt.date.fromisoformat)
def date_from_iso(t: Translator, value: Value, /) -> Value:
    return _from_iso(t, dt.date, value, (10,))


@function(dt.datetime.fromisoformat)
def datetime_from_iso(t: Translator, value: Value, /) -> Value:
    return _from_iso(t, dt.datetime, value, (10, 19, 26))
