"""`convolve` and `correlate`. They are plain NumPy, and so can be tried beside the real ones."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python, numbers_in_a_row
from polars_gpu_udf.compiler.types.vectors import core
from polars_gpu_udf.compiler.values.kinds import NONE, Value

_SHORT = 11  # up to which NumPy adds in turn where all the weights overlap, and not by BLAS


def _slid(a: Any, weights: Any, mode: Any) -> Any:
    """There are no more weights than items, and both are of one dtype."""
    n, m = len(a), len(weights)
    before = m - 1 if mode == "full" else m // 2 if mode == "same" else 0
    result = np.zeros(n if mode == "same" else n - m + 1 + 2 * before, a.dtype)
    for index in range(len(result)):
        start = index - before
        low, high = max(start, 0), min(start + m, n)
        if high - low == m <= _SHORT:
            for place in range(m):
                result[index] += a[start + place] * weights[place]
        else:
            result[index] += np.dot(a[low:high], weights[low - start : high - start])
    return result


@functools.cache
def _is_exact(code: str) -> bool:
    draw = np.random.default_rng(0).random
    samples = ((draw(m + 9).astype(code), draw(m).astype(code)) for m in (2, 5, 11, 12, 40))
    return all(np.array_equal(_slid(*x, "full"), np.correlate(*x, "full")) for x in samples)


@operation()
def note_exactness(t: Translator, items: Value, /) -> Value:
    if (dtype := core.dtype_of(items)).kind == "f" and (t.options.gpu or not _is_exact(dtype.char)):
        t.outputs.inexact.add("`numpy.convolve` or `numpy.correlate`")
    return NONE


def _alike(a: Any, v: Any, mode: Any) -> Any:
    a, v = numbers_in_a_row(a), numbers_in_a_row(v)
    if not (len(a) and len(v) and mode in ("full", "same", "valid")):
        kernel.give_up()
    like = a[:0] * v[:0]
    note_exactness(like)
    return a.astype(like.dtype), v.astype(like.dtype)


@in_python(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v = _alike(a, v, mode)
    longer, shorter = (v, a) if len(v) > len(a) else (a, v)
    return _slid(longer, shorter[::-1].copy(), mode)


@in_python(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = _alike(a, v, mode)
    return _slid(a, v, mode) if len(v) <= len(a) else kernel.give_up()
