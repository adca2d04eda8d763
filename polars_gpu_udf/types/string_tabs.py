"""`str.expandtabs`."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import method


@method(str, inlined=True, grows=True)
def expandtabs(text: Any, /, tabsize: Any = 8) -> Any:
    size = kernel.whole(tabsize)
    if not -(2**31) <= size < 2**31:
        raise OverflowError
    if "\t" not in text:
        return text
    result, column = "", 0
    for character in text:
        if character != "\t":
            result += character
            column = 0 if character == "\n" or character == "\r" else column + 1
        elif size > 0:
            for _ in range(size - column % size):
                result += " "
            column = 0
    return result
