"""`isinstance`, `type`, `getattr`, and the instructions of `match`."""

from __future__ import annotations

import types

from polars_gpu_udf.frontend import attributes, calls, kinds
from polars_gpu_udf.frontend.kinds import NONE, Value, const
from polars_gpu_udf.frontend.library import containers, exceptions, logic, numpy_scalars, prelude
from polars_gpu_udf.frontend.library.registry import function
from polars_gpu_udf.frontend.objects import Generator
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

_MATCH_THEMSELVES = (bool, int, float, str, list, tuple, dict, set, frozenset)


def _class_of(value: Value) -> type:
    if value.cls is Generator:  # `type` refuses it, since it may be a `map` or a `zip` as well
        return types.GeneratorType
    if isinstance(value.kind, kinds.Foreign) or value.cls.__module__.startswith("polars_gpu_udf"):
        raise Unsupported(f"asking for the type of {kinds.describe(value)}")
    if isinstance(value.kind, kinds.Static):
        return type(value.kind.value)
    return numpy_scalars.python_class(value)


@function(type, folds=False)
def type_(t: Translator, value: Value, /) -> Value:
    if value.cls is Generator:
        raise Unsupported("asking for the type of an iterator")
    return const(_class_of(value))


@function(isinstance, splits=False, folds=False)
def isinstance_(t: Translator, value: Value, wanted: Value, /) -> Value:
    classes = exceptions.classes_in(t, wanted, unions=True)
    if not all(isinstance(cls, type) for cls in classes):
        raise Unsupported("`isinstance` with something other than classes")
    return logic.test_variants(t, value, lambda variant: issubclass(_class_of(variant), classes))


@function(getattr, splits=False, folds=False)
def getattr_(t: Translator, owner: Value, name: Value, /) -> Value:
    text = kinds.known(name, "an attribute's name")
    if not isinstance(text, str) or not text.isidentifier():
        raise Unsupported(f"the attribute {text!r}")
    return attributes.get(t, owner, text)


@function(splits=False)
def is_exactly(t: Translator, value: Value, cls: Value, /) -> Value:
    return logic.test_variants(t, value, lambda variant: _class_of(variant) is kinds.known(cls))


def _has_flag(t: Translator, value: Value, flag: int) -> Value:
    return logic.test_variants(t, value, lambda variant: bool(_class_of(variant).__flags__ & flag))


def is_sequence(t: Translator, value: Value) -> Value:
    return _has_flag(t, value, 1 << 5)


def is_mapping(t: Translator, value: Value) -> Value:
    return _has_flag(t, value, 1 << 6)


def match_keys(t: Translator, subject: Value, keys: Value) -> Value:
    return calls.invoke(t, prelude.match_keys, subject, keys)


def match_class(t: Translator, count: int, subject: Value, wanted: Value, names: Value) -> Value:
    cls = kinds.known(wanted, "a class pattern")

    def match(value: Value) -> Value:
        if not issubclass(_class_of(value), cls):
            return NONE
        positional = [value] if cls in _MATCH_THEMSELVES else []
        if containers.field_names(cls) is not None:
            positional = value.items
        if count > len(positional):
            raise Unsupported(f"positional patterns for `{cls.__name__}`")
        named = [attributes.get(t, value, name) for name in kinds.known(names)]
        return kinds.pack(*positional[:count], *named)

    return t.cases(match, subject)
