"""Universal functions on numbers, arrays and Series, and the operators of arrays."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.frontend import dispatch, kinds, registry
from polars_gpu_udf.frontend.kinds import NONE, Value, describe
from polars_gpu_udf.frontend.registry import Operator, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import numbers
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.stdlib import math as maths
from polars_gpu_udf.stdlib.numpy import matrices, operands
from polars_gpu_udf.stdlib.numpy.operands import is_number
from polars_gpu_udf.types.vectors import core, elements, values
from polars_gpu_udf.types.vectors.elements import BOOL, FLOAT32, FLOAT64, Dtype, Item

Loop = Callable[..., Atom]  # takes the translator, the dtype of the operands, and their atoms


def _machine(operator: Operator, on_booleans: Operator | None = None) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Atom, b: Atom) -> Atom:
        chosen = (dtype.kind == "b" and on_booleans) or operator
        return elements.arithmetic(t, chosen, dtype, a, b)

    return loop


def _library(name: str) -> Loop:
    def loop(t: Translator, dtype: Dtype, *atoms: Atom) -> Atom:
        if dtype.kind != "f" and name == "fmod":
            raise Unsupported("`numpy.fmod` of integers")
        if dtype.kind != "f":  # it is whole already
            return atoms[0]
        return elements.fitted(t, maths.evaluate(t, name, *atoms), dtype)

    return loop


def _division(part: int) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Atom, b: Atom) -> Atom:
        if dtype.kind != "f":
            return elements.divide(t, dtype, a, b)[part]
        t.give_up_if(t.eq(b, 0.0))
        parts = t.call(numbers.float_divmod, a, b)
        t.give_up_if(dtype == FLOAT32 and not part and t.call(p.fabs, parts[0]) > 2.0**21)
        return elements.fitted(t, parts[part], dtype)

    return loop


def _extreme(beats: Operator, *, keeps_nan: bool) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Atom, b: Atom) -> Atom:
        t.give_up_if(elements.are_opposite_zeros(t, dtype, a, b))
        first = elements.is_nan(t, a if keeps_nan else b, dtype)
        return t.select(first | elements.compare(t, beats, dtype, a, b), a, b)

    return loop


def _relation(relation: Operator) -> Loop:
    return lambda t, dtype, a, b: elements.compare(t, relation, dtype, a, b)


def _logical(operator: Callable[..., Atom]) -> Loop:
    return lambda t, dtype, *atoms: operator(*(elements.cast(t, x, dtype, BOOL) for x in atoms))


def _test(test: maths.Test) -> Loop:
    return lambda t, dtype, x: test(t, elements.cast(t, x, dtype, FLOAT64))


def _shift(left: bool) -> Loop:
    def loop(t: Translator, dtype: Dtype, a: Atom, count: Atom) -> Atom:
        t.give_up_if((count < 0) | (count >= 8 * dtype.itemsize))
        right = p.shift_right if dtype.kind == "i" else p.shift_right_unsigned
        return elements.fitted(t, t.call(p.shift_left if left else right, a, count), dtype)

    return loop


def _sign(t: Translator, dtype: Dtype, x: Atom) -> Atom:
    return elements.sign(t, dtype, x + elements.zero(dtype))  # -0.0 gives 0.0


def _reciprocal(t: Translator, dtype: Dtype, x: Atom) -> Atom:
    if dtype.kind != "f":
        raise Unsupported("`numpy.reciprocal` of integers")
    return elements.arithmetic(t, op.truediv, dtype, 1.0, x)


_SAME_IN_C = """sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt fabs hypot
copysign floor ceil trunc rint degrees radians fmod"""
_RELATIONS = {op.lt: "less", op.le: "less_equal", op.gt: "greater", op.ge: "greater_equal"}
_RELATIONS |= {op.eq: "equal", op.ne: "not_equal"}
_BY_NAME: dict[str, Loop] = {
    **{name: _library(name) for name in _SAME_IN_C.split()},
    **{f"arc{n}": _library(f"a{n}") for n in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{name: _test(test) for name, test in maths.PREDICATES.items()},
    **{name: _relation(relation) for relation, name in _RELATIONS.items()},
    **{f"bitwise_{f.__name__.rstrip('_')}": _machine(f) for f in (op.and_, op.or_, op.xor)},
    **{f"logical_{f.__name__.rstrip('_')}": _logical(f) for f in (op.and_, op.or_, op.xor)},
    "logical_not": _logical(lambda x: x ^ True),
    "rad2deg": _library("degrees"),
    "deg2rad": _library("radians"),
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
    "power": elements.power,
    "square": lambda t, dtype, x: elements.arithmetic(t, op.mul, dtype, x, x),
    "reciprocal": _reciprocal,
    "absolute": elements.absolute,
    "negative": elements.negate,
    "positive": lambda t, dtype, x: x,
    "invert": elements.invert,
    "sign": _sign,
}
LOOPS = {getattr(np, name): loop for name, loop in _BY_NAME.items()}
OPERATORS: dict[Any, Any] = {
    **{op.add: np.add, op.sub: np.subtract, op.mul: np.multiply, op.truediv: np.divide},
    **{op.floordiv: np.floor_divide, op.mod: np.remainder, op.pow: np.power},
    **{op.and_: np.bitwise_and, op.or_: np.bitwise_or, op.xor: np.bitwise_xor},
    **{op.lshift: np.left_shift, op.rshift: np.right_shift},
    **{op.neg: np.negative, op.pos: np.positive, op.invert: np.invert, abs: np.absolute},
    **{relation: getattr(np, name) for relation, name in _RELATIONS.items()},
}


def _dtypes(t: Translator, ufunc: Any, args: list[Value]) -> tuple[Dtype, Dtype]:
    """The dtype that the operands are cast to, and the result's."""
    gives_way = any(value.actual not in (bool, int, float) for value in args)
    given = [
        core.dtype_of(v)
        if core.is_vector(v)
        else v.actual
        if gives_way and v.actual in (int, float)
        else np.dtype(v.actual)
        for v in args
    ]
    if any(isinstance(dtype, elements.Objects) for dtype in given):
        raise Unsupported(f"`numpy.{ufunc.__name__}` of items that are not numbers")
    if any(value.cls is pl.Series for value in args):
        return (_dtype_with_series(ufunc, args),) * 2
    try:
        *inputs, output = ufunc.resolve_dtypes((*given, None))
    except TypeError:
        t.throw(TypeError)
    if len(set(inputs)) > 1:
        raise Unsupported(f"`numpy.{ufunc.__name__}` of signed and unsigned 64-bit integers")
    return elements.checked(inputs[0]), elements.checked(output)


