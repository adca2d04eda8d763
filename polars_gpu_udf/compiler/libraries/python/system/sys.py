"""What `sys` says of the interpreter, and of the exception that is being handled."""

from __future__ import annotations

import collections
import operator as op
import sys
from collections.abc import Callable
from typing import Any, cast

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Foreign, Value, const
from polars_gpu_udf.compiler.values.objects import class_raised

_FIELDS = "major minor micro releaselevel serial"
_VersionInfo = cast(Any, collections.namedtuple("_VersionInfo", _FIELDS))
_VersionInfo.__name__, _VersionInfo.__module__ = "sys.version_info", "sys"  # as it prints


@hooks.captured.register(type(sys.version_info))
def _version(t: Translator, version: Value) -> Value:
    return kinds.unrolled(_VersionInfo, (t.capture(op.getitem, version.kind, i) for i in range(5)))


def _answer_of(question: Callable[[], Any]) -> None:
    function(question, folds=False)(lambda t, /: t.capture(question))


_answer_of(sys.getdefaultencoding)
_answer_of(sys.getfilesystemencoding)


def _of_handled(t: Translator, describe: Callable[[Value], Value]) -> Value:
    """Outside the function's own handlers, it is whatever the caller of the query is handling."""

    def innermost(errors: list[Value]) -> Value:
        if not errors:
            t.give_up()
        *outer, last = errors
        return t.cases(lambda error: innermost(outer) if error.is_(NONE) else describe(error), last)

    return innermost([t.env[key] for key in t.handling if key in t.env])


@function(sys.exc_info, folds=False)
def exc_info(t: Translator, /) -> Value:
    traceback = Value(Foreign("a traceback"))
    return _of_handled(t, lambda error: kinds.pack(const(class_raised(error)), error, traceback))


@function(sys.exception, folds=False)
def exception(t: Translator, /) -> Value:
    return _of_handled(t, lambda error: error)


@function(sys.intern)
def intern(t: Translator, string: Value, /) -> Value:
    if string.actual is not str:
        dispatch.wrong_type(t, string, "a string")
    return string
