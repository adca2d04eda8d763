"""Strings to numbers."""

from __future__ import annotations

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.formatting import numerals
from polars_gpu_udf.compiler.runtime.strings import binary
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.text import strings, unicode
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_PREFIXES = {2: ord("b"), 8: ord("o"), 16: ord("x")}


def reject_if(
    t: Translator,
    failed: Operand,
    s: strings.Text,
    unsure: Word = False,
    error: type[Exception] = ValueError,
) -> None:
    """Raise for text that failed, unless Python's wider rules might accept it."""

    def reject() -> Value:
        if t.catcher is not None or t.options.null_on_error:
            decimal = t.address_of(unicode.property_table("isdecimal"))
            verdict = t.call(numerals.rejection, *s.span, decimal)
            t.give_up_if(unsure | t.ne(verdict, numerals.INVALID))
        t.throw(error)

    t.choose(failed, reject, lambda: kinds.NONE)


def _parsed(t: Translator, s: strings.Text, number: Operand, verdict: Operand) -> Operand:
    t.give_up_if(t.eq(verdict, numerals.UNSURE))
    reject_if(t, t.eq(verdict, numerals.INVALID), s)
    return number


def parse_int(t: Translator, value: Value, base: object) -> Value:
    if type(base) is not int or not 2 <= base <= 36:
        raise Unsupported(f"`int` with base {base!r}")
    s = strings.text(t, value)
    result = t.call(numerals.parse_int, *s.span, base, _PREFIXES.get(base, -1))
    if base == 10 and not t.in_stand_in:
        return _of_decimal(t, s, *result)
    return _of_hex(t, s, *result) if base == 16 else kinds.integer(_parsed(t, s, *result))


def _of_decimal(t: Translator, s: strings.Text, word: Operand, verdict: Operand) -> Value:
    """An account number is too long for a word, but its check digits are a remainder."""
    too_long = t.eq(verdict, numerals.UNSURE)
    t.give_up_if(too_long & (s.size > numerals.MAX_DIGITS))
    reject_if(t, t.eq(verdict, numerals.INVALID), s)
    number = t.variable(word)
    t.give_up_if(too_long, protects=[number])
    return Value(kinds.Int(), (number,), integers.Numeral(s.span, word, too_long))


def _of_hex(t: Translator, s: strings.Text, number: Word, verdict: Operand) -> Value:
    """A digest is too long for a word, but a remainder of it is not."""
    reject_if(t, t.eq(verdict, numerals.INVALID), s)
    origin = integers.Long((s.at, 1, s.size, True))
    too_long = t.eq(verdict, numerals.UNSURE)
    if t.eq(s.length, 16) is True:
        high = t.select(too_long, 0, number >> 63)
        low = t.call(binary.remainder, *origin.digits, 0)
        return integers.make(low, high, kinds.MIN, kinds.MAX_UNSIGNED)
    number = t.variable(number)
    t.give_up_if(too_long, protects=[number])
    return Value(kinds.Int(), (number,), origin)


def parse_float(t: Translator, value: Value) -> Value:
    s = strings.text(t, value)
    return kinds.real(_parsed(t, s, *t.call(numerals.parse_float, *s.span)))
