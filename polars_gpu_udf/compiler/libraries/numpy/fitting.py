"""Fitting a straight line by least squares.

The libraries leave this to LAPACK or BLAS. A row is kept only if an estimate says that roundings,
theirs or the kernel's, move a result by under one part in 10**9. That is tested, and not proved.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.libraries.numpy.calls import doubles, in_python, one_of

_MAX_GAIN = 2e5  # of a coefficient's relative error over the items'


def line(x: Any, y: Any) -> Any:
    """The slope, the intercept and the correlation."""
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
    return slope, intercept, np.clip(xy / np.sqrt(xx * yy), -1.0, 1.0)


@in_python(np.polyfit)
def polyfit(x: Any, y: Any, deg: Any) -> Any:
    one_of(deg, "deg", 1)
    kernel.inexact("`numpy.polyfit`")
    return np.array(line(x, y)[:2])