def _dtype_with_series(ufunc: Any, args: list[Value]) -> Dtype:
    """A Series takes the call over, and chooses the dtype by rules of its own."""

    def sample(value: Value) -> Any:
        if not core.is_vector(value):
            return value.actual(1)
        ones = np.ones(2, core.dtype_of(value))
        return pl.Series(ones) if value.cls is pl.Series else ones

    try:
        with np.errstate(all="ignore"):
            return values.FROM_POLARS[ufunc(*map(sample, args)).dtype.base_type()]
    except Exception:
        raise Unsupported(f"`numpy.{ufunc.__name__}` of this Series") from None


def _plan(
    t: Translator, ufunc: Any, args: list[Value]
) -> tuple[Callable[..., Atom], Dtype, Dtype, list[Value]]:
    """The function of atoms, the dtypes of its operands and result, and the operands it needs."""
    dtype, result = _dtypes(t, ufunc, args)
    if ufunc is np.power:
        exponent = kinds.known(args[1]) if kinds.is_known(args[1]) else None
        if core.is_vector(args[0]) and core.dtype_of(args[0]) == BOOL:
            raise Unsupported("a power of a Boolean array")
        if exponent == 2 or (
            exponent == 0.5 and core.is_vector(args[0]) and args[0].cls is np.ndarray
        ):
            ufunc, args = np.square if exponent == 2 else np.sqrt, args[:1]
        elif dtype.kind == "i":  # it raises whether or not the result is used
            negative = apply(t, np.less, _without_nulls(t, args[1]), kinds.const(0))
            t.give_up_if(t.materialise(dispatch.invoke(t, np.any, negative)).atom)
    return lambda t, *atoms: LOOPS[ufunc](t, dtype, *atoms), dtype, result, args


