"""What `bool`, `int` and `float` share: operators, methods and their columns."""

from __future__ import annotations

import functools
import math
import operator as op
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition, Writer
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    special_method,
)
from polars_gpu_udf.compiler.ir import columns, dtypes
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape, integer_range
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.arithmetic.division import power_modulo
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import division, floats, huge, integers
from polars_gpu_udf.compiler.types.octets.binary import as_numeral
from polars_gpu_udf.compiler.types.text import parsing
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    TRUE,
    Value,
    boolean,
    const,
    describe,
    is_lookalike,
    real,
)

CLASSES = (bool, int, float)
_NO_NUMBERS = list, tuple, dict, set, date, datetime, timedelta
BITWISE = (op.and_, op.or_, op.xor)


def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    if float in (a.cls, b.cls):
        if operator in (*BITWISE, op.lshift, op.rshift):
            t.throw(TypeError)
        return real(floats.arithmetic(t, operator, floats.of(t, a), floats.of(t, b)))
    if a.cls is b.cls is bool and operator in BITWISE:
        return boolean(operator(t.materialise(a).operand, t.materialise(b).operand))
    divisor = kinds.known(b) if operator is op.truediv and kinds.is_known(b) else 0
    if numbers.EXACT < divisor < 2**1000 and divisor.bit_count() == 1:  # there is one rounding
        return real(floats.of(t, a) / float(divisor))
    if (result := huge.arithmetic(t, operator, a, b)) is not None:
        return result
    a, b = integers.of(t, a), integers.of(t, b)
    if operator in (op.lshift, op.rshift):
        t.throw_if(integers.is_negative(b), ValueError)
    match operator:
        case op.truediv:
            return real(integers.true_divide(t, a, b))
        case op.floordiv | op.mod:
            return division.divide(t, a, b, remainder=operator is op.mod)
        case op.pow if (integers.constant(b) or 0) < 0:
            return real(floats.power(t, floats.of(t, a), floats.of(t, b)))
        case op.pow:
            return integers.power(t, a, b)
        case op.rshift:
            return integers.shift_right(t, a, b)
        case op.and_:
            return integers.bitwise_and(t, a, b)
    return integers.ring(t, operator, a, b)


@registration.unary(CLASSES)
def unary(t: Translator, operator: object, value: Value) -> Value:
    """`-`, `+`, `~` and `abs`."""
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
    relation, a, b = huge.within_reach(relation, a, b)
    if float in (a.cls, b.cls):
        return boolean(floats.compare(t, relation, a, b))
    return boolean(integers.compare(t, relation, integers.of(t, a), integers.of(t, b)))


def _register_operators(receivers: tuple[type, ...], operands: tuple[type, ...]) -> None:
    """An integer leaves a float to the float's methods, which a subclass may have replaced."""

    def accepted(a: Value, b: Value) -> bool:
        return a.actual in operands and b.actual in operands

    registration.binary(receivers)(
        lambda t, o, a, b: binary(t, o, a, b) if accepted(a, b) else None
    )
    registration.comparisons(receivers)(
        lambda t, r, a, b: compare(t, r, a, b) if accepted(a, b) else None
    )


_register_operators((bool, int), (bool, int))
_register_operators((float,), CLASSES)


@special_method(CLASSES, "__bool__")
def _is_nonzero(t: Translator, value: Value) -> Value:
    if value.cls is int:
        return compare(t, op.ne, value, const(0))
    return boolean(value.operand if value.cls is bool else t.ne(value.operand, 0.0))


def _adopt(exact: Callable[[Any], Any], t: Translator, value: Value) -> Value | None:
    return t.look(exact, value) if isinstance(value.kind, kinds.Outside) else None


hooks.adopt.register(int)(functools.partial(_adopt, int.__int__))
hooks.adopt.register(float)(functools.partial(_adopt, float.__float__))


# Built-ins and methods


def _converted(t: Translator, value: Value, cls: type) -> Value | None:
    """By a user's own `__int__` or `__float__`."""
    t.throw_if(t.catcher is not None and value.actual in _NO_NUMBERS, TypeError)
    name = f"__{cls.__name__}__"
    is_users = instances.is_plain_class(value.actual, but_for_new=True)
    if not (is_users and registry.defines(value.actual, name)):
        return None
    return logic.must_be(t, dispatch.special(t, value, name, "a number"), cls)


@function(int)
def int_(t: Translator, value: Value, /, base: Value | None = None) -> Value:
    value = as_numeral(t, value)
    if value.cls is str:
        return parsing.parse_int(t, value, 10 if base is None else kinds.known(base, "`base`"))
    if base is not None:
        wrong_type(t, value, "a string")
    if own := dispatch.own_special(value.actual, "__int__"):
        return own(t, value)
    if converted := _converted(t, value, int):
        return converted
    return (
        floats.to_integer(t, floats.of(t, value)) if value.cls is float else integers.of(t, value)
    )


@function(float)
def float_(t: Translator, value: Value, /) -> Value:
    value = as_numeral(t, value)
    if value.cls is str:
        return parsing.parse_float(t, value)
    return _converted(t, value, float) or real(floats.of(t, value))


