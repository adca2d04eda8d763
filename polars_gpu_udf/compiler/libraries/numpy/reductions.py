"""From an array to one number, or from each row of a matrix to one."""

from __future__ import annotations

import inspect
import math
import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.libraries.numpy import matrices, operands, signals, ufuncs
from polars_gpu_udf.compiler.libraries.numpy.calls import routine
from polars_gpu_udf.compiler.libraries.numpy.loops import LOOPS
from polars_gpu_udf.compiler.libraries.numpy.matrices import Order
from polars_gpu_udf.compiler.libraries.numpy.operands import dtype_named, scalar
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, values
from polars_gpu_udf.compiler.types.vectors.core import Adding
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT64, INT64, Dtype
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const

Reduce = Callable[..., Value]
_ZERO = const(0)
_LANES = 8
_BUFFER = 8192  # NumPy adds the items that it has to convert so many at a time
_ALONG_ROWS = {Order.ROWS: Adding.USUAL, Order.WINDOWS: Adding.USUAL}
_ALONG_ROWS |= {Order.COLUMNS: Adding.IN_TURN, Order.UNKNOWN: Adding.UNKNOWN}


def _by_rows(t: Translator, matrix: Value, reduce: Callable[[Value], Value]) -> Value:
    adding = _ALONG_ROWS[matrices.order_of(matrix)]
    if adding is Adding.IN_TURN:  # a single one is added like any vector
        is_single = t.eq(matrices.height(matrix), 1) & (matrices.width(t, matrix) >= _LANES)
        t.inexact_if(is_single, "a sum over a matrix of one column")
    return matrices.reduce_rows(t, matrix, lambda row: reduce(core.noting(row, adding=adding)))


def along(
    t: Translator, a: Value, axis: Value, keepdims: Value, reduce: Callable[[Value], Value]
) -> Value:
    """Apply a reduction of vectors as `axis` and `keepdims` say."""
    keeps = values.option(keepdims, "keepdims")
    if operands.is_number(a) and not keeps and axis.is_(NONE):
        a = kinds.pack(a)
    a = operands.array_or_matrix(t, a)
    if matrices.is_matrix(a):
        direction = values.option(axis, "axis", None, 0, 1, -1)
        values.option(keepdims, "keepdims", False, bool(direction))
        if direction is None:
            adding = Adding.USUAL if matrices.order_of(a) is Order.ROWS else Adding.UNKNOWN
            whole = core.noting(matrices.flattened(t, a), adding=adding)
            return signals.of_result(t, reduce(whole))
        results = signals.of_result(
            t, _by_rows(t, a if direction else matrices.transposed(t, a), reduce)
        )
        return matrices.folded(t, results, matrices.height(a), 1) if keeps else results
    operands.one_axis(axis)
    result = signals.of_result(t, reduce(operands.numbers_of(t, a)))
    if keeps and not operands.is_number(result):
        raise Unsupported("`keepdims=True` here")
    return operands.array_of(t, kinds.pack(result)) if keeps else result


def reduction(
    *functions: Any, method: str = "", series: bool = False
) -> Callable[[Reduce], Reduce]:
    """Register `reduce(t, vector, *, options)`, with `axis` and `keepdims` added."""

    def register(reduce: Reduce) -> Reduce:
        def call(
            t: Translator,
            a: Value,
            axis: Value = NONE,
            *,
            keepdims: Value = FALSE,
            **options: Value,
        ) -> Value:
            return along(t, a, axis, keepdims, lambda vector: reduce(t, vector, **options))

        own, theirs = (list(inspect.signature(f).parameters.values()) for f in (call, reduce))
        call.__signature__ = inspect.Signature(own[:-1] + theirs[2:])  # type: ignore[attr-defined]
        routine(*functions, method=method, series=series)(call)
        return reduce

    return register


