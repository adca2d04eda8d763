"""Blocks in which warnings are ignored. A kernel gives none, so they change nothing for it."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Value, const
from polars_gpu_udf.compiler.values.objects import Internal

_ANY, _IGNORE, _NOTHING = const(Warning), const("ignore"), const("")


@dataclass(frozen=True)
class Catcher(Internal):
    """As a variable of the translator's, it says whether such a block is open."""


def _require_ignoring(action: Value, category: Value) -> None:
    cls = static(category, type)
    if not (action.is_(_IGNORE) and cls and issubclass(cls, Warning)):
        raise Unsupported("a filter that does other things than ignore a class of warnings")


@function(warnings.catch_warnings, folds=False)
def catch_warnings(t: Translator, *, action: Value = _IGNORE, category: Value = _ANY) -> Value:
    _require_ignoring(action, category)
    return const(Catcher())


@method(Catcher, "__enter__")
def _enter(t: Translator, catcher: Value) -> Value:
    t.env[Catcher] = TRUE
    return NONE


@method(Catcher, "__exit__")
def _exit(t: Translator, catcher: Value, cls: Value, error: Value, traceback: Value) -> Value:
    t.env[Catcher] = FALSE
    return NONE


@function(warnings.simplefilter, folds=False)
def simplefilter(t: Translator, action: Value, category: Value = _ANY) -> Value:
    _require_ignoring(action, category)
    if not t.env.get(Catcher, FALSE).is_(TRUE):
        raise Unsupported("changing the filters of warnings, outside `catch_warnings`,")
    return NONE


@function(warnings.filterwarnings, folds=False)
def filterwarnings(
    t: Translator, action: Value, message: Value = _NOTHING, category: Value = _ANY
) -> Value:
    dispatch.invoke(t, re.compile, message)  # it may be no pattern
    return simplefilter(t, action, category)
