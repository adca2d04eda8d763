"""Universal functions on numbers, arrays and Series, and the operators of arrays."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import (
    compiled,
    loops,
    matrices,
    operands,
    signals,
    ticks,
)
from polars_gpu_udf.compiler.libraries.numpy.calls import worked_out
from polars_gpu_udf.compiler.libraries.numpy.loops import (
    LOOPS,
    RELATIONS,
    SIGNALLING,
    TRANSCENDENTAL,
)
from polars_gpu_udf.compiler.libraries.numpy.operands import is_number
from polars_gpu_udf.compiler.libraries.python.language.contextlib import Manager
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.vectors import aliasing, core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, describe

OPERATORS: dict[Any, Any] = {
    **{op.add: np.add, op.sub: np.subtract, op.mul: np.multiply, op.truediv: np.divide},
    **{op.floordiv: np.floor_divide, op.mod: np.remainder, op.pow: np.power},
    **{op.and_: np.bitwise_and, op.or_: np.bitwise_or, op.xor: np.bitwise_xor},
    **{op.lshift: np.left_shift, op.rshift: np.right_shift},
    **{op.neg: np.negative, op.pos: np.positive, op.invert: np.invert, abs: np.absolute},
    **{relation: getattr(np, name) for relation, name in RELATIONS.items()},
}


def _dtypes(t: Translator, ufunc: Any, args: list[Value]) -> tuple[Dtype, Dtype]:
    """The dtype that the operands are cast to, and the result's."""
    gives_way = any(value.actual not in (bool, int, float) for value in args)
    for value in args if not gives_way or "logical" in ufunc.__name__ else ():
        if value.actual is int:  # a larger one would be an object
            integers.word(t, value)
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


class _Plan(NamedTuple):
    function: Callable[..., Operand]  # of the translator and parts
    dtype: Dtype  # of the operands
    result: Dtype
    args: list[Value]  # the operands that it needs


def _item(t: Translator, ufunc: Any, dtype: Dtype, exponent: str, *parts: Operand) -> Operand:
    """`exponent` says of a power's whether it is a "scalar", and one of the "operator" `**`."""
    if not exponent:
        result = LOOPS[ufunc](t, dtype, *parts)
    else:
        result = loops.power(t, dtype, *parts, by_scalar=True)
    if exponent == "operator" and dtype.kind == "f":
        for special, instead in (2.0, np.square), (0.5, np.sqrt), (-1.0, np.reciprocal):
            result = t.select(t.eq(parts[1], special), LOOPS[instead](t, dtype, parts[0]), result)
    if ufunc in SIGNALLING and dtype.kind == "f":
        return signals.of_operation(t, result, *parts)
    if ufunc in (np.floor_divide, np.remainder) and signals.are_watched(t):
        overflows = t.eq(parts[1], -1) & t.eq(parts[0], int(np.iinfo(dtype).min))
        t.give_up_if(t.eq(parts[1], 0) | overflows)
    return result


def _plan(t: Translator, ufunc: Any, args: list[Value], *, is_operator: bool = False) -> _Plan:
    (dtype, result), exponent = _dtypes(t, ufunc, args), ""
    if ufunc is np.power:
        fixed = kinds.known(args[1]) if kinds.is_known(args[1]) else None
        if core.is_vector(args[0]) and core.dtype_of(args[0]) == BOOL:
            raise Unsupported("a power of a Boolean array")
        if fixed == 2 or (fixed == 0.5 and is_operator):
            ufunc, args = np.square if fixed == 2 else np.sqrt, args[:1]
        elif is_number(args[1]):
            exponent = "operator" if is_operator else "scalar"
        if ufunc is np.power and dtype.kind == "i":  # it raises whether or not the result is used
            negative = apply(t, np.less, _without_nulls(t, args[1]), kinds.const(0))
            t.give_up_if(t.materialise(dispatch.invoke(t, np.any, negative)).operand)
    return _Plan(lambda t, *xs: _item(t, ufunc, dtype, exponent, *xs), dtype, result, args)


def _without_nulls(t: Translator, value: Value) -> Value:
    return operands.array_of(t, value) if value.cls is pl.Series else value


def _operand(t: Translator, value: Value) -> Value:
    if value.cls is pl.Series:
        return dispatch.method(t, value, "clone")
    return value if is_number(value) else operands.array_or_matrix(t, value)


def apply(t: Translator, ufunc: Any, *given: Value, is_operator: bool = False) -> Value:
    if len(given) != ufunc.nin:
        raise Unsupported(
            f"calling `numpy.{ufunc.__name__}` with these arguments", Reason.CALL_OPTIONS
        )
    if result := worked_out(t, ufunc, given, {}):
        return result
    if ufunc is np.absolute and ticks.dtype_of(given[0]) is not None:
        return ticks.operate(t, abs, *given)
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

        def of_rows(t: Translator, *rows: Value) -> Value:
            return _by_rule(t, _plan(t, ufunc, list(rows), is_operator=is_operator), np.ndarray)

        result = matrices.by_rows(t, of_rows, *args)
    else:
        plan = _plan(t, ufunc, args, is_operator=is_operator)
        if all(map(is_number, plan.args)):
            parts = (operands.operand_of(t, value, plan.dtype) for value in plan.args)
            return operands.scalar(t, plan.function(t, *parts), plan.result)
        is_whole = ufunc in TRANSCENDENTAL and ufunc.nin == 1 and not t.options.gpu
        if is_whole and not signals.are_watched(t):
            return _all_at_once(t, ufunc, core.converted(t, args[0], plan.dtype))
        result = _by_rule(t, plan, cls)
    return signals.computed_now(t, result) if ufunc in SIGNALLING else result


