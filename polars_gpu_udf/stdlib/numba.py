"""Functions under numba's decorators, and those of its `cuda.declare_device`.

They are known by their library, since only the back end imports numba.
"""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.frontend import dispatch, registry
from polars_gpu_udf.frontend.dispatch import Keywords
from polars_gpu_udf.frontend.kinds import NONE, Value
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.types import externals


def _declared(function: Any) -> Any:
    from polars_gpu_udf.backend.declared import describe

    return describe(function)


def _call(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if callee.cls.__name__ == "ExternFunction":
        return externals.call(t, callee, args, keywords, _declared)
    original = t.capture(getattr, callee.kind, "py_func", None)
    return None if original.is_(NONE) else dispatch.apply(t, original, args, keywords)


registry.CALLERS.update(numba=_call, numba_cuda=_call)
