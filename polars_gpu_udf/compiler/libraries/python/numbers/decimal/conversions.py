"""Decimals to and from integers, floats and text."""

from __future__ import annotations

import decimal
import functools
import math
from decimal import Decimal
from typing import NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.libraries.python.numbers.decimal import context, values
from polars_gpu_udf.compiler.libraries.python.numbers.decimal.values import Parts, of
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import scaling
from polars_gpu_udf.compiler.runtime.arithmetic.numbers import EXACT
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.decimal import decimal_text, decimals
from polars_gpu_udf.compiler.runtime.formatting import float_formats, numerals
from polars_gpu_udf.compiler.runtime.formatting import specifications as specs
from polars_gpu_udf.compiler.types.collections import hashing
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.text import formatting, parsing, strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, is_known, known

_ZERO = const(0)


class Shortened(NamedTuple):
    """The origin of a Decimal made from a float, which may have more digits than a kernel holds.

    Using the value gives up on such a row, but rounding it can use these parts instead.
    """

    parts: Parts
    too_long: Word


def float_parts(t: Translator, x: Operand) -> Shortened:
    context.rules(t)  # mixing with floats may be trapped
    if not isinstance(x, Var) and not math.isnan(x):
        exact = Decimal.from_float(x)
        short = decimal.Context(decimals.DIGITS, decimal.ROUND_05UP, -9999, 9999, traps=[])
        parts = values.Dec().parts_of(rounded := short.create_decimal(exact))
        return Shortened(Parts(*parts), rounded.as_tuple() != exact.as_tuple())
    t.give_up_if(t.not_(floats.magnitude(t, x) < 9e37))
    capacity, top = t.call(float_formats.expansion_size, x), t.variable(t.top)
    low, high, exponent, too_long = t.call(
        decimal_text.from_float, t.allocate(capacity) + capacity, x
    )
    t.assign(t.top, top)
    return Shortened(Parts(low, high, exponent, t.widen(t.call(p.float_bits, x) < 0)), too_long)


def _from_float(t: Translator, value: Value) -> Value:
    source = float_parts(t, floats.of(t, value))
    if source.too_long is False:
        return values.make(source.parts)
    parts = tuple(t.call(p.opaque, part) for part in source.parts)
    t.give_up_if(t.variable(source.too_long), protects=parts)
    return Value(values.Dec(), parts, source)


def _from_text(t: Translator, value: Value) -> Value:
    if is_known(value):
        number = Decimal(known(value), decimal.Context(traps=[]))
        if held := values.constant(number):
            return held
    text = strings.text(t, value)
    *parts, verdict = t.call(decimal_text.parse, *text.span)
    invalid, trapped = (
        t.eq(verdict, numerals.INVALID),
        context.is_trapped(t, decimal.InvalidOperation),
    )
    t.give_up_if(t.eq(verdict, numerals.UNSURE) | (invalid & (not trapped)))
    parsing.reject_if(t, invalid, text, error=decimal.InvalidOperation)
    return values.make(tuple(parts))


@function(Decimal, folds=False)
def decimal_(t: Translator, value: Value = _ZERO) -> Value:
    if issubclass(value.actual, str):
        return _from_text(t, value)
    if issubclass(value.actual, float):
        return _from_float(t, value)
    return value if isinstance(value.kind, values.Dec) else values.make(of(t, value))


@function(Decimal.from_float, folds=False)
def from_float(t: Translator, value: Value, /) -> Value:
    t.throw_if(value.cls in (str, Decimal), TypeError)
    return decimal_(t, value)


def rescale(t: Translator, value: Value, exponent: Word, precision: int, mode: Operand) -> Parts:
    """With that exponent. `high` may say that there is no result."""
    number = of(t, value)
    if isinstance(value.origin, Shortened):
        number = value.origin.parts
        t.give_up_if(value.origin.too_long & (exponent <= number.exponent))
    low, high = t.call(decimals.rescale, *number, exponent, precision, mode)
    return Parts(low, high, exponent, number.sign)


def to_integer(t: Translator, value: Value, mode: int) -> Value:
    low, high, _, sign = rescale(t, value, 0, decimals.DIGITS, mode)
    t.give_up_if(high < 0)
    low, high = t.call(decimals.signed, low, high, sign)
    return integers.narrow(t, integers.make(low, high, kinds.WIDE_MIN, kinds.WIDE_MAX))


special_method(Decimal, "__int__", "__trunc__")(functools.partial(to_integer, mode=decimals.DOWN))
special_method(Decimal, "__floor__")(functools.partial(to_integer, mode=decimals.FLOOR))
special_method(Decimal, "__ceil__")(functools.partial(to_integer, mode=decimals.CEILING))


@special_method(Decimal, "__float__")
def _to_float(t: Translator, value: Value) -> Value:
    low, high, exponent, sign = of(t, value)
    size = t.call(scaling.to_nearest, low, high, exponent)
    t.give_up_if(size < 0.0)
    return kinds.real(t.select(t.ne(sign, 0), -size, size))


def _constant_spec(t: Translator, text: str) -> formatting.Spec:
    spec = formatting.parse(text)
    try:
        format(Decimal(0), text)
    except ValueError:
        t.give_up()
    differs = "0=" in text and spec.letter(specs.SEPARATOR)  # only the `0` option's are grouped
    if (
        differs
        or spec.style & (specs.ALTERNATE | specs.POSITIVE_ZERO)
        or spec.letter(specs.SEPARATOR) == "_"
    ):
        raise Unsupported(f"the format {text!r} of a `Decimal`")
    return spec


@special_method(Decimal, "__format__")
def _format(t: Translator, value: Value, specification: Value) -> Value:
    if is_known(specification):
        spec = _constant_spec(t, known(specification))
    else:
        spec = formatting.parse_computed(t, specification, specs.FOR_DECIMAL)
    mode = context.rules(t).mode
    return formatting.write_number(t, decimal_text.write, *of(t, value), mode, spec=spec)


@special_method(Decimal, "__hash__")
def _hash(t: Translator, value: Value) -> Value:
    """That of the nearest float, which is also that of an equal integer."""
    nearest = _to_float(t, value)
    t.give_up_if(floats.magnitude(t, nearest.operand) >= float(EXACT))
    return kinds.integer(hashing.of_value(t, nearest))


@hooks.host_hash.register(Decimal)
def _host_hash(key: Decimal) -> int:
    if not abs(float(key)) < EXACT:
        raise Unsupported(f"a captured table with the key {key!r}")
    return hashing.of_object(float(key))


@special_method(Decimal, "__str__")
def _text(t: Translator, value: Value) -> Value:
    return _format(t, value, const(""))


@special_method(Decimal, "__repr__")
def _representation(t: Translator, value: Value) -> Value:
    return strings.concatenate(t, const("Decimal('"), _text(t, value), const("')"))
