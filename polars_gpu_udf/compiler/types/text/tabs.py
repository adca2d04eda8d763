"""`str.expandtabs`."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.interface.accepted import SmallIndex
from polars_gpu_udf.compiler.interface.registration import method


@method(str, inlined=True, grows=True)
def expandtabs(text: Any, /, tabsize: SmallIndex = 8) -> Any:
    if "\t" not in text:
        return text
    result, column = "", 0
    for character in text:
        if character != "\t":
            result += character
            column = 0 if character == "\n" or character == "\r" else column + 1
        elif tabsize > 0:
            for _ in range(tabsize - column % tabsize):
                result += " "
            column = 0
    return result
