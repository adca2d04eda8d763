"""`enum`. A member is a captured object, and one of an `IntEnum` or `StrEnum` a subclass's too."""

from polars_gpu_udf.compiler.libraries.python.language.enum import classes, flags, members

__all__ = ["classes", "flags", "members"]

FROM_BYTECODE = ("enum:Enum", "enum:Flag")
