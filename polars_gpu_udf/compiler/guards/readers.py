"""The readers that most functions need. They are here so that repeating them needs no compiler."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import types
import warnings
import zoneinfo
from typing import Any

from polars_gpu_udf.compiler.guards.checks import MISSING, content_of


def itself(value: object) -> object:
    return value


def global_of(function: Any, name: str) -> Any:
    found = function.__globals__.get(name, MISSING)
    return function.__builtins__.get(name, MISSING) if found is MISSING else found


def cell_of(function: Any, index: int) -> Any:
    return content_of(function.__closure__[index])


def default_of(function: types.FunctionType, key: int | str) -> Any:
    if isinstance(key, str):
        return (function.__kwdefaults__ or {}).get(key, MISSING)
    defaults = function.__defaults__ or ()
    return defaults[key] if -key <= len(defaults) else MISSING


def class_attribute(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), MISSING)


def in_dict(instance: Any, name: str) -> Any:
    return object.__getattribute__(instance, "__dict__").get(name, MISSING)


def count(container: Any) -> int:
    return int(container.size) if hasattr(container, "ndim") else len(container)


def size_class(container: Any, *limits: int) -> int:
    """The first of the limits that it is within, or else its size."""
    size = count(container)
    return next((limit for limit in limits if size <= limit), size)


def values_of(mapping: Any) -> tuple[Any, ...]:
    return tuple(mapping.values())


def entry(mapping: Any, key: Any) -> Any:
    return mapping.get(key, MISSING)


def item_of(sequence: Any, index: int) -> Any:
    return sequence[index] if -len(sequence) <= index < len(sequence) else MISSING


def position_of(field: Any) -> int:
    """In its named tuple."""
    return int(field.__reduce__()[1][0])


def _warnings_raise() -> bool:
    """Whether some `RuntimeWarning` may be an error."""
    filters = getattr(warnings, "_get_filters", lambda: warnings.filters)()
    for action, message, category, module, line in filters:
        if issubclass(RuntimeWarning, category) and (
            action == "error" or not (message or module or line)
        ):
            return bool(action == "error")
    return False


def numpy_strictness() -> str:
    """Which of NumPy's errors do more than warn: "none", "visible" ones, or "underflow" too.

    The filters count even where this thread ignores errors, since Polars' own threads do not.
    """
    modes, raises = sys.modules["numpy"].geterr(), _warnings_raise()
    harmless = {"ignore"} if raises else {"ignore", "warn"}
    if modes["under"] not in harmless:
        return "underflow"
    return "visible" if raises or not harmless.issuperset(modes.values()) else "none"


@functools.cache
def zone_files() -> bytes:
    """A digest of the time zone database's listing. Like `zoneinfo`, a process looks once."""
    tops = [*zoneinfo.TZPATH, *filter(None, [os.environ.get("PYTZ_TZDATADIR")])]
    paths = [
        os.path.join(at, name) for top in tops for at, _, names in os.walk(top) for name in names
    ]
    files = [(path, (status := os.lstat(path)).st_size, status.st_mtime) for path in sorted(paths)]
    return hashlib.sha256(ascii(files).encode()).digest()
