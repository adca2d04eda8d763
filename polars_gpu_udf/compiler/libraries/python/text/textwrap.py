"""`textwrap`, which is translated from its own code, but for a pattern that `dedent` builds."""

from __future__ import annotations

import sys
import textwrap
from typing import Any

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function

FROM_BYTECODE = ("textwrap",)


def dedent(text: Any) -> Any:
    lines, margin, width = kernel.as_text(text).split("\n"), "", -1
    for line in lines:
        if rest := line.lstrip(" \t"):
            if width < 0:
                margin = line.removesuffix(rest)
                width = len(margin)
            shared = 0
            for mine, theirs in zip(line, margin):  # noqa: B905
                if shared == width or mine != theirs:
                    break
                shared += 1
            width = shared
    return "\n".join([line[width:] if line.lstrip(" \t") else "" for line in lines])


if sys.version_info < (3, 14):  # since then it has no pattern, and other rules for blank lines
    function(textwrap.dedent, inlined=True)(dedent)
