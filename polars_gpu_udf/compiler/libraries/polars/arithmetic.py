"""The operators of a Series."""

from __future__ import annotations

import functools
import operator as op
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars import conversions, temporals, texts
from polars_gpu_udf.compiler.libraries.polars.operands import (
    SCALARS,
    is_vector,
    method,
    named_like,
    result_dtype,
    scalar,
    series_of,
    stretched,
)
from polars_gpu_udf.compiler.protocols import logic, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT64, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, describe

DIVISIONS = (op.truediv, op.floordiv, op.mod)


def _of_floats(
    t: Translator, operator: Operator, dtype: Dtype, a: Operand, b: Operand, *inverse: Operand
) -> Operand:
    """Polars divides by a scalar by multiplying with its `inverse`."""
    if operator not in DIVISIONS:
        return elements.arithmetic(t, operator, dtype, a, b)
    quotient = elements.arithmetic(t, op.mul if inverse else op.truediv, dtype, a, *inverse or [b])
    if operator is op.truediv:
        return quotient
    whole = t.call(p.floor, quotient)
    if operator is op.floordiv:
        return whole
    return elements.fitted(t, a - elements.fitted(t, b * whole, dtype), dtype)


def _of_items(
    t: Translator, operator: Operator, dtype: Dtype, a: Item, b: Item, *inverse: Item
) -> Item:
    valid = a.valid & b.valid
    if dtype.kind == "f":
        parts = (item.operand for item in (a, b, *inverse))
        return Item(_of_floats(t, operator, dtype, *parts), valid)
    if operator in DIVISIONS:
        result = elements.divide(t, dtype, a.operand, b.operand)[operator is op.mod]
        return Item(result, valid & t.ne(b.operand, 0))
    if dtype.kind == "b" and operator is not op.xor:  # one operand can decide, whatever the other
        x, y = (each.operand ^ (operator is op.and_) for each in (a, b))
        valid |= (a.valid & x) | (b.valid & y)
        return Item(((a.valid & x) | (b.valid & y)) ^ (operator is op.and_), valid)
    return Item(elements.arithmetic(t, operator, dtype, a.operand, b.operand), valid)


def _with_float(t: Translator, operator: Operator, dtype: Dtype, a: Value, b: Value) -> list[Value]:
    """The operands if one is a scalar, for which Polars has kernels that round differently."""
    s, number = (a, b) if is_vector(a) else (b, a)
    part, valid = scalar(t, number, dtype)
    is_zero, extra = t.eq(part, 0.0), []
    if operator is op.floordiv or (core.dtype_of(s).kind != "f" and operator is not op.truediv):
        # It makes a Series of the scalar, and takes that for one only beside a longer Series.
        differs = operator in DIVISIONS if number is b else operator is op.sub and is_zero
        t.give_up_if(differs & t.eq(core.length(s), 1))
    if operator in (op.add, op.sub):  # it skips a zero, which keeps the sign of another
        part = t.select(is_zero, 0.0 if operator is op.sub and number is b else -0.0, part)
    elif operator in DIVISIONS and number is b:
        extra = [elements.arithmetic(t, op.truediv, dtype, 1.0, part)]
    others = [
        core.repeated(t, pl.Series, dtype, core.length(s), Item(x, valid)) for x in (part, *extra)
    ]
    s = core.converted(t, s, dtype)
    return [s, *others] if number is b else [*others, s]


def _is_text(t: Translator, value: Value) -> bool:
    return texts.has_texts(t, value) if is_vector(value) else value.actual is str


