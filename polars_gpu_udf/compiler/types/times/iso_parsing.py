"""The usual forms of ISO 8601 to dates and times. The interpreter deals with the others."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, time

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.formatting import numerals
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.times import time_parsing
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


class _Reader(time_parsing.Scanner):
    """`end` is where the longest form that matched so far ends."""

    end: Operand = -1

    def optional(self, read: Callable[..., Operand], *args: str) -> Operand:
        """A part that may be missing, along with all after it. Then it is zero."""
        number = read(*args)
        self.end = self.t.select(self.at < 0, self.end, self.at)
        return self.t.select(self.at < 0, 0, number)

    def pair(self, before: str) -> Operand:
        if before:
            self.at = self.after(before)
        return self.digits(2, 2, 0, 99)

    def day(self) -> list[Operand]:
        year = self.digits(4, 4, 0, 9999)
        self.t.throw_if((self.at < 0) | (self.text.size < 7), ValueError)
        fields = [year, self.pair("-"), self.optional(self.pair, "-")]
        self.t.give_up_if(self.at < 0)
        return fields

    def separator(self) -> None:
        t, size = self.t, self.text.size
        byte = t.call(p.load_u8, self.text.at + t.select(self.at < size, self.at, 0))
        self.at = t.select(t.eq(byte, ord("T")) | t.eq(byte, ord(" ")), self.at + 1, -1)

    def fraction(self) -> Operand:
        self.at = self.after(".")
        microseconds = self.microseconds()
        beyond = self.t.call(numerals.parse_field, *self.text.span, self.at, 1, 3, 0, 999)[0]
        self.at = self.t.select(beyond < 0, self.at, beyond)
        return microseconds

    def clock(self) -> list[Operand]:
        hour, minute = self.pair(""), self.optional(self.pair, ":")
        self.t.give_up_if(self.t.eq(hour, 24))  # from Python 3.14 on, that is the next midnight
        return [hour, minute, self.optional(self.pair, ":"), self.optional(self.fraction)]

    def made(self, cls: type, fields: list[Operand]) -> Value:
        self.t.give_up_if(self.t.ne(self.end, self.text.size))
        return dispatch.invoke(self.t, cls, *map(kinds.integer, fields))


@function(date.fromisoformat)
def date_from_iso(t: Translator, value: Value, /) -> Value:
    reader = _Reader(t, strings.text(t, value))
    return reader.made(date, reader.day())


@function(time.fromisoformat)
def time_from_iso(t: Translator, value: Value, /) -> Value:
    reader = _Reader(t, strings.text(t, value))
    return reader.made(time, reader.clock())


@function(datetime.fromisoformat)
def datetime_from_iso(t: Translator, value: Value, /) -> Value:
    """It is naive or aware, as the text says, if the function can do with both."""
    reader = _Reader(t, strings.text(t, value))
    fields = reader.day()
    reader.separator()
    fields += reader.clock()
    if not t.try_speculation():
        return reader.made(datetime, fields)

    def aware() -> Value:
        t.give_up_if(reader.end < len("2000-01-01T00:00"))
        reader.at, reader.end = reader.end, -1
        minutes = reader.optional(reader.offset)
        return time_parsing.with_minutes_ahead(t, reader.made(datetime, fields), minutes)

    return t.choose(
        t.eq(reader.end, reader.text.size), lambda: reader.made(datetime, fields), aware
    )