def _without_nulls(t: Translator, value: Value) -> Value:
    return operands.array_of(t, value) if value.cls is pl.Series else value


def _operand(t: Translator, value: Value) -> Value:
    if value.cls is pl.Series:
        return dispatch.method(t, value, "clone")
    return value if is_number(value) else operands.array_or_matrix(t, value)


def apply(t: Translator, ufunc: Any, *given: Value) -> Value:
    if len(given) != ufunc.nin:
        raise Unsupported(f"calling `numpy.{ufunc.__name__}` with these arguments")
    if result := operands.worked_out(t, ufunc, given, {}):
        return result
    takes_objects = "logical" in ufunc.__name__ or ufunc in (np.equal, np.not_equal)
    if not takes_objects and not any(map(operands.is_array_like, given)):
        t.throw_if(any(value.is_(NONE) for value in given), TypeError)
    args = [_operand(t, value) for value in given]
    cls = pl.Series if any(value.cls is pl.Series for value in given) else np.ndarray
    if cls is pl.Series and any(
        v.cls in (list, tuple, range) or matrices.is_matrix(a)
        for v, a in zip(given, args, strict=True)
    ):
        raise Unsupported(f"`numpy.{ufunc.__name__}` of a Series and this")
    if any(map(matrices.is_matrix, args)):
        return matrices.by_rows(t, lambda t, *rows: apply(t, ufunc, *rows), *args)
    function, dtype, result_dtype, args = _plan(t, ufunc, args)
    if all(map(is_number, args)):
        atoms = (operands.atom_of(t, value, dtype) for value in args)
        return operands.scalar(t, function(t, *atoms), result_dtype)
    count = operands.common_length(t, *args)
    if cls is pl.Series:  # its result is as long as it is
        count = next(core.length(value) for value in args if value.cls is pl.Series)
    vectors = [operands.stretched(t, value, count, dtype, cls) for value in args]
    return core.mapped(t, result_dtype, function, *vectors, cls=cls)


def _call(ufunc: Any, t: Translator, /, *args: Value) -> Value:
    return apply(t, ufunc, *args)


def _in_place(ufunc: Any, t: Translator, target: Value, other: Value) -> Value:
    target = core.changing(t, target)
    other = operands.operand(t, other) if other.cls is not pl.Series else other
    if other.cls is pl.Series:
        raise Unsupported("changing an array by a Series")
    function, dtype, result, args = _plan(t, ufunc, [target, other])
    own, count = core.dtype_of(target), core.length(target)
    t.give_up_if(not np.can_cast(result, own, "same_kind"))
    others = [operands.stretched(t, core.apart_from(t, v, target), count, dtype) for v in args[1:]]
    for vector in others:
        t.give_up_if(t.ne(core.length(vector), count))
    readers = [core.reader(t, vector, in_order=True) for vector in others]

    def update(index: Atom, item: Item) -> None:
        rest = (read(index).atom for read in readers)
        atom = function(t, elements.cast(t, item.atom, own, dtype), *rest)
        core.put(t, target, index, Item(elements.cast(t, atom, result, own)))

    core.each(t, target, update)
    return target


def _operator(t: Translator, operator: Any, *args: Value) -> Value:
    for value in args:
        t.give_up_if(value.is_(NONE))
        if not (is_number(value) or operands.is_array_like(value)):
            raise Unsupported(f"computing with an array and {describe(value)}")
    return apply(t, OPERATORS[operator], *args)


registry.binary(np.ndarray)(_operator)
registry.unary(np.ndarray)(_operator)
registry.comparisons(np.ndarray)(_operator)
for _symbol in registry.ARITHMETIC:
    slot(np.ndarray, registry.special_name(_symbol, "i"))(
        functools.partial(_in_place, OPERATORS[_symbol])
    )
for _ufunc in LOOPS:
    registry.function(_ufunc, folds=False)(functools.partial(_call, _ufunc))
