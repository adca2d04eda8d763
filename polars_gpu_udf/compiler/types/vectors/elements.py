"""One item of a vector: a machine scalar, which its dtype gives a meaning.

Numbers have NumPy's dtypes, whichever library they belong to. An integer is always within its
dtype's range, and a `float32` is a double that has been rounded.
"""

from __future__ import annotations

import operator as op
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols import logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value

Dtype: TypeAlias = Any  # a `numpy.dtype`, or `Objects`
BOOL, INT64, UINT32, UINT64, FLOAT32, FLOAT64 = map(np.dtype, ("?", "i8", "u4", "u8", "f4", "f8"))


@dataclass(frozen=True)
class Temporal:
    """Polars' dtype for dates, moments, times or durations."""

    dtype: Any


@dataclass(frozen=True)
class Ticks(Temporal):
    """NumPy's dtype for a `datetime64` or a `timedelta64`."""


@dataclass(frozen=True)
class Objects:
    """The dtype of anything else. An item is an index in a column, the address of a value, or the
    integer that a temporal column holds.
    """

    holder: Node | Kind | Temporal
    declared: Any = None  # Polars' dtype for lists or dicts, which get it when they are written
    kind, itemsize = "O", 8


def is_temporal(dtype: Dtype) -> bool:
    return isinstance(getattr(dtype, "holder", None), Temporal)


def physical(dtype: Dtype) -> Dtype:
    """The dtype by which items compare and sort."""
    return INT64 if is_temporal(dtype) else dtype


class Item(NamedTuple):
    """The operand of a null may be anything."""

    operand: Part
    valid: Word = True


def checked(dtype: Dtype) -> Dtype:
    """A dtype that a library chose, if kernels have it."""
    if not (dtype.kind in "biu" or dtype in (FLOAT32, FLOAT64)) or not dtype.isnative:
        raise Unsupported(f"items of the dtype `{dtype}`")
    return dtype


def zero(dtype: Dtype) -> Operand:
    return {"b": False, "f": 0.0}.get(dtype.kind, 0)


def one(dtype: Dtype) -> Operand:
    return {"b": True, "f": 1.0}.get(dtype.kind, 1)


def fitted(t: Translator, operand: Operand, dtype: Dtype) -> Operand:
    """The result of an operation on words or doubles, wrapped or rounded."""
    if dtype.kind == "b" or dtype.itemsize == 8:
        return operand
    if dtype.kind == "f":
        return t.call(p.to_single, operand)
    spare = 64 - 8 * dtype.itemsize
    back = p.shift_right if dtype.kind == "i" else p.shift_right_unsigned
    return t.call(back, t.call(p.shift_left, operand, spare), spare)


def arithmetic(t: Translator, operator: Operator, dtype: Dtype, a: Operand, b: Operand) -> Operand:
    """One of the operators that the machine has."""
    return fitted(t, t.binary(operator, a, b), dtype)


def cast(t: Translator, operand: Operand, source: Dtype, target: Dtype) -> Operand:
    """As C converts. A float that the integer cannot hold is left to the interpreter."""
    if source.kind == target.kind and source.itemsize <= target.itemsize:
        return operand
    if target.kind == "b":
        return t.ne(operand, zero(source))
    operand = t.widen(operand) if source.kind == "b" else operand
    if target.kind == "f" and source.kind != "f":
        operand = t.call(p.unsigned_to_float if source == UINT64 else p.to_float, operand)
        rounds_twice = target.itemsize == 4 and source.itemsize == 8
        t.give_up_if(rounds_twice and floats.magnitude(t, operand) > float(numbers.EXACT))
    elif source.kind == "f" and target.kind != "f":
        limits = np.iinfo(target)
        inside = (operand > limits.min - 1.0) & (operand < min(limits.max + 1.0, 2.0**63))
        t.give_up_if(t.not_(inside))
        return t.call(p.to_int, operand)
    return fitted(t, operand, target)


def is_nan(t: Translator, operand: Operand, dtype: Dtype) -> Word:
    return dtype.kind == "f" and floats.is_nan(t, operand)


def compare(t: Translator, relation: Operator, dtype: Dtype, a: Operand, b: Operand) -> Word:
    """As the machine does, so that NaN is neither less, greater nor equal."""
    if dtype == UINT64:
        a, b = (t.binary(op.xor, operand, kinds.MIN) for operand in (a, b))
    return t.binary(relation, a, b)


