"""`repr`, and so `str`, of lists, tuples, dicts and sets."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import Value, describe

_MAX_DEPTH = 4  # a container may hold itself


def list_text(items: Any) -> Any:
    return "[" + ", ".join([repr(item) for item in items]) + "]"


def tuple_text(items: Any) -> Any:
    return "(" + ", ".join([repr(item) for item in items]) + (",)" if len(items) == 1 else ")")


def dict_text(items: Any) -> Any:
    return "{" + ", ".join([f"{key!r}: {item!r}" for key, item in items.items()]) + "}"


def set_text(items: Any) -> Any:
    return "{" + ", ".join([repr(item) for item in items]) + "}" if items else "set()"


_TEXTS = {list: list_text, tuple: tuple_text, dict: dict_text, set: set_text}


@special_method(list(_TEXTS), "__repr__")
def _representation(t: Translator, value: Value) -> Value:
    depth = sum(code is text.__code__ for code in t.frames for text in _TEXTS.values())
    if value.actual not in _TEXTS or depth >= _MAX_DEPTH:
        raise Unsupported(f"turning this {describe(value)} into a string")
    return dispatch.invoke(t, _TEXTS[value.actual], value)
