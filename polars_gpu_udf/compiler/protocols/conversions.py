"""Python's protocols for making text: `str`, `repr` and `format`."""

from __future__ import annotations

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import Value, const, describe, is_known

_EMPTY = const("")


def _text_from(t: Translator, value: Value, name: str, *args: Value) -> Value | None:
    found = dispatch.find_special(value, name)
    if found is None or found.owner is object:
        return None
    result: Value = dispatch.call_special(t, found, name, value, *args)
    return result if found.entry else logic.must_be(t, result, str)


def to_str(t: Translator, value: Value = _EMPTY, /) -> Value:
    if is_known(value):
        return dispatch.fold(t, str, [value], {}) or t.give_up()
    return _text_from(t, value, "__str__") or to_repr(t, value)


def to_repr(t: Translator, value: Value, /) -> Value:
    if text := _text_from(t, value, "__repr__"):
        return text
    raise Unsupported(f"turning {describe(value)} into a string")


def format_value(t: Translator, subject: Value, specification: Value = _EMPTY, /) -> Value:
    def format_variant(value: Value, spec: Value) -> Value:
        if spec.cls is not str:
            wrong_type(t, spec, "a format specification")
        found = dispatch.find_special(value, "__format__")
        if spec.is_(_EMPTY) and found and (found.entry or found.owner is object):
            return to_str(t, value)
        text = _text_from(t, value, "__format__", spec)
        return text or wrong_type(t, value, "something with a format")

    return t.cases(format_variant, subject, specification)
