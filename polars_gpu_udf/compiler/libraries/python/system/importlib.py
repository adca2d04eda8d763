"""`import_module`, for a module that is loaded already."""

from __future__ import annotations

import importlib

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import imports
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import NONE, Value


@function(importlib.import_module, folds=False)
def import_module(t: Translator, name: Value, package: Value = NONE) -> Value:
    return imports.module(t, strings.constant(t, name, "the name of a module"), package)
