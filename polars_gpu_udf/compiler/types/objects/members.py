"""Members of enums as keys. Each is an object from outside, so Python can look it up beforehand."""

from __future__ import annotations

import enum

from polars_gpu_udf.compiler.protocols.dispatch import class_attribute
from polars_gpu_udf.compiler.values.kinds import Outside, Value


def _compares_as(cls: type, *models: type) -> bool:
    return issubclass(cls, enum.Enum) and all(
        any(class_attribute(cls, name) is class_attribute(model, name) for model in models)
        for name in ("__hash__", "__eq__")
    )


def is_key_class(cls: type) -> bool:
    """Whether it is an enum whose members equal only themselves."""
    return _compares_as(cls, enum.Enum)


def is_member(key: Value) -> bool:
    """Whether it can be looked up in a captured container now, with no code of the user's."""
    return isinstance(key.kind, Outside) and _compares_as(key.cls, enum.Enum, int, str)