def total(t: Translator, a: Value) -> Operand:
    """The sum in the array's own dtype. Floats go in lanes and pairs, as in NumPy."""
    dtype = core.dtype_of(a)
    if dtype.kind != "f":
        return folds.reduce(t, a, op.or_ if dtype == BOOL else op.add, elements.zero(dtype))
    adding = folds.Sum(t, a)
    if core.kind_of(a).adding is Adding.IN_TURN:
        return adding.in_turn(0, core.length(a))
    if core.kind_of(a).adding is Adding.UNKNOWN:
        t.outputs.inexact.add("a sum over a matrix that has been sliced or transposed")

    def block(start: Word, stop: Word) -> Operand:
        even = start + ((stop - start) & -_LANES)
        lanes = adding.lanes(start, even, [0.0] * _LANES)
        while len(lanes) > 1:
            lanes = list(map(adding.add, lanes[::2], lanes[1::2]))
        return adding.in_turn(even, stop, lanes[0])

    return adding.pairwise(0, core.length(a), _LANES, block)


def _converted(t: Translator, a: Value, dtype: Dtype) -> Value:
    """Items that are to be added in another dtype."""
    is_exact = core.dtype_of(a).kind != "f" and core.dtype_of(a).itemsize < dtype.itemsize
    if dtype.kind == "f" and core.dtype_of(a) != dtype and not is_exact:
        t.inexact_if(core.length(a) > _BUFFER, "a long sum that NumPy converts as it adds")
    return core.converted(t, a, dtype)


def widened(t: Translator, a: Value, dtype: Value) -> Value:
    """In the dtype that sums and products have."""
    chosen = dtype_named(t, dtype)
    chosen = np.zeros(0, core.dtype_of(a)).sum().dtype if chosen is None else chosen
    return _converted(t, a, elements.checked(chosen))


def _inexact(t: Translator, a: Value, dtype: Value = NONE) -> Value:
    chosen = dtype_named(t, dtype)
    if chosen is not None and chosen.kind != "f":
        raise Unsupported("a mean in a `dtype` of integers")
    own = core.dtype_of(a) if core.dtype_of(a).kind == "f" else FLOAT64
    return _converted(t, a, own if chosen is None else chosen)


def _where_nan(t: Translator, a: Value, filler: float, source: Value | None = None) -> Value:
    """With `filler` wherever `source` is NaN, or the array itself."""
    if core.dtype_of(a).kind != "f":
        return a
    return core.mapped(
        t,
        core.dtype_of(a),
        lambda t, x, y: t.select(floats.is_nan(t, y), filler, x),
        a,
        source or a,
    )


def _numbers_in(t: Translator, a: Value) -> Operand:
    dtype = core.dtype_of(a)
    return folds.fold(t, a, 0, lambda n, x: n + t.widen(t.not_(elements.is_nan(t, x, dtype))))


@reduction(np.sum, method="sum")
def sum_(t: Translator, a: Value, *, dtype: Value = NONE) -> Value:
    a = widened(t, a, dtype)
    return scalar(t, total(t, a), core.dtype_of(a))


@reduction(np.prod, method="prod")
def prod(t: Translator, a: Value, *, dtype: Value = NONE) -> Value:
    a = widened(t, a, dtype)
    own = core.dtype_of(a)
    return scalar(t, folds.reduce(t, a, op.and_ if own == BOOL else op.mul, elements.one(own)), own)


reduction(np.nansum, series=True)(lambda t, a: sum_(t, _where_nan(t, a, 0.0)))
reduction(np.nanprod, series=True)(lambda t, a: prod(t, _where_nan(t, a, 1.0)))


def _share(t: Translator, a: Value, count: Operand) -> Operand:
    return elements.fitted(t, total(t, a) / t.call(p.to_float, count), core.dtype_of(a))


@reduction(np.mean, method="mean")
def mean(t: Translator, a: Value, *, dtype: Value = NONE) -> Value:
    a = _inexact(t, a, dtype)
    return scalar(t, _share(t, a, core.length(a)), core.dtype_of(a))


@reduction(np.nanmean, series=True)
def nanmean(t: Translator, a: Value) -> Value:
    a = _inexact(t, a)
    return scalar(t, _share(t, _where_nan(t, a, 0.0), _numbers_in(t, a)), core.dtype_of(a))


