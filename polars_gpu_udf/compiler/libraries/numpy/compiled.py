"""Calling a ufunc's own inner loop, so that a kernel for the CPU has the library's bits.

NumPy chooses its loops by processor, and leaves products to BLAS. SciPy's ufuncs are NumPy's too.
A loop's address differs from process to process, so it is among the constants and not in the code.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.checks import OfThisProcess
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors.elements import Dtype


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, which is part of NumPy's binary interface."""

    _fields_ = (
        ("head", ctypes.c_char * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_ssize_t)),
        ("data", ctypes.POINTER(ctypes.c_ssize_t)),
    )


def _addresses(ufunc: Any, types: str) -> OfThisProcess:
    """Of the first loop for those types, as NumPy takes it, and of its data. 0 if there is none."""
    start = _Ufunc.from_address(id(ufunc))
    index = ufunc.types.index(types) if types in ufunc.types else None
    tables = start.functions, start.data
    return OfThisProcess(*(table[index] if table and index is not None else 0 for table in tables))


def _loop(t: Translator, ufunc: Any, dtype: Dtype, types: str = "") -> list[Operand]:
    types, cells = types or f"{dtype.char * ufunc.nin}->{dtype.char}", t.outputs.tables
    addresses = t.reads.objects[read := t.reads.read(_addresses, ufunc, types)].facts
    if not addresses[0]:
        raise Unsupported(f"`{ufunc.__name__}` of `{dtype}` in this version of its library")
    if (ufunc, types) not in cells:
        cells[ufunc, types] = t.constants.local_cell(addresses, read)
    return [t.call(p.load, t.slot(Slot.CONSTANTS) + cells[ufunc, types] + at) for at in (0, 8)]


def item(
    t: Translator, ufunc: Any, dtype: Dtype, *operands: Operand, by_scalar: bool = False
) -> Part:
    """`ufunc(*operands)` for floats. A loop may take a shortcut if its last operand is a scalar."""
    steps = [dtype.itemsize] * (len(operands) - by_scalar) + [0] * by_scalar
    routine = p.ufunc_item(8 * dtype.itemsize, len(operands))
    return t.call(routine, *_loop(t, ufunc, dtype), *steps, *operands)


def in_place(t: Translator, ufunc: Any, dtype: Dtype, address: Operand, count: Operand) -> None:
    """Replace floats in memory by what a ufunc of one operand makes of them."""
    words = address, address, count, dtype.itemsize, dtype.itemsize
    t.call(p.ufunc_loop(2, 1, 2), *_loop(t, ufunc, dtype), *words)


class Strided(NamedTuple):
    """A matrix in memory, with the items from one row to the next, and one column to the next."""

    address: Operand
    down: Operand
    across: Operand


def multiply(t: Translator, dtype: Dtype, sizes: Sequence[Operand], *matrices: Strided) -> None:
    """Put the product of the first two in the third. They have `sizes` of (m, n) and (n, p)."""
    addresses = [matrix.address for matrix in matrices]
    steps = [step * dtype.itemsize for matrix in matrices for step in matrix[1:]]
    words = *addresses, 1, *sizes, 0, 0, 0, *steps
    t.call(p.ufunc_loop(3, 4, 9), *_loop(t, np.matmul, dtype), *words)


def least_squares(
    t: Translator, a: Strided, b: Operand, sizes: Sequence[Word], cutoff: Operand, x: Operand
) -> Word:
    """Solve `a @ x = b` for vectors of doubles by LAPACK, and give the rank of `a`."""
    ufunc, (rows, columns) = np.linalg._umath_linalg.lstsq, sizes
    fewer, top = t.select(rows < columns, rows, columns), t.variable(t.top)
    rcond = t.allocate(24 + 8 * fewer, aligned=True)
    residual, rank, singular = rcond + 8, rcond + 16, rcond + 24
    t.call(p.store_f64, rcond, cutoff)
    addresses = a.address, b, rcond, x, residual, rank, singular
    steps = *[0] * len(addresses), 8 * a.down, 8 * a.across, *[8] * 6
    words = *addresses, 1, rows, columns, 1, fewer, *steps
    t.call(p.ufunc_loop(7, 5, 15), *_loop(t, ufunc, np.dtype(float), "ddd->ddid"), *words)
    t.assign(t.top, top)
    return t.call(p.load_i32, rank)


def solve(t: Translator, size: Operand, a: Operand, b: Operand | None, x: Operand) -> None:
    """Solve `a @ x = b` for doubles by LAPACK, or without `b` invert `a`. A failure gives NaNs."""
    routines, square = np.linalg._umath_linalg, (8 * size, 8)
    if b is None:
        words: Sequence[Operand] = a, x, 1, size, 0, 0, *square, *square
        t.call(p.ufunc_loop(2, 2, 6), *_loop(t, routines.inv, np.dtype(float)), *words)
    else:
        words = a, b, x, 1, size, 0, 0, 0, *square, 8, 8
        t.call(p.ufunc_loop(3, 2, 7), *_loop(t, routines.solve1, np.dtype(float)), *words)