@special_method(CLASSES, "__round__")
def round_(t: Translator, number: Value, ndigits: Value = NONE) -> Value:
    if ndigits.is_(NONE):
        if number.cls is not float:
            return integers.of(t, number)
        return floats.to_integer(t, t.call(p.rint, floats.of(t, number)))
    digits = integers.word(t, ndigits)
    if number.cls is float:
        return real(floats.round_to(t, floats.of(t, number), digits))

    def left_of_point() -> Value:
        whole = integers.word(t, number)
        t.give_up_if(t.eq(digits, -19) & ((whole > 5 * 10**18) | (whole < -5 * 10**18)))
        unit = t.call(numbers.power, 10, t.select(digits < -18, 0, -digits))[0]
        multiple = t.call(numbers.round_to_multiple, t.select(digits < -18, 0, whole), unit, False)
        return integers.ring(t, op.mul, kinds.integer(multiple), kinds.integer(unit))

    return t.choose(digits < 0, left_of_point, lambda: integers.of(t, number))


@function(round)
def _round(t: Translator, number: Value, ndigits: Value = NONE) -> Value:
    digits = [] if ndigits.is_(NONE) else [ndigits]
    return dispatch.special(t, number, "__round__", "a number", *digits)


@function(pow, folds=False)
def pow_(t: Translator, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if mod.is_(NONE):
        return operators.binary(t, op.pow, base, exp)
    if any(map(is_lookalike, (base, exp, mod))):
        t.give_up()
    base, count, modulus = integers.of(t, base), integers.word(t, exp), integers.narrow(t, mod)
    t.throw_if(t.eq(modulus.operand, 0), ValueError)
    t.give_up_if((count < 0) | (modulus.operand < 0))
    reduced = division.divide(t, base, modulus, remainder=True)
    return kinds.integer(t.call(power_modulo, reduced.operand, count, modulus.operand), 0)


@function(divmod)
def divmod_(t: Translator, a: Value, b: Value, /) -> Value:
    if not (dispatch.is_served(a) and dispatch.is_served(b)):
        raise Unsupported(f"`divmod` of {describe(a)} and {describe(b)}")
    for number, other in (a, b), (b, a):  # some have `//` and `%`, and yet not this
        divides = registry.defines(other.actual, "__divmod__") and other.cls is not timedelta
        t.throw_if(number.actual in CLASSES and not divides, TypeError)
    t.throw_if(a.cls is str, TypeError)
    return kinds.pack(operators.binary(t, op.floordiv, a, b), operators.binary(t, op.mod, a, b))


@method(float)
def is_integer(t: Translator, value: Value, /) -> Value:
    x = floats.of(t, value)
    return boolean(floats.is_finite(t, x) & t.eq(t.call(p.floor, x), x))


@method(float, inlined=True)
def as_integer_ratio(x: Any, /) -> Any:
    below = 1
    while x != math.floor(x):
        x, below = x * 2, below * 2
    return int(x), below


@method(int)
def bit_length(t: Translator, value: Value, /) -> Value:
    size = integers.unsigned(t, integers.absolute(t, integers.of(t, value), wide=True))
    return kinds.integer(64 - t.call(p.leading_zeros, size), 0, 64)


@method(int)
def bit_count(t: Translator, value: Value, /) -> Value:
    size = integers.unsigned(t, integers.absolute(t, integers.of(t, value), wide=True))
    return kinds.integer(t.call(p.count_ones, size), 0, 64)


if hasattr(int, "is_integer"):
    method(int, "is_integer")(lambda t, value, /: TRUE)
attribute(int, "numerator", lambda t, value: operators.unary(t, op.pos, value))
attribute(int, "denominator", lambda t, value: const(1))
attribute([int, float], "real", lambda t, value: operators.unary(t, op.pos, value))


# Columns


@hooks.read.register(CLASSES)
def _read(t: Translator, position: ColumnPosition) -> Value:
    operand, dtype = columns.load_scalar(t, position.node, position.row), position.node.dtype
    if dtype.is_integer():
        return integers.make(operand, 0, *integer_range(dtype))
    return real(operand) if dtype.is_float() else boolean(operand)


hooks.dtype.register(CLASSES)(lambda t, value: dtypes.SCALARS[value.cls])


@hooks.write.register(CLASSES)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> list[Operand]:
    dtype = node.dtype
    if node.shape is Shape.BITS and value.cls is bool:
        return [logic.truth(t, value)]
    if dtype.is_integer() and value.cls is not float:
        t.give_up_if(huge.is_huge(value))
        number = integers.of(t, value)
        number = integers.exact(t, number) if dtype == pl.UInt64 else number
        t.give_up_if(integers.outside(t, number, *integer_range(dtype)))
        return [number.operand]
    t.give_up_if(not dtype.is_float())
    if writer.exact and value.cls is int:
        t.give_up_if(huge.is_huge(value))
        t.give_up_if(integers.outside(t, integers.of(t, value), -numbers.EXACT, numbers.EXACT))
    x = floats.of(t, value)
    if dtype == pl.Float32:
        t.give_up_if(floats.is_infinite(t, t.call(p.to_single, x)) & floats.is_finite(t, x))
    return [x]