@registration.binary(pl.Series, op.add, op.sub, op.mul, *DIVISIONS, op.and_, op.or_, op.xor)
def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    a, b = (series_of(t, v) if is_vector(v) else v for v in (a, b))
    s = a if is_vector(a) else b
    if elements.is_temporal(core.dtype_of(s)):
        t.give_up_if(a.is_(NONE) or b.is_(NONE))
        return named_like(
            temporals.binary(t, operator, *(temporals.operand(t, v, s) for v in (a, b))), s
        )
    if operator is op.add and all(_is_text(t, value) for value in (a, b)):
        return named_like(texts.added(t, *(temporals.operand(t, v, s) for v in (a, b))), s)
    # A None is usually the mean of nothing. As a float, it makes no other kind of Series.
    t.give_up_if((a.is_(NONE) or b.is_(NONE)) and core.dtype_of(s).kind != "f")
    dtype = result_dtype(t, operator, *(kinds.const(1.0) if v.is_(NONE) else v for v in (a, b)))
    if (dtype.kind == "b") > (operator in (op.and_, op.or_, op.xor)):
        raise Unsupported("arithmetic that gives a Boolean Series")
    if dtype.kind == "f" and not (is_vector(a) and is_vector(b)):
        operands = _with_float(t, operator, dtype, a, b)
    else:
        operands = [stretched(t, value, s, dtype) for value in (a, b)]
    result = core.combined(t, dtype, lambda t, *xs: _of_items(t, operator, dtype, *xs), *operands)
    return named_like(result, s)


def of_columns(t: Translator, operator: Operator, a: Value, b: Value, scalar: int | None) -> Value:
    """As in an expression, for Series of one dtype. The one at `scalar` repeats a single value.

    Polars has its kernels for a scalar only where the other has more items than one.
    """
    dtype = core.dtype_of(a)
    if dtype.kind != "f" or scalar is None:
        return core.combined(t, dtype, lambda t, *xs: _of_items(t, operator, dtype, *xs), a, b)

    def item(t: Translator, x: Item, y: Item, is_long: Item) -> Item:
        usual, shortcut = _of_items(t, operator, dtype, x, y), None
        if operator in (op.add, op.sub):  # it skips a zero, which keeps the sign of another
            number, other = (y, x) if scalar else (x, y)
            negates = operator is op.sub and not scalar
            kept = -other.operand if negates else other.operand
            shortcut = t.select(t.eq(number.operand, 0.0), kept, usual.operand)
        elif operator in DIVISIONS and scalar:
            inverse = Item(elements.arithmetic(t, op.truediv, dtype, 1.0, y.operand))
            shortcut = _of_items(t, operator, dtype, x, y, inverse).operand
        if shortcut is None:
            return usual
        return Item(t.select(is_long.operand, shortcut, usual.operand), usual.valid)

    count = core.length(a)
    return core.combined(
        t, dtype, item, a, b, core.repeated(t, a.cls, BOOL, count, Item(t.ne(count, 1)))
    )


