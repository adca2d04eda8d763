"""What decorators ask `inspect` of the function that they wrap."""

from __future__ import annotations

import inspect
import types

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Value


@function(inspect.getfullargspec, folds=False)
def getfullargspec(t: Translator, /, func: Value) -> Value:
    if not (isinstance(func.kind, Captured) and func.cls is types.FunctionType):
        raise Unsupported(f"the arguments of {kinds.describe(func)}")
    return t.capture(inspect.getfullargspec, func.kind)
