"""Functions under numba's decorators, and those of its `cuda.declare_device`.

They are known by their library, since only the back end imports numba.
"""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.objects import externals
from polars_gpu_udf.compiler.values.kinds import NONE, Value


def _declared(function: Any) -> Any:
    from polars_gpu_udf.compiler.backend.declared import describe

    return describe(function)


@registration.library_call("numba", "numba_cuda")
def _call(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if callee.cls.__name__ == "ExternFunction":
        return externals.call(t, callee, args, keywords, _declared)
    original = t.capture(getattr, callee.kind, "py_func", None)
    return None if original.is_(NONE) else dispatch.apply(t, original, args, keywords)
