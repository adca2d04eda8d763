"""`enum`. A member is a captured object, and one of an `IntEnum` or `StrEnum` a subclass's too."""

from __future__ import annotations

import enum
from typing import Any

from polars_gpu_udf.frontend import attributes, dispatch, iteration, kinds
from polars_gpu_udf.frontend.dispatch import Keywords
from polars_gpu_udf.frontend.kinds import NONE, Value, const, known
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import function, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

FROM_BYTECODE = ("enum:Enum",)

_OWN = {vars(enum.Enum)[name]: f"_{name}_" for name in ("name", "value")}


def _stored_as(descriptor: Any) -> str | None:
    return _OWN.get(descriptor)


def _member(cls: Any, descriptor: Any) -> Any:
    return cls._member_map_.get(descriptor.name, MISSING)


@slot(enum.property, "__get__")
def _get(t: Translator, descriptor: Value, instance: Value, cls: Value) -> Value:
    value = const(MISSING)
    if instance.is_(NONE):  # a member that has such a name, or on Python 3.11 any member
        value = t.capture(_member, known(cls), descriptor.kind)
    elif name := t.reads.get(_stored_as, descriptor.kind):
        value = attributes.get(t, instance, name)
    if value.is_(const(MISSING)):
        raise Unsupported(f"this property of `{known(cls).__name__}`")
    return value


@function(enum.Enum.__format__, inlined=True)
def _format(member: Any, specification: Any) -> Any:
    return format(kernel.member_text(member), specification)


@function()
def member_text(t: Translator, member: Value, /) -> Value:
    method = attributes.get(t, const(member.actual), "__str__")
    return dispatch.invoke(t, method, member)


# The classes


def _names(cls: Any, aliases: bool) -> str:
    return " ".join(cls._member_map_ if aliases else cls._member_names_)


def _members(t: Translator, cls: Value, *, aliases: bool = False) -> dict[str, Value]:
    names = t.reads.get(_names, known(cls), aliases).split(" ")
    if issubclass(known(cls), enum.Flag) or len(names) != len(set(names)) or "" in names:
        raise Unsupported(f"looking through the members of `{known(cls).__name__}`")
    return {name: attributes.get(t, cls, name) for name in names}


@function()
def members(t: Translator, cls: Value, /) -> Value:
    return kinds.pack(*_members(t, cls).values())


def _by_value(cls: Any, value: Any, has_hook: Any) -> Any:
    if kernel.is_exactly(value, cls):
        return value
    for member in kernel.members(cls):
        if member._value_ == value:
            return member
    if has_hook:
        kernel.give_up()
    raise ValueError


@slot(enum.EnumType, "__call__")
def _look_up(t: Translator, cls: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if len(args) != 1 or keywords:
        return None
    has_hook = dispatch.class_attribute(known(cls), "_missing_") is not vars(enum.Enum)["_missing_"]
    return t.cases(lambda value: dispatch.invoke(t, _by_value, cls, value, const(has_hook)), *args)


def _by_name(pairs: Any, wanted: Any) -> Any:
    for name, member in pairs:
        if name == wanted:
            return member
    raise KeyError(wanted)


@slot(enum.EnumType, "__getitem__")
def _named(t: Translator, cls: Value, name: Value) -> Value:
    if not all(variant.actual in (str, type(None)) for variant in name.variants):
        raise Unsupported(f"looking up {kinds.describe(name)} in `{known(cls).__name__}`")
    pairs = (kinds.pack(const(n), member) for n, member in _members(t, cls, aliases=True).items())
    return dispatch.invoke(t, _by_name, kinds.pack(*pairs), name)


@function(vars(enum.EnumType)["__members__"].fget, folds=False)
def _mapping(t: Translator, cls: Value, /) -> Value:
    found = _members(t, cls, aliases=True)
    return kinds.unrolled(dict, found.values(), map(const, found))


slot(enum.EnumType, "__len__")(lambda t, cls: const(len(_members(t, cls))))
slot(enum.EnumType, "__bool__")(lambda t, cls: kinds.TRUE)
slot(enum.EnumType, "__iter__")(lambda t, cls, body: iteration.iterate(t, members(t, cls), body))
slot(enum.EnumType, "unroll")(lambda t, cls: members(t, cls).items)
