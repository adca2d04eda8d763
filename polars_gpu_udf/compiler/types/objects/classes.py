"""Classes as values, and the descriptors that they hold."""

from __future__ import annotations

import operator as op
import types
from dataclasses import replace
from types import NoneType, UnionType
from typing import Any

from polars_gpu_udf.compiler.emission import instances, scratch_fields
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.protocols import attributes, dispatch, exceptions, matching
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.objects.namespaces import Namespace
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Outside,
    Picked,
    Unrolled,
    Value,
    const,
    describe,
    known,
)
from polars_gpu_udf.compiler.values.objects import Annotation, Partial


@special_method(type, "__call__")
def _instantiate(
    t: Translator, callee: Value, args: list[Value], keywords: Keywords
) -> Value | None:
    cls = known(callee)
    found = hooks.construct.find(cls)
    return found[1](t, cls, args, keywords) if found else None


hooks.construct.register(BaseException)(exceptions.create)
hooks.adopt.register(type)(lambda t, value: value)


@registration.binary([type, UnionType, Annotation], op.or_)
def _union(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    """For `isinstance`, or an annotation."""
    if Annotation in (a.actual, b.actual):
        return const(Annotation())
    if not all(issubclass(value.actual, type | UnionType | NoneType) for value in (a, b)):
        raise Unsupported(f"`|` between {describe(a)} and {describe(b)}")
    return const(known(a) | known(b))


@special_method(staticmethod, "__get__")
def _static_method(t: Translator, method: Value, instance: Value, cls: Value) -> Value:
    return t.capture(getattr, method.kind, "__func__")


@special_method(classmethod, "__get__")
def _class_method(t: Translator, method: Value, instance: Value, cls: Value) -> Value:
    function = t.capture(getattr, method.kind, "__func__")
    if function.actual is not types.FunctionType:  # Pythons differ on what it does with others
        raise Unsupported(f"a `classmethod` of {describe(function)}")
    return const(Partial(function, (cls,)))


@special_method(property, "__get__")
def _property(t: Translator, descriptor: Value, instance: Value, cls: Value) -> Value:
    getter = t.capture(getattr, descriptor.kind, "fget")
    if instance.is_(NONE) or getter.is_(NONE):
        raise Unsupported(f"this property of `{known(cls).__name__}`")
    return dispatch.invoke(t, getter, instance)


@special_method(property, "__set__")
def _set_property(t: Translator, descriptor: Value, instance: Value, value: Value) -> Value:
    setter = t.capture(getattr, descriptor.kind, "fset")
    return (
        t.throw(AttributeError) if setter.is_(NONE) else dispatch.invoke(t, setter, instance, value)
    )


@special_method(types.GetSetDescriptorType, "__get__")
def _built_in_fact(t: Translator, descriptor: Value, instance: Value, cls: Value) -> Value:
    name = t.reads.get(getattr, descriptor.kind, "__name__")
    if name == "__class__" and not instance.is_(NONE):
        return const(matching.class_of(instance))
    if name == "__dict__" and isinstance(instance.kind, Outside):
        scratch_fields.expose(t, instance.cls)
        return t.look(vars, instance)
    is_own = instances.is_own(t, instance) and not registry.defines(instance.cls, "__slots__")
    is_own &= not issubclass(instance.cls, list | dict)
    is_named = is_own and instances.get(t, instance, instances.UNNAMED).is_(instances.ABSENT)
    if name == "__dict__" and is_own and not (isinstance(instance.kind, Unrolled) and is_named):
        return const(Namespace(instance))
    if name == "__dict__" and is_own and isinstance(instance.kind, Unrolled):
        # The instance never changes, and without sites this cannot either.
        return Value(replace(instance.kind, cls=dict, sites=frozenset()), instance.parts)
    raise Unsupported(f"the attribute `{name}` of {describe(instance)}")


def _member(instance: Any, descriptor: Any) -> Any:
    try:
        return descriptor.__get__(instance)
    except AttributeError:
        return MISSING


@special_method(types.MemberDescriptorType, "__get__")
def _slot_value(t: Translator, descriptor: Value, instance: Value, cls: Value) -> Value:
    name = t.reads.get(getattr, descriptor.kind, "__name__")
    if isinstance(instance.kind, Outside):
        value = scratch_fields.get(t, instance, name) or t.look(_member, instance, descriptor.kind)
    else:
        value = attributes.held_by(t, instance, name)
    if instances.is_own(t, instance) or isinstance(instance.kind, Picked):
        return attributes.or_else(t, value, lambda: t.throw(AttributeError))
    if value.is_(const(MISSING)):
        raise Unsupported(f"the attribute `{name}` of {describe(instance)}")
    return value


@special_method(types.MemberDescriptorType, "__set__")
def _set_slot(t: Translator, descriptor: Value, instance: Value, value: Value) -> Value:
    name, owner = (t.reads.get(getattr, descriptor.kind, n) for n in ("__name__", "__objclass__"))
    is_own = instances.is_own(t, instance)
    if (
        not (is_own or scratch_fields.may_have(instance))
        or owner not in instance.actual.__mro__[:-1]
    ):
        raise Unsupported(f"changing the attribute `{name}` of {describe(instance)}", Reason.CHANGE)
    (instances.put if is_own else scratch_fields.put)(t, instance, name, value)
    return NONE
