"""`enum`. A member is a captured object, and one of an `IntEnum` or `StrEnum` a subclass's too."""

from __future__ import annotations

import enum
from typing import Any

from polars_gpu_udf.frontend import attributes
from polars_gpu_udf.frontend.kinds import NONE, Value, const, known
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.registry import slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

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
