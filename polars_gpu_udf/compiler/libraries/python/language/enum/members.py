"""The names, values and formats of members."""

from __future__ import annotations

import enum
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface.registration import function, operation, special_method
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const, known

STORED_AS = {vars(enum.Enum)[name]: f"_{name}_" for name in ("name", "value")}


def _stored_as(descriptor: Any) -> str | None:
    return STORED_AS.get(descriptor)


def _member(cls: Any, descriptor: Any) -> Any:
    return cls._member_map_.get(descriptor.name, MISSING)


@special_method(enum.property, "__get__")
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
    return format(member_text(member), specification)


@operation()
def member_text(t: Translator, member: Value, /) -> Value:
    method = attributes.get(t, const(member.actual), "__str__")
    return dispatch.invoke(t, method, member)
