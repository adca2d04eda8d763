"""Users' subclasses of `list` and `dict`. An instance holds a plain container, which stand-ins get.

Built-ins go round some overrides and not others. So a subclass may add methods and replace those
that change it, but none of the ways of reading it.
"""

from __future__ import annotations

import functools
from typing import Any

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers, dict_subclasses
from polars_gpu_udf.compiler.types.objects.making import initialise
from polars_gpu_udf.compiler.values.kinds import Captured, Picked, Value, const, describe
from polars_gpu_udf.compiler.values.objects import Method

_CONTENT = "its items"  # among its attributes, under a name that no code can have
_READING = {"__iter__", "__reversed__", "__len__", "__getitem__", "__contains__", "__missing__"}
_READING |= {"keys", "values", "items", "__new__", "__del__", "__getattribute__", "__hash__"}


def _is_simple(cls: type, base: type) -> bool:
    own = [each for each in cls.__mro__ if each not in (base, object)]
    overridden = {name for each in own for name, value in vars(each).items() if value is not None}
    return all(map(reads.can_change, own)) and _READING.isdisjoint(overridden)


def _construct(
    base: type, t: Translator, cls: type, args: list[Value], keywords: Keywords
) -> Value | None:
    def fill(instance: Value) -> None:
        instances.put(t, instance, _CONTENT, containers.new(t, base))
        initialise(t, instance, args, keywords)

    return instances.make(t, cls, fill) if _is_simple(cls, base) else None


def _adopt(base: type, t: Translator, value: Value) -> Value | None:
    if containers.container_class(value.cls) and not isinstance(value.kind, Picked):
        return value
    if instances.is_own(t, value):
        return instances.get(t, value, _CONTENT)
    if base is dict:
        return dict_subclasses.adopted(t, value)
    is_served = isinstance(value.kind, Captured) and _is_simple(value.actual, list)
    return t.capture(list, value.kind) if is_served else None


# What an override hands on to, by `super()`


def _refill(items: Any, iterable: Any = (), /) -> None:
    items.clear()
    items.extend(iterable)


def _inherited(
    base: type, serve: Any, t: Translator, instance: Value, /, *args: Value, **named: Value
) -> Value:
    if (content := dispatch.plain(t, instance)).actual is not base:
        raise Unsupported(f"a method of `{base.__name__}` on {describe(instance)}")
    return dispatch.apply(t, const(serve), [content, *args], named)


for _base, _initialise in (list, _refill), (dict, Method("update")):
    hooks.construct.register(_base)(functools.partial(_construct, _base))
    hooks.adopt.register(_base)(functools.partial(_adopt, _base))
    _changes = {name: Method(name) for name in ("__setitem__", "__delitem__")}
    for _name, _serve in {"__init__": _initialise, **_changes}.items():
        function(getattr(_base, _name), folds=False)(functools.partial(_inherited, _base, _serve))
