"""What a function is filed under. It only narrows the search: the reads decide what holds."""

from __future__ import annotations

import functools
import os
import types
from typing import Any

from polars_gpu_udf.compiler.guards.checks import content_of
from polars_gpu_udf.compiler.stand_ins.origins import can_change

Marks = tuple[types.CodeType | str, ...]

_OURS = __name__.partition(".")[0]
_MOST_MARKS = 12
_CALLABLES = types.FunctionType, types.MethodType, functools.partial, types.BuiltinFunctionType


def of(function: Any) -> Marks:
    """Its code and that of the functions which it wraps, since one wrapper may serve many."""
    marks: list[types.CodeType | str] = []
    pending = [function]
    for each in pending:
        cls: Any = type(each)
        if len(marks) == _MOST_MARKS or len(pending) > 8 * _MOST_MARKS:
            break
        if cls is types.FunctionType:
            marks.append(code := each.__code__)
            held = [*map(content_of, each.__closure__ or ())]
            if str(each.__globals__.get("__name__")).startswith(_OURS):
                held += map(each.__globals__.get, code.co_names)
            pending += [inner for inner in held if any(type(inner) is c for c in _CALLABLES)]
        elif cls is types.MethodType or cls is functools.partial:
            pending.append(each.func if cls is functools.partial else each.__func__)
        else:  # asking an instance for its name could run the user's code
            named = each if issubclass(cls, type) or not can_change(cls) else cls
            marks.append(
                str(getattr(named, "__qualname__", None) or getattr(named, "__name__", ""))
            )
    return tuple(marks)


def place_of(function: Any) -> str:
    """The same in any process, whatever the constants are. For notes that only guide speed."""

    def place(code: types.CodeType) -> Any:
        names = code.co_qualname, code.co_names, code.co_freevars
        return os.path.basename(code.co_filename), code.co_firstlineno, names, code.co_code

    return ascii([mark if isinstance(mark, str) else place(mark) for mark in of(function)])
