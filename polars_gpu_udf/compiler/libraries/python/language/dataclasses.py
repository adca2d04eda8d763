"""The functions of `dataclasses`. Its classes are in `types.instances`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.objects.instances import field_names
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

_MAX_NESTING = 24  # in inlined calls, of which a class that holds itself would need any number


def _fields(t: Translator, instance: Value) -> dict[str, Value]:
    if (names := field_names(instance)) is None:
        wrong_type(t, instance, "a dataclass")
    return {name: attributes.get(t, instance, name) for name in names}


def _copy_items(items: Any, cls: Any, shape: Any) -> Any:
    if cls is dict:
        return {unpacked(key, shape): unpacked(item, shape) for key, item in items.items()}
    return cls(unpacked(item, shape) for item in items)


@operation()
def unpacked(t: Translator, value: Value, shape: Value, /) -> Value:
    """A deep copy, with a dict or a tuple in place of each dataclass."""
    if kinds.is_scalar_class(value.actual):
        return value
    if value.actual in (list, tuple, dict):
        return dispatch.invoke(t, _copy_items, value, const(value.actual), shape)
    return dispatch.invoke(t, _unpack, value, shape)


def _unpack(instance: Any, shape: Any) -> Any:
    return unpacked_fields(instance, shape)


@operation()
def unpacked_fields(t: Translator, instance: Value, shape: Value, /) -> Value:
    if len(t.frames) > _MAX_NESTING:
        raise Unsupported("unpacking dataclasses that are nested this deeply", Reason.LIMIT)
    fields = _fields(t, instance)
    items = [dispatch.invoke(t, unpacked, item, shape) for item in fields.values()]
    if kinds.known(shape) is tuple:
        return kinds.pack(*items)
    return dispatch.dict_display(t, list(map(const, fields)), items)


def _unpacker(shape: type) -> Callable[[Translator, Value], Value]:
    return lambda t, obj: unpacked_fields(t, obj, const(shape))


function(dataclasses.asdict, folds=False)(_unpacker(dict))
function(dataclasses.astuple, folds=False)(_unpacker(tuple))


@function(dataclasses.fields, folds=False)
def fields_(t: Translator, class_or_instance: Value) -> Value:
    cls = static(class_or_instance, type) or class_or_instance.actual
    if not dataclasses.is_dataclass(cls):
        wrong_type(t, class_or_instance, "a dataclass")
    return containers.as_unrolled(t, t.capture(dataclasses.fields, cls))


@function(dataclasses.replace, folds=False, splits=False)
def replace(t: Translator, original: Value, /, **changes: Value) -> Value:
    def replace_in(instance: Value) -> Value:
        fields, cls = _fields(t, instance), instance.actual
        declared = cls.__dataclass_fields__  # type: ignore[attr-defined]
        if set(declared) != set(fields) or not all(field.init for field in declared.values()):
            raise Unsupported(f"`replace` of a `{cls.__name__}`, which has special fields,")
        return dispatch.apply(t, const(cls), [], fields | changes)

    return t.cases(replace_in, original)