def _variance(t: Translator, a: Value, ddof: Value, *, skips_nan: bool) -> tuple[Operand, Dtype]:
    a = _inexact(t, a)
    dtype, count = core.dtype_of(a), _numbers_in(t, a) if skips_nan else core.length(a)
    freedom = count - values.whole(t, ddof)
    centre = scalar(t, _share(t, _where_nan(t, a, 0.0) if skips_nan else a, count), dtype)
    squares = ufuncs.apply(t, np.square, ufuncs.apply(t, np.subtract, a, centre))
    if not skips_nan:
        return _share(t, squares, t.select(freedom < 0, 0, freedom)), dtype
    t.give_up_if(freedom <= 0)
    return _share(t, _where_nan(t, squares, 0.0, a), freedom), dtype


def _register_spread(name: str, *, skips_nan: bool = False) -> None:
    @reduction(getattr(np, name), method="" if skips_nan else name, series=skips_nan)
    def spread(t: Translator, a: Value, *, ddof: Value = _ZERO) -> Value:
        operand, dtype = _variance(t, a, ddof, skips_nan=skips_nan)
        return scalar(
            t,
            elements.fitted(t, t.call(p.sqrt, operand), dtype) if "std" in name else operand,
            dtype,
        )


for _name in "var", "std":
    _register_spread(_name)
    _register_spread(f"nan{_name}", skips_nan=True)


def extreme(t: Translator, a: Value, beats: Operator, *, skips_nan: bool = False) -> Value:
    t.throw_if(t.eq(core.length(a), 0), ValueError)
    best, dtype = folds.extreme(t, a, beats), core.dtype_of(a)
    t.give_up_if(best.is_either_zero)
    is_nan = dtype.kind == "f" and (best.position < 0 if skips_nan else best.first_nan >= 0)
    return scalar(t, t.select(is_nan, math.nan, best.operand), dtype)


def _register_extremes(name: str, beats: Operator) -> None:
    @reduction(getattr(np, name), getattr(np, f"a{name}"), method=name)
    def value(t: Translator, a: Value, *, initial: Value | None = None) -> Value:
        if initial is None:
            return extreme(t, a, beats)
        dtype, loop = core.dtype_of(a), LOOPS[getattr(np, f"{name}imum")]
        start = operands.operand_of(t, initial, dtype)
        return scalar(t, folds.fold(t, a, start, lambda x, y: loop(t, dtype, x, y)), dtype)

    @reduction(getattr(np, f"arg{name}"), method=f"arg{name}", series=True)
    def position(t: Translator, a: Value) -> Value:
        t.throw_if(t.eq(core.length(a), 0), ValueError)
        best = folds.extreme(t, a, beats)
        return scalar(t, t.select(best.first_nan >= 0, best.first_nan, best.position), INT64)

    @reduction(getattr(np, f"nanarg{name}"), series=True)
    def position_of_number(t: Translator, a: Value) -> Value:
        t.throw_if(t.eq(_numbers_in(t, a), 0), ValueError)
        return position(t, _where_nan(t, a, -math.inf if beats is op.gt else math.inf))

    reduction(getattr(np, f"nan{name}"), series=True)(
        lambda t, a: extreme(t, a, beats, skips_nan=True)
    )


_register_extremes("min", op.lt)
_register_extremes("max", op.gt)


@reduction(np.ptp)
def ptp(t: Translator, a: Value) -> Value:
    return ufuncs.apply(t, np.subtract, extreme(t, a, op.gt), extreme(t, a, op.lt))


def _truth(t: Translator, a: Value, operator: Operator, initial: bool) -> Value:
    return scalar(t, folds.reduce(t, core.converted(t, a, BOOL), operator, initial), BOOL)


reduction(np.any, method="any")(lambda t, a: _truth(t, a, op.or_, False))
reduction(np.all, method="all")(lambda t, a: _truth(t, a, op.and_, True))


@routine(np.count_nonzero)
def count_nonzero(t: Translator, a: Value) -> Value:
    truths = core.converted(t, operands.numbers_of(t, a), BOOL)
    count = total(t, core.converted(t, truths, INT64))
    return elements.number(t, count, INT64, numpy=isinstance(np.count_nonzero([1]), np.generic))
