"""The common distances of `scipy.spatial.distance`, without weights."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.spatial import distance

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.libraries.numpy.calls import doubles, in_python, numbers_in_a_row


@in_python(distance.euclidean)
def euclidean(u: Any, v: Any) -> Any:
    """SciPy takes the norm in several ways, which agree but for the last bits on doubles."""
    kernel.inexact("`scipy.spatial.distance.euclidean`")
    gaps = doubles(numbers_in_a_row(u) - numbers_in_a_row(v))
    length = np.linalg.norm(gaps)
    return length if 1e-140 < length < 1e140 or (len(gaps) and not gaps.any()) else kernel.give_up()


@in_python(distance.cityblock)
def cityblock(u: Any, v: Any) -> Any:
    return abs(numbers_in_a_row(u) - numbers_in_a_row(v)).sum()


@in_python(distance.chebyshev)
def chebyshev(u: Any, v: Any) -> Any:
    gaps = abs(numbers_in_a_row(u) - numbers_in_a_row(v))
    return gaps.max() if len(gaps) and not np.isnan(gaps).any() else kernel.give_up()


@in_python(distance.cosine)
def cosine(u: Any, v: Any) -> Any:
    u, v = numbers_in_a_row(u), numbers_in_a_row(v)
    return np.clip(1.0 - np.dot(u, v) / math.sqrt(np.dot(u, u) * np.dot(v, v)), 0.0, 2.0)
