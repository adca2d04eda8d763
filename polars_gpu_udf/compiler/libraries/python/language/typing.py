"""`typing`, which does next to nothing at run time."""

from __future__ import annotations

import typing
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.values.kinds import Value, const


class _Sample(typing.TypedDict):
    pass


@function(typing.cast, inlined=True, folds=False)
def cast(typ: Any, val: Any) -> Any:
    return val


@special_method(type(_Sample), "__call__")
def _typed_dict(t: Translator, cls: Value, args: list[Value], keywords: Keywords) -> Value:
    return dispatch.apply(t, const(dict), args, keywords)