def _by_rule(t: Translator, plan: _Plan, cls: type) -> Value:
    count = operands.common_length(t, *plan.args)
    if cls is pl.Series:  # its result is as long as it is
        count = next(core.length(value) for value in plan.args if value.cls is pl.Series)
    vectors = [operands.stretched(t, value, count, plan.dtype, cls) for value in plan.args]
    result = core.mapped(t, plan.result, plan.function, *vectors, cls=cls)
    return core.noting(result, adding=core.Adding.USUAL) if cls is pl.Series else result


def _all_at_once(t: Translator, ufunc: Any, vector: Value) -> Value:
    """NumPy's loops take several items in one instruction."""
    result = core.noting(core.stored(t, vector), adding=core.Adding.USUAL)
    compiled.in_place(t, ufunc, core.dtype_of(result), core.address_of(result), core.length(result))
    return result


def _into_rows(ufunc: Any, target: Any, other: Any) -> None:
    if np.ndim(other) == 2 and len(other) != len(target):
        kernel.give_up()
    other = np.array(other) if np.ndim(other) else other  # they may overlap
    for index, row in enumerate(target):
        ufunc(row, other[index] if np.ndim(other) == 2 else other, out=row)


def _into(
    t: Translator,
    ufunc: Any,
    target: Value,
    given: Sequence[Value],
    where: Value,
    *,
    is_operator: bool = False,
) -> Value:
    """Write the results over the items of an array, wherever a mask allows."""
    target = aliasing.changing(t, target)
    if len(given) != ufunc.nin or any(value.cls is pl.Series for value in (target, *given)):
        raise Unsupported("changing an array by these operands", Reason.CHANGE)
    args = [operands.operand(t, value) for value in given]
    function, dtype, result, args = _plan(t, ufunc, args, is_operator=is_operator)
    own, count, where = core.dtype_of(target), core.length(target), operands.operand(t, where)
    t.give_up_if(not np.can_cast(result, own, "same_kind") or operands.promoted(where) != BOOL)

    def reader(value: Value, dtype: Dtype) -> Callable[[Operand], Operand]:
        if not value.is_(target):
            value = operands.stretched(t, aliasing.apart_from(t, value, target), count, dtype)
            t.give_up_if(t.ne(core.length(value), count))
        read = core.reader(t, value, in_order=True)
        return lambda index: elements.cast(t, read(index).operand, core.dtype_of(value), dtype)

    mask, readers = reader(where, BOOL), [reader(value, dtype) for value in args]

    def update(index: Operand, old: Item) -> None:
        new = elements.cast(t, function(t, *(read(index) for read in readers)), result, own)
        core.put(t, target, index, Item(t.select(mask(index), new, old.operand)))

    core.each(t, target, update)
    return target if np.can_cast(result, own) else signals.of_result(t, target)


def _in_place(ufunc: Any, t: Translator, target: Value, other: Value) -> Value:
    if not matrices.is_matrix(target):
        return _into(t, ufunc, target, (target, other), TRUE, is_operator=True)
    if other.cls is pl.Series:
        raise Unsupported("changing an array by these operands", Reason.CHANGE)
    dispatch.invoke(t, _into_rows, kinds.const(ufunc), target, _operand(t, other))
    return target


def _call(
    ufunc: Any, t: Translator, /, *args: Value, out: Value = NONE, where: Value = TRUE
) -> Value:
    if not out.is_(NONE):
        return _into(t, ufunc, out, args, where)
    if not where.is_(TRUE):
        raise Unsupported("`where` without `out`")
    return apply(t, ufunc, *args)


@registration.function(np.errstate, folds=False)
def errstate(t: Translator, **actions: Value) -> Value:
    """A row with an error that may count runs again, inside the block as outside."""
    for name, action in actions.items():
        values.option(kinds.const(name), "errstate", "all", "divide", "over", "under", "invalid")
        warns = values.option(action, name, "ignore", "warn") == "warn"
        if warns and name in ("all", "under") and signals.are_watched(t):
            raise Unsupported("warning of underflows, while warnings may be errors,")
    return kinds.const(Manager(NONE, kinds.pack()))


def _matches(texts: Any, other: Any) -> Any:
    if isinstance(other, str):
        other = np.array([other])[0]
        return np.array([text == other for text in texts], bool)
    if len(texts) != len(other):
        kernel.give_up()
    return np.array([texts[index] == other[index] for index in range(len(texts))], bool)


def _operator(t: Translator, operator: Any, *args: Value) -> Value:
    t.give_up_if(any(value.is_(NONE) for value in args))
    if any(ticks.dtype_of(value) is not None for value in args):
        return ticks.operate(t, operator, *args)
    if operator in (op.eq, op.ne) and all(operands.has_texts(v) or v.actual is str for v in args):
        same = dispatch.invoke(t, _matches, *args)
        return same if operator is op.eq else apply(t, np.invert, same)
    for value in args:
        if not (is_number(value) or operands.is_array_like(value)):
            raise Unsupported(f"computing with an array and {describe(value)}")
    return apply(t, OPERATORS[operator], *args, is_operator=args[0].cls is np.ndarray)


registration.binary(np.ndarray)(_operator)
registration.unary(np.ndarray)(_operator)
registration.comparisons(np.ndarray)(_operator)
for _symbol in registry.ARITHMETIC:
    special_method(np.ndarray, registry.special_name(_symbol, "i"))(
        functools.partial(_in_place, OPERATORS[_symbol])
    )
for _ufunc in LOOPS:
    registration.function(_ufunc, folds=False)(functools.partial(_call, _ufunc))