def compare_totally(
    t: Translator, relation: Operator, dtype: Dtype, a: Operand, b: Operand
) -> Word:
    """With NaN equal to itself, and above all numbers."""
    plain = compare(t, relation, dtype, a, b)
    if dtype.kind != "f":
        return plain
    first, second = floats.is_nan(t, a), floats.is_nan(t, b)
    return t.select(first | second, t.binary(relation, first, second), plain)


def are_opposite_zeros(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> Word:
    """Which of those is the greater varies with the processor, in both libraries."""
    return dtype.kind == "f" and t.eq(a, b) & t.ne(t.call(p.float_bits, a), t.call(p.float_bits, b))


def negate(t: Translator, dtype: Dtype, operand: Operand) -> Operand:
    return fitted(t, -operand, dtype)


def absolute(t: Translator, dtype: Dtype, operand: Operand) -> Operand:
    if dtype.kind == "f":
        return floats.magnitude(t, operand)
    return (
        t.select(operand < 0, negate(t, dtype, operand), operand) if dtype.kind == "i" else operand
    )


def sign(t: Translator, dtype: Dtype, operand: Operand) -> Operand:
    """A zero or a NaN stays as it is."""
    above, below = (
        compare(t, relation, dtype, operand, zero(dtype)) for relation in (op.gt, op.lt)
    )
    return t.select(above, one(dtype), t.select(below, -one(dtype), operand))


def invert(t: Translator, dtype: Dtype, operand: Word) -> Operand:
    return t.not_(operand) if dtype.kind == "b" else fitted(t, operand ^ -1, dtype)


def divide(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """`divmod` of integers. Both are zero if `b` is."""
    is_zero, flips = t.eq(b, 0), dtype.kind == "i" and t.eq(b, -1)
    routine = p.divide_unsigned if dtype.kind == "u" else numbers.floor_divide
    whole = t.select(flips, -a, t.call(routine, a, t.select(is_zero | flips, 1, b)))
    return t.select(is_zero, 0, fitted(t, whole, dtype)), t.select(is_zero, 0, a - whole * b)


def power(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> Part:
    """For floats it is C's, which a GPU takes in double precision."""
    if dtype == FLOAT32 and not t.options.gpu:
        return t.call(p.libm_single("pow", 2), a, b)
    if dtype.kind == "f":
        return fitted(t, floats.c_power(t, a, b), dtype)
    t.give_up_if(b < 0)
    return fitted(t, t.call(numbers.power, a, b)[0], dtype)


def of_number(t: Translator, value: Value, dtype: Dtype) -> Operand:
    """A Python number, which must be in range if it becomes an integer."""
    if dtype.kind == "b":
        return logic.truth(t, value)
    if dtype.kind == "f":
        x = floats.of(t, value)
        rounds_twice = dtype.itemsize == 4 and value.cls is int
        t.give_up_if(rounds_twice and floats.magnitude(t, x) > float(numbers.EXACT))
        return fitted(t, x, dtype)
    if value.cls is float:
        return cast(t, floats.of(t, value), FLOAT64, dtype)
    number, limits = integers.of(t, value), np.iinfo(dtype)
    t.give_up_if(integers.outside(t, number, limits.min, limits.max))
    return number.operand


def number(t: Translator, operand: Operand, dtype: Dtype, *, numpy: bool = False) -> Value:
    """As a Python number, or as NumPy's scalar."""
    kind: kinds.Number = kinds.Bool() if dtype.kind == "b" else kinds.Float()
    if dtype.kind in "iu":
        kind = kinds.Int(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return Value(
        replace(kind, lookalike=dtype.type if numpy else None), (operand, 0)[: len(kind.layout)]
    )


_LOADS = {
    **{"i1": p.load_i8, "i2": p.load_i16, "i4": p.load_i32, "f4": p.load_f32, "f8": p.load_f64},
    **{"b1": p.load_u8, "u1": p.load_u8, "u2": p.load_u16, "u4": p.load_u32},
}
_STORES = {"f4": p.store_f32, "f8": p.store_f64, 1: p.store_8, 2: p.store_16, 4: p.store_32}


def load(t: Translator, start: Operand, index: Operand, dtype: Dtype) -> Word:
    routine = _LOADS.get(f"{dtype.kind}{dtype.itemsize}", p.load)
    operand = t.call(routine, start + index * dtype.itemsize)
    return t.ne(operand, 0) if dtype.kind == "b" else operand


def store(t: Translator, start: Operand, index: Operand, dtype: Dtype, operand: Operand) -> None:
    routine = _STORES.get(f"{dtype.kind}{dtype.itemsize}") or _STORES.get(dtype.itemsize, p.store)
    t.call(
        routine, start + index * dtype.itemsize, t.widen(operand) if dtype.kind == "b" else operand
    )
