"""Products, norms and polynomials."""

from __future__ import annotations

import math
import operator as op
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import (
    matrices,
    operands,
    products,
    reductions,
    signals,
    ufuncs,
)
from polars_gpu_udf.compiler.libraries.numpy.calls import (
    in_python,
    numbers_in_a_row,
    routine,
    worked_out,
)
from polars_gpu_udf.compiler.libraries.numpy.operands import scalar
from polars_gpu_udf.compiler.libraries.numpy.products import moments
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value


def _inner(t: Translator, a: Value, b: Value, *, is_dot: bool) -> Value:
    a, b = (operands.array_or_matrix(t, value) for value in (a, b))
    a, b = (b, a) if matrices.is_matrix(b) else (a, b)
    product = products.of_matrix if matrices.is_matrix(a) else products.of_vectors
    return product(t, a, operands.numbers_of(t, b), is_dot=is_dot)


def _product(t: Translator, a: Value, b: Value, *, is_dot: bool) -> Value:
    a, b = (operands.array_or_matrix(t, value) for value in (a, b))
    if matrices.is_matrix(a) and matrices.is_matrix(b):
        return products.of_matrices(t, a, b, is_dot=is_dot)
    return _inner(t, a, matrices.transposed(t, b) if matrices.is_matrix(b) else b, is_dot=is_dot)


routine(np.inner)(lambda t, a, b, /: _inner(t, a, b, is_dot=True))
routine(np.dot, method="dot")(lambda t, a, b, /: _product(t, a, b, is_dot=True))


@routine(np.vdot)
def vdot(t: Translator, a: Value, b: Value, /) -> Value:
    return _inner(t, operands.array_of(t, a), operands.array_of(t, b), is_dot=False)


@routine(np.matmul)
def matmul(t: Translator, a: Value, b: Value, /) -> Value:
    if pl.Series in (a.cls, b.cls):
        raise Unsupported("`@` between an array and a Series", advice="call `to_numpy` first")
    return _product(t, a, b, is_dot=False)


registration.binary(np.ndarray, op.matmul)(
    lambda t, _, a, b: worked_out(t, np.matmul, (a, b), {}) or matmul(t, a, b)
)


@routine(np.linalg.norm)
def norm(
    t: Translator, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = FALSE
) -> Value:
    def of_vector(x: Value) -> Value:
        x = x if core.dtype_of(x).kind == "f" else core.converted(t, x, FLOAT64)
        if ord.is_(NONE) or (kinds.is_known(ord) and kinds.known(ord) == 2):
            if axis.is_(NONE):  # it takes a copy of items that lie apart
                x = x if t.eq(core.step_of(x), 1) is True else core.copied(t, x)
                squares = products.of_vectors(t, x, x, is_dot=True)
            else:
                squares = reductions.sum_(t, ufuncs.apply(t, np.square, x))
            return ufuncs.apply(t, np.sqrt, squares)
        sizes = ufuncs.apply(t, np.absolute, x)
        if kinds.is_known(ord) and values.option(ord, "ord", 1, 1.0, math.inf) == 1:
            return reductions.sum_(t, sizes)
        # `numpy.inf` is a float from outside, and so is known only when the kernel runs.
        t.give_up_if(t.ne(operands.operand_of(t, ord, FLOAT64), math.inf) | t.eq(core.length(x), 0))
        return reductions.extreme(t, sizes, op.gt)

    x = operands.array_or_matrix(t, x)
    if matrices.is_matrix(x) and axis.is_(NONE) and not ord.is_(NONE):
        raise Unsupported("this norm of a matrix")
    return reductions.along(t, x, axis, keepdims, of_vector)


@in_python(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    coefficients = np.asarray(p)
    if not len(coefficients) or isinstance(x, pl.Series):
        kernel.give_up()
    x = np.asarray((x,))[0] if isinstance(x, (int, float, np.generic)) else np.asarray(x)
    y = np.add(np.multiply(np.multiply(x != x, False), x), coefficients[0])
    for coefficient in coefficients[1:]:
        y = np.add(np.multiply(y, x), coefficient)
    return y


@in_python(np.cross)
def cross(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if len(a) != 3 or len(b) != 3:
        kernel.give_up()
    return a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]


@in_python(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0) -> Any:
    y = np.asarray(y)
    return ((dx if x is None else np.diff(x)) * (y[1:] + y[:-1]) / 2.0).sum()


@routine(np.corrcoef)
def corrcoef(t: Translator, x: Value, y: Value) -> Value:
    x, y = (core.converted(t, operands.numbers_of(t, v), FLOAT64) for v in (x, y))
    return matrices.folded(t, dispatch.invoke(t, _correlations, x, y), 2, 2)


def _covariances(x: Any, y: Any, free: Any) -> Any:
    (xx, xy, yy), share = moments(x - x.mean(), y - y.mean()), np.divide(1, free)
    return xx * share, xy * share, yy * share


def _correlations(x: Any, y: Any) -> Any:
    xx, xy, yy = _covariances(x, y, max(len(x) - 1, 0))
    spreads = np.sqrt(np.array([xx, yy]))
    return np.clip(np.array([xx, xy, xy, yy]) / np.repeat(spreads, 2) / np.tile(spreads, 2), -1, 1)


@in_python(np.cov)
def cov(m: Any, y: Any = None, *, bias: Any = False, ddof: Any = None) -> Any:
    if y is None:
        kernel.refuse("`numpy.cov` of one array")
    x, y = (numbers_in_a_row(v).astype(float) for v in (m, y))
    if not (ddof is None or isinstance(ddof, (int, np.integer))):
        kernel.give_up()
    free = len(x) - ((0 if bias else 1) if ddof is None else kernel.whole(ddof))
    if free <= 0 or not len(x):
        kernel.give_up()
    xx, xy, yy = _covariances(x, y, free)
    return np.array([xx, xy, xy, yy]).reshape(2, 2)


@routine(np.outer)
def outer(t: Translator, a: Value, b: Value) -> Value:
    def row(t: Translator, index: Operand, a: Value, b: Value) -> Value:
        factor = scalar(t, core.item_at(t, a, index).operand, core.dtype_of(a))
        return ufuncs.apply(t, np.multiply, factor, b)

    a, b = (operands.numbers_of(t, v) for v in (a, b))
    t.give_up_if(t.eq(core.length(a), 0) | t.eq(core.length(b), 0))
    return signals.computed_now(t, matrices.make(t, core.length(a), matrices.Order.ROWS, row, a, b))


@in_python(np.gradient)
def gradient(f: Any) -> Any:
    f = np.asarray(f)
    if len(f) < 2 or isinstance(f[0], np.bool_):
        kernel.give_up()
    f = f * 1.0
    return np.concatenate((f[1:2] - f[:1], (f[2:] - f[:-2]) / 2.0, f[-1:] - f[-2:-1]))
