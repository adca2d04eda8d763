"""Strings to numbers, dates and times."""

from __future__ import annotations

import datetime as dt
import re

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.ir import Atom
from polars_gpu_udf.frontend.kinds import Value, const
from polars_gpu_udf.frontend.library import strings, unicode
from polars_gpu_udf.frontend.library.registry import function
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.signals import Unsupported
from polars_gpu_udf.runtime import numbers, numerals
from polars_gpu_udf.runtime import primitives as p

_PREFIXES = {2: ord("b"), 8: ord("o"), 16: ord("x")}

# A directive's place among datetime's arguments, its fewest and most digits, and its range
_DIRECTIVES = {
    "Y": (0, 4, 4, 0, 9999),
    "y": (0, 2, 2, 0, 99),
    "m": (1, 1, 2, 1, 12),
    "d": (2, 1, 2, 1, 31),
    "H": (3, 1, 2, 0, 23),
    "M": (4, 1, 2, 0, 59),
    "S": (5, 1, 2, 0, 61),
    "f": (6, 1, 6, 0, 999_999),
}


def _reject_if(t: Translator, failed: Atom, s: strings.Text, unsure: Atom = False) -> None:
    """Raise ValueError for text that failed, unless Python's wider rules might accept it."""

    def reject() -> Value:
        if t.catcher is not None or t.findings.null_on_error:
            decimal = t.address_of(unicode.property_table("isdecimal"))
            verdict = t.call(numerals.rejection, *s.span, decimal)
            t.give_up_if(unsure | t.ne(verdict, numerals.INVALID))
        t.throw(ValueError)

    t.choose(failed, reject, lambda: kinds.NONE)


def _parsed(t: Translator, s: strings.Text, number: Atom, verdict: Atom) -> Atom:
    t.give_up_if(t.eq(verdict, numerals.UNSURE))
    _reject_if(t, t.eq(verdict, numerals.INVALID), s)
    return number


def parse_int(t: Translator, value: Value, base: object) -> Value:
    if type(base) is not int or not 2 <= base <= 36:
        raise Unsupported(f"`int` with base {base!r}")
    s = strings.text(t, value)
    result = t.call(numerals.parse_int, *s.span, base, _PREFIXES.get(base, -1))
    return kinds.integer(_parsed(t, s, *result))


def parse_float(t: Translator, value: Value) -> Value:
    s = strings.text(t, value)
    return kinds.real(_parsed(t, s, *t.call(numerals.parse_float, *s.span)))


def _tokens(template: str) -> list[str]:
    tokens = re.findall(r"%.?|\s+|[^%]", template, re.DOTALL)
    letters = [token[1:] for token in tokens if token[0] == "%" and token != "%%"]
    places = [_DIRECTIVES.get(letter, [None])[0] for letter in letters]
    if None in places or len(set(places)) < len(places) or (2 in places and 0 not in places):
        raise Unsupported(f"the `strptime` format {template!r}")
    return tokens


@function(dt.datetime.strptime, folds=False)
def strptime(t: Translator, value: Value, template: Value, /) -> Value:
    s, tokens = strings.text(t, value), _tokens(kinds.known(template, "the format"))
    fields: list[Atom] = [1900, 1, 1, 0, 0, 0, 0]
    at: Atom = 0
    unsure: Atom = False  # Python's regular expression could backtrack, or match more loosely
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token[1:] not in _DIRECTIVES or token[0] != "%":
            literal = " " if token.isspace() else token[-1]
            unsure |= literal.lower() != literal.upper() and t.ne(s.size, s.length)
            for byte in literal.encode().lower():
                at = t.call(numerals.parse_literal, *s.span, at, byte)
            continue
        place, fewest, most, low, high = _DIRECTIVES[token[1]]
        start = at
        at, number = t.call(numerals.parse_field, *s.span, at, fewest, most, low, high)
        blank = t.call(numerals.parse_literal, *s.span, start, ord(" ")) >= 0
        crowded = following[1:] in _DIRECTIVES or following.isdigit()
        unsure |= blank | (fewest < most and crowded and at > start + 1)
        if token == "%y":
            number += t.select(number < 69, 2000, 1900)
        elif token == "%f":
            number *= t.call(numbers.power, 10, t.select(at < 0, 0, 6 - (at - start)))[0]
        fields[place] = number
    _reject_if(t, t.ne(at, s.size), s, unsure)
    return calls.invoke(t, dt.datetime, *map(kinds.integer, fields))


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

    def parse(size: int, *others: int) -> Value:
        return t.choose(
            t.eq(s.size, size),
            lambda: calls.invoke(t, const(cls), *_iso_fields(t, s, shape[:size])),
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
