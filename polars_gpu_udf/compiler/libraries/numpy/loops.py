"""What each of NumPy's universal functions does to one item."""

from __future__ import annotations

import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import compiled
from polars_gpu_udf.compiler.libraries.python.numbers.math import functions as maths
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import elements
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT32, FLOAT64, Dtype

Loop = Callable[..., Operand]  # takes the translator, the dtype of the operands, and those


def _machine(operator: Operator, on_booleans: Operator | None = None) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> Operand:
        chosen = (dtype.kind == "b" and on_booleans) or operator
        return elements.arithmetic(t, chosen, dtype, a, b)

    return loop


def _library(name: str) -> Loop:
    def loop(t: Translator, dtype: Dtype, *operands: Operand) -> Operand:
        if dtype.kind != "f" and name == "fmod":
            raise Unsupported("`numpy.fmod` of integers")
        if dtype.kind != "f":  # it is whole already
            return operands[0]
        result = maths.evaluate(t, name, *operands)
        if name == "hypot":  # CUDA's overflows a little early
            is_finite = floats.is_finite(t, operands[0]) & floats.is_finite(t, operands[1])
            t.give_up_if(floats.is_infinite(t, result) & is_finite)
        return elements.fitted(t, result, dtype)

    return loop


def _own_on_the_cpu(ufunc: Any, on_gpu: Loop) -> Loop:
    def loop(t: Translator, dtype: Dtype, *operands: Operand) -> Operand:
        return (
            on_gpu(t, dtype, *operands)
            if t.options.gpu
            else compiled.item(t, ufunc, dtype, *operands)
        )

    return loop


def power(
    t: Translator, dtype: Dtype, a: Operand, b: Operand, *, by_scalar: bool = False
) -> Operand:
    if dtype.kind != "f":
        return elements.power(t, dtype, a, b)
    if not t.options.gpu:
        return compiled.item(t, np.power, dtype, a, b, by_scalar=by_scalar)
    # NumPy may take a square root, which differs for -0.0 and -inf.
    t.give_up_if(t.eq(b, 0.5) & t.eq(a, a + a) & (t.call(p.float_bits, a) < 0))
    return elements.power(t, dtype, a, b)


def _division(part: int) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> Operand:
        if dtype.kind != "f":
            return elements.divide(t, dtype, a, b)[part]
        t.give_up_if(t.eq(b, 0.0))
        parts = t.call(numbers.float_divmod, a, b)
        t.give_up_if(dtype == FLOAT32 and not part and t.call(p.fabs, parts[0]) > 2.0**21)
        return elements.fitted(t, parts[part], dtype)

    return loop


def _extreme(beats: Operator, *, keeps_nan: bool) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> Operand:
        t.give_up_if(elements.are_opposite_zeros(t, dtype, a, b))
        first = elements.is_nan(t, a if keeps_nan else b, dtype)
        return t.select(first | elements.compare(t, beats, dtype, a, b), a, b)

    return loop


def _relation(relation: Operator) -> Loop:
    return lambda t, dtype, a, b: elements.compare(t, relation, dtype, a, b)


def _logical(operator: Callable[..., Operand]) -> Loop:
    return lambda t, dtype, *operands: operator(
        *(elements.cast(t, x, dtype, BOOL) for x in operands)
    )


def _test(test: maths.Test) -> Loop:
    return lambda t, dtype, x: test(t, elements.cast(t, x, dtype, FLOAT64))


def _shift(left: bool) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Operand, count: Operand) -> Operand:
        t.give_up_if((count < 0) | (count >= 8 * dtype.itemsize))
        right = p.shift_right if dtype.kind == "i" else p.shift_right_unsigned
        return elements.fitted(t, t.call(p.shift_left if left else right, a, count), dtype)

    return loop


def _sign(t: Translator, dtype: Dtype, x: Operand) -> Operand:
    return elements.sign(t, dtype, x + elements.zero(dtype))  # -0.0 gives 0.0


def _sign_bit(t: Translator, dtype: Dtype, x: Operand) -> Operand:
    t.give_up_if(elements.is_nan(t, x, dtype))  # its sign varies with the processor
    return t.call(p.float_bits, x) < 0


def _reciprocal(t: Translator, dtype: Dtype, x: Operand) -> Operand:
    if dtype.kind != "f":
        raise Unsupported("`numpy.reciprocal` of integers")
    return elements.arithmetic(t, op.truediv, dtype, 1.0, x)


def _log_add_exp(t: Translator, dtype: Dtype, a: Operand, b: Operand) -> Operand:
    gap = t.select(t.eq(a, b), 0.0, t.call(p.fabs, a - b))
    rest = maths.evaluate(t, "log1p", maths.evaluate(t, "exp", -gap))
    return elements.fitted(t, t.select(a > b, a, b) + rest, dtype)


_EXACT = "sqrt fabs copysign floor ceil trunc rint fmod"
_SAME_IN_C = """sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p cbrt hypot degrees
radians"""
_ON_A_GPU: dict[str, Loop] = {
    **{name: _library(name) for name in _SAME_IN_C.split()},
    **{f"arc{n}": _library(f"a{n}") for n in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "rad2deg": _library("degrees"),
    "deg2rad": _library("radians"),
    "logaddexp": _log_add_exp,
}
RELATIONS = {op.lt: "less", op.le: "less_equal", op.gt: "greater", op.ge: "greater_equal"}
RELATIONS |= {op.eq: "equal", op.ne: "not_equal"}
_BY_NAME: dict[str, Loop] = {
    **{name: _library(name) for name in _EXACT.split()},
    **{name: _own_on_the_cpu(getattr(np, name), loop) for name, loop in _ON_A_GPU.items()},
    **{name: _test(test) for name, test in maths.PREDICATES.items()},
    **{name: _relation(relation) for relation, name in RELATIONS.items()},
    **{f"bitwise_{f.__name__.rstrip('_')}": _machine(f) for f in (op.and_, op.or_, op.xor)},
    **{f"logical_{f.__name__.rstrip('_')}": _logical(f) for f in (op.and_, op.or_, op.xor)},
    "logical_not": _logical(lambda x: x ^ True),
    "add": _machine(op.add, op.or_),
    "subtract": _machine(op.sub),
    "multiply": _machine(op.mul, op.and_),
    "divide": _machine(op.truediv),
    "floor_divide": _division(0),
    "remainder": _division(1),
    "left_shift": _shift(left=True),
    "right_shift": _shift(left=False),
    "maximum": _extreme(op.gt, keeps_nan=True),
    "minimum": _extreme(op.lt, keeps_nan=True),
    "fmax": _extreme(op.gt, keeps_nan=False),
    "fmin": _extreme(op.lt, keeps_nan=False),
    "power": power,
    "square": lambda t, dtype, x: elements.arithmetic(t, op.mul, dtype, x, x),
    "reciprocal": _reciprocal,
    "absolute": elements.absolute,
    "negative": elements.negate,
    "positive": lambda t, dtype, x: x,
    "invert": elements.invert,
    "sign": _sign,
    "signbit": _sign_bit,
}
LOOPS = {getattr(np, name): loop for name, loop in _BY_NAME.items()}
TRANSCENDENTAL = {getattr(np, name) for name in _ON_A_GPU}
# Those that can have a floating-point error
SIGNALLING: set[Any] = {np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder}
SIGNALLING |= {np.fmod, np.power, np.square, np.sqrt, np.reciprocal, *TRANSCENDENTAL}
