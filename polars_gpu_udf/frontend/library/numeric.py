"""Operators and built-ins on numbers of any type."""

from __future__ import annotations

import operator as op

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import NONE, Value, boolean, const, numpy_name, real
from polars_gpu_udf.frontend.library import floats, integers, numpy_scalars, operators, parsing
from polars_gpu_udf.frontend.library.integers import Operator
from polars_gpu_udf.frontend.library.registry import attribute, function, method, wrong_type
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.runtime import numbers
from polars_gpu_udf.runtime import primitives as p

CLASSES = (bool, int, float)
BITWISE = (op.and_, op.or_, op.xor)


def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    if numpy_name(a) or numpy_name(b):
        return numpy_scalars.binary(t, operator, a, b)
    if float in (a.cls, b.cls):
        if operator in (*BITWISE, op.lshift, op.rshift):
            t.throw(TypeError)
        return real(floats.arithmetic(t, operator, floats.of(t, a), floats.of(t, b)))
    if a.cls is b.cls is bool and operator in BITWISE:
        return boolean(operator(t.materialise(a).atom, t.materialise(b).atom))
    a, b = integers.of(t, a), integers.of(t, b)
    if operator in (op.lshift, op.rshift):
        t.throw_if(integers.is_negative(b), ValueError)
    match operator:
        case op.truediv:
            return real(integers.true_divide(t, a, b))
        case op.floordiv | op.mod:
            return integers.divide(t, a, b, remainder=operator is op.mod)
        case op.pow if (integers.constant(b) or 0) < 0:
            return real(floats.power(t, floats.of(t, a), floats.of(t, b)))
        case op.pow:
            return integers.power(t, a, b)
        case op.rshift:
            return integers.shift_right(t, a, b)
        case op.and_:
            return integers.bitwise_and(t, a, b)
    return integers.ring(t, operator, a, b)


def unary(t: Translator, operator: object, value: Value) -> Value:
    """`-`, `+`, `~` and `abs`."""
    if numpy_name(value):
        return numpy_scalars.unary(t, operator, value)
    if value.cls is float:
        if operator is op.invert:
            t.throw(TypeError)
        x = floats.of(t, value)
        return real(-x if operator is op.neg else floats.magnitude(t, x) if operator is abs else x)
    value = integers.of(t, value)
    if operator is op.invert:
        return integers.ring(t, op.xor, value, integers.of(t, const(-1)))
    if operator is op.neg:
        return integers.negate(t, value)
    return integers.absolute(t, value) if operator is abs else value


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value:
    if numpy_name(a) or numpy_name(b):
        return numpy_scalars.compare(t, relation, a, b)
    if float in (a.cls, b.cls):
        return boolean(floats.compare(t, relation, a, b))
    return boolean(integers.compare(t, relation, integers.of(t, a), integers.of(t, b)))


@function(int)
def int_(t: Translator, value: Value, /, base: Value | None = None) -> Value:
    if value.cls is str:
        return parsing.parse_int(t, value, 10 if base is None else kinds.known(base, "`base`"))
    if base is not None:
        wrong_type(t, value, "a string")
    return (
        floats.to_integer(t, floats.of(t, value)) if value.cls is float else integers.of(t, value)
    )


@function(float)
def float_(t: Translator, value: Value, /) -> Value:
    return parsing.parse_float(t, value) if value.cls is str else real(floats.of(t, value))


@function(round)
def round_(t: Translator, number: Value, ndigits: Value = NONE) -> Value:
    if numpy_name(number) and not (ndigits.is_(NONE) and number.cls is float):
        return numpy_scalars.round_(t, number, const(0) if ndigits.is_(NONE) else ndigits)
    if ndigits.is_(NONE):
        if number.cls is not float:
            return integers.of(t, number)
        return floats.to_integer(t, t.call(p.rint, floats.of(t, number)))
    digits = integers.word(t, ndigits)
    if number.cls is float:
        return real(floats.round_to(t, floats.of(t, number), digits))

    def left_of_point() -> Value:
        t.give_up_if(digits < -18)
        unit = t.call(numbers.power, 10, -digits)[0]
        multiple = t.call(numbers.round_to_multiple, integers.word(t, number), unit, False)
        return integers.ring(t, op.mul, kinds.integer(multiple), kinds.integer(unit))

    return t.choose(digits < 0, left_of_point, lambda: integers.of(t, number))


@function(pow, folds=False)
def pow_(t: Translator, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if mod.is_(NONE):
        return operators.binary(t, op.pow, base, exp)
    if any(map(numpy_name, (base, exp, mod))):
        t.give_up()
    base, count, modulus = integers.of(t, base), integers.word(t, exp), integers.narrow(t, mod)
    t.throw_if(t.eq(modulus.atom, 0), ValueError)
    t.give_up_if((count < 0) | (modulus.atom < 0))
    reduced = integers.divide(t, base, modulus, remainder=True)
    return kinds.integer(t.call(numbers.power_modulo, reduced.atom, count, modulus.atom), 0)


@function(divmod)
def divmod_(t: Translator, a: Value, b: Value, /) -> Value:
    if a.cls is str:
        t.throw(TypeError)
    return kinds.pack(operators.binary(t, op.floordiv, a, b), operators.binary(t, op.mod, a, b))


@method(float)
def is_integer(t: Translator, value: Value, /) -> Value:
    x = floats.of(t, value)
    return boolean(floats.is_finite(t, x) & t.eq(t.call(p.floor, x), x))


@method(int)
def bit_length(t: Translator, value: Value, /) -> Value:
    size = integers.unsigned(t, integers.absolute(t, integers.of(t, value), wide=True))
    return kinds.integer(64 - t.call(p.leading_zeros, size), 0, 64)


@method(int)
def bit_count(t: Translator, value: Value, /) -> Value:
    size = integers.unsigned(t, integers.absolute(t, integers.of(t, value), wide=True))
    return kinds.integer(t.call(p.count_ones, size), 0, 64)


if hasattr(int, "is_integer"):
    method(int, "is_integer")(lambda t, value, /: kinds.TRUE)
attribute([int, float], "real", lambda t, value: unary(t, op.pos, value))
