"""`statistics`."""

from __future__ import annotations

import math
import statistics
from typing import Any

from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import function


@function(statistics.fmean, inlined=True)
def fmean(data: Any) -> Any:
    data = list(data)
    return math.fsum(data) / len(data) if data else kernel.give_up()


@function(statistics.median, inlined=True)
def median(data: Any) -> Any:
    data = sorted(data)
    if not data:
        kernel.give_up()
    middle = len(data) // 2
    return data[middle] if len(data) % 2 else (data[middle - 1] + data[middle]) / 2
