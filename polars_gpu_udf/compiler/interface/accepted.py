"""What the parameters of an inlined stand-in accept, where Python's code would take more than C's.

Annotate a parameter with one of these. Each names a function of `kernel`, through which the
dispatcher passes the argument at the call: before any work, and whether or not it comes to be used.
"""

from __future__ import annotations

from typing import Annotated, Any

from polars_gpu_udf.compiler.interface import kernel

Integer = Annotated[Any, kernel.whole]  # as `operator.index` gives it, so never a `bool`
Index = Annotated[Any, kernel.as_index]  # the same, if it fits a word
OptionalIndex = Annotated[Any, kernel.as_optional_index]
OptionalInt = Annotated[Any, kernel.as_optional_int]  # the same, but none of NumPy's
SmallIndex = Annotated[Any, kernel.as_small_index]  # if it fits a C `int`
Flag = Annotated[Any, kernel.as_flag]
Text = Annotated[Any, kernel.as_text]
