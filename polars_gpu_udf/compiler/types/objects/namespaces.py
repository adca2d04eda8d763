"""The `__dict__` of an instance that the function makes and changes."""

from __future__ import annotations

from dataclasses import dataclass

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import method, special_method
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Unrolled, Value, const
from polars_gpu_udf.compiler.values.objects import Internal


@dataclass(frozen=True)
class Namespace(Internal):
    instance: Value


def _held(t: Translator, namespace: Value, key: Value) -> Value:
    return attributes.held_by(t, kinds.known(namespace).instance, attributes.name_in(t, key))


@special_method(Namespace, "__getitem__")
def _item(t: Translator, namespace: Value, key: Value) -> Value:
    return attributes.or_else(t, _held(t, namespace, key), lambda: t.throw(KeyError))


@special_method(Namespace, "__contains__")
def _contains(t: Translator, namespace: Value, key: Value) -> Value:
    return t.cases(lambda v: FALSE if v.is_(instances.ABSENT) else TRUE, _held(t, namespace, key))


@method(Namespace, splits=False)
def get(t: Translator, namespace: Value, key: Value, default: Value = NONE, /) -> Value:
    return attributes.or_else(t, _held(t, namespace, key), lambda: default)


@method(Namespace, "__setitem__", splits=False)
def set_item(t: Translator, namespace: Value, key: Value, value: Value, /) -> Value:
    instances.put(t, kinds.known(namespace).instance, attributes.name_in(t, key), value)
    return NONE


@method(Namespace)
def update(t: Translator, namespace: Value, source: Value, /) -> Value:
    """Attributes whose names only the row knows are kept apart, and are for the interpreter."""
    instance = kinds.known(namespace).instance
    if source.actual is not dict:
        raise Unsupported(f"updating a `__dict__` from {kinds.describe(source)}")
    if isinstance(source.kind, Unrolled):
        for key, value in zip(containers.known_keys(source), source.items, strict=True):
            set_item(t, namespace, key, value)
        return NONE
    earlier = instances.get(t, instance, instances.UNNAMED)
    t.cases(lambda each: NONE if each.is_(instances.ABSENT) else t.give_up(), earlier)
    instances.put(t, instance, instances.UNNAMED, dispatch.invoke(t, const(dict), source))
    return NONE
