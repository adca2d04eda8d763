"""Fitting by least squares, and solving. On the CPU they go to NumPy's own LAPACK.

A GPU has formulas. It keeps a row only if an estimate says that roundings, LAPACK's or
its own, move a result by under one part in 10**9. That is tested, and not proved.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.libraries.numpy import compiled, matrices
from polars_gpu_udf.compiler.libraries.numpy.calls import doubles, in_python, one_of
from polars_gpu_udf.compiler.libraries.numpy.compiled import Strided
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_EPSILON = 2.0**-52
_MAX_GAIN = 2e5  # of a coefficient's relative error over the items'


def line(x: Any, y: Any) -> Any:
    """The slope and the intercept."""
    x, y = doubles(x), doubles(y)
    count = len(x)
    if count < 2 or len(y) != count:
        kernel.give_up()
    x_mean, y_mean = x.mean(), y.mean()
    dx, dy = x - x_mean, y - y_mean
    xx, xy, yy = np.dot(dx, dx) / count, np.dot(dx, dy) / count, np.dot(dy, dy) / count
    if not (1e-100 < xx < 1e100 and 1e-100 < yy < 1e100):
        kernel.give_up()
    slope, reach = xy / xx, np.sqrt(xx + x_mean * x_mean)
    intercept, condition = y_mean - slope * x_mean, reach / np.sqrt(xx)
    rise, height = abs(slope) * reach, abs(intercept)
    error = condition * (rise + height + condition * np.sqrt(yy)) * np.sqrt(count)
    if not error < _MAX_GAIN * min(rise, height):
        kernel.give_up()
    return slope, intercept


def _orthogonalised(a: Any, b: Any, cutoff: Any) -> Any:
    """As `solved`, by modified Gram-Schmidt. Throughout, `inverse @ a.T` is `q`."""
    rows, count = a.shape
    if len(b) != rows:
        kernel.give_up()
    q, inverse, x, rest = a.T.copy(), np.eye(count), np.zeros(count), b.copy()
    size = np.sqrt((q * q).sum())
    for i in range(count):
        for j in range(i):
            overlap = np.dot(q[j], q[i])
            q[i] -= overlap * q[j]
            inverse[i] -= overlap * inverse[j]
        length = np.linalg.norm(q[i])
        if not length > 1e-9 * size + 1e-100:
            kernel.give_up()
        q[i] /= length
        inverse[i] /= length
        overlap = np.dot(q[i], rest)
        rest -= overlap * q[i]
        x += overlap * inverse[i]
    condition = size * np.sqrt((inverse * inverse).sum())
    error = condition * (np.linalg.norm(x) + condition * np.linalg.norm(rest) / size)
    is_of_full_rank = condition * cutoff < 0.5
    if not (is_of_full_rank and error * np.sqrt(rows) < _MAX_GAIN * np.abs(x).min()):
        kernel.give_up()
    return x, np.int32(count)


@operation()
def solved(t: Translator, a: Value, b: Value, cutoff: Value, /) -> Value:
    """The coefficients and the rank, for a matrix and a vector of finite doubles."""
    if t.options.gpu:
        t.outputs.inexact.add("a fit by least squares")
        return dispatch.invoke(t, _orthogonalised, a, b, cutoff)
    rows, columns = matrices.height(a), matrices.width(t, a)
    t.give_up_if(t.ne(rows, core.length(b)))
    items, b = core.stored(t, matrices.flattened(t, a)), core.stored(t, b)
    x = core.allocate(t, np.ndarray, FLOAT64, columns)
    place = Strided(core.address_of(items), columns, 1)
    rank = compiled.least_squares(
        t, place, core.address_of(b), (rows, columns), floats.of(t, cutoff), core.address_of(x)
    )
    t.give_up_if(rank < 0)  # it did not converge
    return kinds.pack(x, elements.number(t, rank, np.dtype("i4"), numpy=True))


@operation()
def is_on_gpu(t: Translator, /) -> Value:
    return kinds.const(t.options.gpu)


@operation()
def unknown(t: Translator, /) -> Value:
    return Value(kinds.Foreign("this part of the result of `numpy.linalg.lstsq`"))


def _tame(a: Any) -> Any:
    """LAPACK prints or loops for ever at what is not finite."""
    return a if (np.abs(a) < 1e100).all() else kernel.give_up()


@in_python(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    if np.ndim(b) == 2:
        x, residuals, rank, singular = _least_squares(a, np.asarray(b)[:, 0], rcond)
        is_column = np.shape(b)[1] == 1
        return (x.reshape(-1, 1), residuals, rank, singular) if is_column else kernel.give_up()
    return _least_squares(a, b, rcond)


def _least_squares(a: Any, b: Any, rcond: Any) -> Any:
    matrix, b = np.asarray(a) * 1.0, doubles(b)
    if matrix.ndim != 2 or not isinstance(matrix[0][0], np.float64):
        kernel.refuse("`numpy.linalg.lstsq` of this array")
    cutoff = _EPSILON * max(matrix.shape) if rcond is None else kernel.as_float(rcond)
    x, rank = solved(_tame(matrix), _tame(b), cutoff)
    return x, unknown(), rank, unknown()


@in_python(np.polyfit)
def polyfit(x: Any, y: Any, deg: Any) -> Any:
    order = one_of(deg, "deg", 1, 2, 3, 4, 5) + 1
    if is_on_gpu() and order == 2:
        kernel.inexact("a fit by least squares")
        return np.array(line(x, y))
    x, y = doubles(x) + 0.0, doubles(y) + 0.0
    if len(x) < order:
        kernel.give_up()
    powers = np.ones((len(x), order))
    for column in range(order - 2, -1, -1):
        powers[:, column] = powers[:, column + 1] * x
    scale = np.sqrt((powers * powers).sum(axis=0))
    coefficients, rank = solved(_tame(powers / scale), _tame(y), len(x) * _EPSILON)
    return coefficients / scale if rank == order else kernel.give_up()  # it would warn


@operation()
def by_lapack(t: Translator, a: Value, b: Value, /) -> Value:
    """The solution for a square matrix and a vector, or without that the items of its inverse."""
    size, items = matrices.height(a), core.stored(t, matrices.flattened(t, a))
    given = None if b.is_(kinds.NONE) else core.address_of(core.stored(t, b))
    x = core.allocate(t, np.ndarray, FLOAT64, size * size if given is None else size)
    compiled.solve(t, size, core.address_of(items), given, core.address_of(x))
    return x


def _square(a: Any) -> Any:
    matrix = np.asarray(a) * 1.0
    if matrix.ndim != 2 or not isinstance(matrix[0][0], np.float64):
        kernel.refuse("`numpy.linalg` for this array")
    return _tame(matrix) if matrix.shape[0] == matrix.shape[1] else kernel.give_up()


@in_python(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    matrix, b = _square(a), _tame(doubles(b))
    if len(b) != len(matrix):
        kernel.give_up()
    return solved(matrix, b, _EPSILON)[0] if is_on_gpu() else _tame(by_lapack(matrix, b))


@in_python(np.linalg.inv)
def inv(a: Any) -> Any:
    matrix = _square(a)
    if is_on_gpu():
        return np.array([solve(matrix, unit) for unit in np.eye(len(matrix))]).T.copy()
    return _tame(by_lapack(matrix, None)).reshape(len(matrix), -1)