def power(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    a, b = (series_of(t, v) if is_vector(v) else v for v in (a, b))
    t.give_up_if(a.is_(NONE) or b.is_(NONE))
    s, dtype = a if is_vector(a) else b, result_dtype(t, op.pow, a, b)
    if dtype.kind == "b" or (dtype.kind != "f" and is_vector(b)):
        raise Unsupported("an integer to the power of a Series")
    base, exponent = (stretched(t, value, s, dtype) for value in (a, b))
    times: Any = kinds.known(b) if kinds.is_known(b) else None
    if times in range(1, 10):
        return core.mapped(t, dtype, lambda t, x: _multiplied(t, dtype, x, int(times)), base)
    if times == 0.5:
        return core.mapped(
            t, dtype, lambda t, x: elements.fitted(t, t.call(p.sqrt, x), dtype), base
        )
    if dtype.kind != "f":
        count = scalar(t, b, dtype).operand
        t.give_up_if((count < 0) | (count >= 2**31))
    elif is_vector(b):  # it takes a single item for a scalar
        t.give_up_if(t.eq(core.length(b), 1))
    elif times is None:
        return core.mapped(t, dtype, lambda t, x, y: _by_scalar(t, dtype, x, y), base, exponent)
    return core.mapped(t, dtype, lambda t, x, y: elements.power(t, dtype, x, y), base, exponent)


@registration.binary(pl.Series, op.pow)
def _power(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    return named_like(power(t, operator, a, b), series_of(t, a if is_vector(a) else b))


def _by_scalar(t: Translator, dtype: Dtype, x: Operand, y: Operand) -> Operand:
    """The same shortcuts, for an exponent that is not known yet."""
    root = elements.fitted(t, t.call(p.sqrt, x), dtype)
    result, product = t.select(t.eq(y, 0.5), root, elements.power(t, dtype, x, y)), x
    for times in range(2, 10):
        product = elements.arithmetic(t, op.mul, dtype, product, x)
        result = t.select(t.eq(y, float(times)), product, result)
    return result


def _multiplied(t: Translator, dtype: Dtype, x: Operand, times: int) -> Operand:
    return functools.reduce(functools.partial(elements.arithmetic, t, op.mul, dtype), [x] * times)


@registration.unary(pl.Series)
def unary(t: Translator, operator: Any, s: Value) -> Value:
    s = series_of(t, s)
    if operator is op.pos:
        return s
    dtype = result_dtype(t, operator, s)
    compute = {op.neg: elements.negate, op.invert: elements.invert, abs: elements.absolute}[
        operator
    ]
    result = core.mapped(t, dtype, lambda t, x: compute(t, dtype, x), core.converted(t, s, dtype))
    return named_like(result, s)


def compare_columns(t: Translator, relation: Operator, a: Value, b: Value) -> Value:
    """Of Series with one dtype, or of strings and categories for equality."""
    first, second = core.dtype_of(a), core.dtype_of(b)
    if (own := elements.physical(first)).kind != "O":
        return core.mapped(
            t, BOOL, lambda t, x, y: elements.compare_totally(t, relation, own, x, y), a, b
        )
    allowed = (pl.String, pl.Categorical, pl.Enum) if relation in (op.eq, op.ne) else (pl.String,)
    theirs = [values.polars_dtype(t, dtype) for dtype in (first, second)]
    if not all(isinstance(dtype, allowed) for dtype in theirs) or pl.String not in theirs:
        raise Unsupported(f"comparing a Series of {theirs[0]} with {theirs[1]}")

    def test(t: Translator, x: Value, y: Value) -> Value:
        return kinds.FALSE if x.is_(NONE) or y.is_(NONE) else operators.compare(t, relation, x, y)

    def item(t: Translator, x: Item, y: Item) -> Item:
        texts = values.python(t, x, first), values.python(t, y, second)
        return Item(logic.truth(t, t.cases(functools.partial(test, t), *texts)), x.valid & y.valid)

    return core.combined(t, BOOL, item, a, b)


def _compare_objects(t: Translator, relation: Operator, s: Value, other: Value) -> Value:
    """Polars converts other things, and raises for a string that an Enum lacks."""
    dtype = values.polars_dtype(t, core.dtype_of(s))
    if dtype.is_temporal() or is_vector(other):
        other = temporals.operand(t, other, s)
        if values.polars_dtype(t, core.dtype_of(other)) == dtype:
            return compare_columns(t, relation, s, other)
    elif other.actual is str and dtype != pl.Enum:
        return compare_columns(
            t, relation, s, conversions.repeated(t, other, core.length(s), pl.String())
        )
    raise Unsupported(f"comparing a Series of {dtype} with this {describe(other)}")


@registration.comparisons(pl.Series)
def compare(t: Translator, relation: Operator, s: Value, other: Value) -> Value:
    s = series_of(t, s)
    t.give_up_if(other.is_(NONE))
    dtype = core.dtype_of(s)
    if dtype.kind == "O":
        return named_like(_compare_objects(t, relation, s, other), s)
    if is_vector(other):
        other = series_of(t, other)
        dtype = dtype if core.dtype_of(other) == dtype else result_dtype(t, op.add, s, other)
    elif other.actual not in SCALARS or (dtype.kind == "b" and other.cls is not bool):
        raise Unsupported(f"comparing this Series with {describe(other)}")
    elif other.cls is float and dtype.kind != "f":
        dtype = FLOAT64
    operands = (stretched(t, value, s, dtype) for value in (s, other))
    return named_like(compare_columns(t, relation, *operands), s)


method("pow")(lambda t, s, exponent: power(t, op.pow, s, exponent))
method("abs")(lambda t, s: unary(t, abs, s))
method("not_")(lambda t, s: unary(t, op.invert, s))


def _register_relation(relation: Operator) -> None:
    method(relation.__name__)(lambda t, s, other: compare(t, relation, s, other))


for _relation in registry.RELATIONS.values():
    _register_relation(_relation)
