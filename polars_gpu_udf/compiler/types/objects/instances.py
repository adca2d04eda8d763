"""Instances of users' classes: making them, `super`, and dataclasses as results."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import re
import types
import typing
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import Keywords, Writer
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.compiler.ir.code import Block, Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.protocols import attributes, dispatch, results
from polars_gpu_udf.compiler.refusals import Dead, Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.types.objects import making
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NEVER, NONE, Captured, Value, const
from polars_gpu_udf.compiler.values.objects import Partial, Super
from polars_gpu_udf.errors import ResultError

hooks.adopt.register(object)(lambda t, value: value)


@hooks.construct.register(object)
def _construct(t: Translator, cls: type, args: list[Value], keywords: Keywords) -> Value | None:
    if not instances.is_plain_class(cls):
        is_plain = instances.is_plain_class(cls, but_for_new=True)
        return making.by_own_new(t, cls, args, keywords) if is_plain else None
    initialiser = t.capture(dispatch.class_attribute, cls, "__init__")
    is_inherited = initialiser.is_(const(object.__init__))
    if inspect.isabstract(cls) or (is_inherited and (args or keywords)):
        t.throw(TypeError)
    return instances.make(t, cls, lambda instance: making.initialise(t, instance, args, keywords))


@function(types.SimpleNamespace, splits=False, folds=False)
def _namespace(t: Translator, /, **fields: Value) -> Value:
    return instances.with_attributes(t, types.SimpleNamespace, fields)


@function(object.__init__, folds=False)
def _initialise(t: Translator, instance: Value, /) -> Value:
    return NONE


@function(object.__setattr__, folds=False, splits=False)
def _set_plainly(t: Translator, instance: Value, name: Value, value: Value, /) -> Value:
    text = attributes.name_in(t, name)
    return t.cases(lambda owner: attributes.put_plainly(t, owner, text, value), instance)


@function(setattr, folds=False, splits=False)
def _set(t: Translator, instance: Value, name: Value, value: Value, /) -> Value:
    return attributes.put(t, instance, attributes.name_in(t, name), value)


function(vars, folds=False)(lambda t, instance, /: attributes.get(t, instance, "__dict__"))


@special_method(functools.cached_property, "__get__")
def _cached(t: Translator, descriptor: Value, instance: Value, cls: Value) -> Value:
    compute, name = (t.capture(getattr, descriptor.kind, part) for part in ("func", "attrname"))
    if isinstance(instance.kind, kinds.Picked) and origins.is_third_party(origins.of(instance.cls)):
        # A package's table fills these row by row, and a kernel would go stale with each.
        value = dispatch.invoke(t, compute, instance)
        if all(kinds.is_scalar_class(v.cls) or v.cls is re.Pattern for v in value.variants):
            return value
    if not (instances.is_own(t, instance) and instance.cls.__dictoffset__ and name.cls is str):
        raise Unsupported(
            "a `cached_property` of an object that the function did not make", Reason.NOT_SET_UP
        )
    value = dispatch.invoke(t, compute, instance)
    instances.put(t, instance, kinds.known(name), value)
    return value


@special_method([types.WrapperDescriptorType, types.MethodDescriptorType], "__get__")
def _bind(t: Translator, method: Value, instance: Value, cls: Value) -> Value:
    return method if instance.is_(NONE) else const(Partial(method, (instance,)))


@function(super, folds=False)
def _super(t: Translator, cls: Value, receiver: Value, /) -> Value:
    return const(Super(kinds.known(cls, "the class of `super`"), receiver))


# Dataclasses. Their `__init__`, `__eq__` and so on are Python functions like any other.


@dataclasses.dataclass
class _Sample:
    pass


@registration.generated(_Sample.__repr__)
def _guarded_repr(t: Translator, wrapper: Value, args: list[Value], keywords: Keywords) -> Value:
    """It only guards against an instance that holds itself, and that recurses too deep here."""
    return dispatch.apply(t, t.capture(getattr, wrapper.kind, "__wrapped__"), args, keywords)


def field_names(value: Value) -> list[str] | None:
    """Those of a dataclass's instance."""
    if dataclasses.is_dataclass(cls := value.actual) and instances.is_plain_class(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return None


def _field_kind(t: Translator, value: Value, name: str) -> kinds.Kind:
    if isinstance(value.kind, Captured):
        return attributes.get(t, value, name).kind
    if isinstance(value.kind, kinds.Picked):  # only its kind is known, so the code is dropped
        path, t.block = t.suspend(), Block()
        try:
            return attributes.get(t, t.fresh(value.kind), name).kind
        except Dead:
            return NEVER
        finally:
            t.resume(path)
    stored = t.capture(dispatch.class_attribute, value.actual, name)
    is_slot = stored.actual is types.MemberDescriptorType
    if registry.defines(stored.actual, "__get__") and not is_slot:
        raise Unsupported(
            f"returning a `{value.actual.__name__}`, whose `{name}` is computed,", Reason.RESULT
        )
    kind = instances.kind_of(t, value.kind, name)
    return stored.kind if kind == NEVER and not is_slot else kind


def _declared(cls: type, name: str) -> Any:
    with contextlib.suppress(Exception):  # an annotation is only a hint
        return dtypes.of_annotation(typing.get_type_hints(cls)[name])
    return None


def _declared_text(cls: type, name: str) -> str:
    return repr(_declared(cls, name))


def _field_dtype(t: Translator, value: Value, name: str) -> Any:
    """The annotation tells it for a field that is always None or empty."""
    dtype = results.dtype_of(t, _field_kind(t, value, name))
    if not dtypes.is_complete(dtype):
        t.reads.get(_declared_text, value.actual, name)
        with contextlib.suppress(ResultError):
            return dtypes.common([dtype, _declared(value.actual, name) or dtype])
    return dtype


@hooks.dtype.register(object)
def _dtype(t: Translator, value: Value) -> Any:
    if not (names := field_names(value)):
        return None
    return pl.Struct({name: _field_dtype(t, value, name) for name in names})


@hooks.write.register(object)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> Sequence[Operand] | None:
    if not (names := field_names(value)):
        return None
    t.give_up_if(node.shape is not Shape.STRUCT)
    return writer.fields(names, [attributes.get(t, value, name) for name in names], node)
