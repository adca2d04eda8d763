"""`contextlib`."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.protocols import exceptions
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const, known
from polars_gpu_udf.compiler.values.objects import Internal


@dataclass(frozen=True)
class Manager(Internal):
    """It gives `result` on entry, and swallows the exceptions of some classes."""

    result: Value
    classes: Value


@function(contextlib.suppress, folds=False)
def suppress(t: Translator, *classes: Value) -> Value:
    return const(Manager(NONE, kinds.pack(*classes)))


@function(contextlib.nullcontext, folds=False, splits=False)
def nullcontext(t: Translator, enter_result: Value = NONE) -> Value:
    return const(Manager(enter_result, kinds.pack()))


method(Manager, "__enter__")(lambda t, manager: known(manager).result)


@method(Manager, "__exit__")
def _exit(t: Translator, manager: Value, cls: Value, error: Value, traceback: Value) -> Value:
    return NONE if error.is_(NONE) else exceptions.matches(t, error, known(manager).classes)
