"""`copy`, of scalars and the built-in containers."""

from __future__ import annotations

import copy
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


@function(copy.copy)
def shallow(t: Translator, x: Value) -> Value:
    if kinds.is_scalar_class(x.actual) or x.actual is tuple:
        return x
    if x.actual not in (list, dict, set, bytearray) and x.kind.stands_for not in (list, dict):
        raise Unsupported(f"copying {kinds.describe(x)}")
    return dispatch.invoke(t, x.kind.stands_for or x.actual, x)


@operation()
def unchanging(t: Translator, value: Value, /) -> Value:
    """A deep copy keeps track of what its parts share, so it compiles only if that is nothing."""
    if not kinds.is_scalar_class(value.actual):
        raise Unsupported(f"a deep copy of {kinds.describe(value)} inside a container")
    return value


@function(copy.deepcopy, inlined=True)
def deep(x: Any) -> Any:
    if isinstance(x, (list, tuple, dict)):
        for item in x.values() if isinstance(x, dict) else x:
            unchanging(item)
        return copy.copy(x)
    return unchanging(x)
