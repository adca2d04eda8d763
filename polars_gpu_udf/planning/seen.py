"""A hint, which costs next to nothing, that a function's kernel may be cached."""

import types
import weakref
from typing import Any

_translated: weakref.WeakSet[types.CodeType] = weakref.WeakSet()


def note(function: Any) -> None:
    if type(function) is types.FunctionType:
        _translated.add(function.__code__)


def is_known(function: Any) -> bool:
    return type(function) is types.FunctionType and function.__code__ in _translated
