"""Calling an enum, indexing it and looping over it."""

from __future__ import annotations

import enum
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, operation, special_method
from polars_gpu_udf.compiler.libraries.python.language.enum import flags
from polars_gpu_udf.compiler.protocols import attributes, dispatch, iteration, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import MAX_VARIANTS, Value, const, known


def _names(cls: Any, aliases: bool) -> str:
    return " ".join(cls._member_map_ if aliases else cls._member_names_)


def _members(t: Translator, cls: Value, *, aliases: bool = False) -> dict[str, Value]:
    names = t.reads.get(_names, known(cls), aliases).split(" ")
    if len(names) != len(set(names)) or "" in names:
        raise Unsupported(f"looking through the members of `{known(cls).__name__}`")
    return {name: attributes.get(t, cls, name) for name in names}


@operation()
def members(t: Translator, cls: Value, /) -> Value:
    return kinds.pack(*_members(t, cls).values())


def _has_other_values(cls: Any) -> bool:
    """Whether it finds members by more values than their own."""
    return any(value is not member._value_ for value, member in cls._value2member_map_.items())


def _by_value(cls: Any, value: Any, otherwise: Any) -> Any:
    if kernel.is_exactly(value, cls):
        return value
    for member in members(cls):
        if member._value_ == value and kernel.hash_alike(member._value_, value):
            return member
    return otherwise(cls, value)


def _by_values(cls: Any) -> dict[Any, Any]:
    return {member._value_: member for member in cls._member_map_.values()}


@operation()
def members_by_value(t: Translator, cls: Value, /) -> Value:
    return t.capture(_by_values, known(cls))


def _from_table(cls: Any, value: Any, otherwise: Any) -> Any:
    if kernel.is_exactly(value, cls):
        return value
    member = members_by_value(cls).get(value)
    return otherwise(cls, value) if member is None else member


def _no_member(cls: Any, value: Any) -> Any:
    raise ValueError


def _unsure(cls: Any, value: Any) -> Any:
    kernel.give_up()


def _by_hook(cls: Any, value: Any) -> Any:
    member = cls._missing_(value)
    if member is None:
        raise ValueError
    return member if kernel.is_exactly(member, cls) else kernel.give_up()


def _for_other_values(t: Translator, cls: type) -> Any:
    if t.reads.get(_has_other_values, cls):
        return _unsure
    if dispatch.class_attribute(cls, "_missing_") is vars(enum.Enum)["_missing_"]:
        return _no_member
    return _by_hook if t.try_speculation() else _unsure


@special_method(enum.EnumType, "__call__")
def _look_up(t: Translator, cls: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if len(args) != 1 or keywords:
        return None
    if issubclass(known(cls), enum.Flag):
        return t.cases(lambda value: flags.of_value(t, known(cls), value), *args)
    otherwise = _for_other_values(t, known(cls))
    is_large = len(_members(t, cls)) > MAX_VARIANTS and not kinds.is_known(*args)
    find = _from_table if is_large else _by_value
    return t.cases(lambda value: dispatch.invoke(t, find, cls, value, const(otherwise)), *args)


def _by_name(pairs: Any, wanted: Any) -> Any:
    for name, member in pairs:
        if name == wanted:
            return member
    raise KeyError(wanted)


@special_method(enum.EnumType, "__getitem__")
def _named(t: Translator, cls: Value, name: Value) -> Value:
    if len(_members(t, cls)) > MAX_VARIANTS:
        return operators.get_item(t, t.capture(getattr, known(cls), "_member_map_"), name)
    if not all(variant.actual in (str, type(None)) for variant in name.variants):
        raise Unsupported(f"looking up {kinds.describe(name)} in `{known(cls).__name__}`")
    pairs = (kinds.pack(const(n), member) for n, member in _members(t, cls, aliases=True).items())
    return dispatch.invoke(t, _by_name, kinds.pack(*pairs), name)


@function(vars(enum.EnumType)["__members__"].fget, folds=False)
def _mapping(t: Translator, cls: Value, /) -> Value:
    found = _members(t, cls, aliases=True)
    return kinds.unrolled(dict, found.values(), map(const, found))


special_method(enum.EnumType, "__len__")(lambda t, cls: const(len(_members(t, cls))))
special_method(enum.EnumType, "__bool__")(lambda t, cls: kinds.TRUE)
special_method(enum.EnumType, "__iter__")(
    lambda t, cls, body: iteration.iterate(t, members(t, cls), body)
)
special_method(enum.EnumType, "__reversed__")(
    lambda t, cls: dispatch.invoke(t, reversed, members(t, cls))
)
hooks.unroll.register(enum.EnumType)(lambda t, cls: members(t, cls).items)
