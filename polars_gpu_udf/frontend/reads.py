"""Every look that translation takes at the world outside the function's own code.

A kernel depends on nothing else. So repeating the looks, and finding the same, proves that a
kernel is still right for a function, and for any other function with the same code.
"""

import io
import pickle
import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import Captured
from polars_gpu_udf.ir.externals import DeviceCode

MISSING = object()  # what a reader gives for something that is not there


@dataclass(frozen=True)
class Read:
    """`reader(*args)` gave this signature. Arguments that are `Captured` are earlier reads."""

    reader: Callable[..., Any]
    args: tuple[Any, ...]
    signature: Any

    def run(self, objects: list[Any]) -> Any:
        return self.reader(*[objects[a.index] if type(a) is Captured else a for a in self.args])


class Reads:
    """The record of one translation. Object 0 is the user's callable."""

    def __init__(self, root: Any) -> None:
        self.objects: list[Any] = [root]
        self.log: list[Read] = []
        self._seen: dict[Hashable, int] = {}

    def read(self, reader: Callable[..., Any], *args: Any) -> int:
        """Look, unless that was done before. Returns the object's index."""
        key = (reader, *(a if type(a) is Captured else kinds.identify(a) for a in args))
        if key not in self._seen:
            found = Read(reader, args, None).run(self.objects)
            self._seen[key] = len(self.objects)
            self.objects.append(found)
            self.log.append(Read(reader, args, signature(found)))
        return self._seen[key]

    def get(self, reader: Callable[..., Any], *args: Any) -> Any:
        return self.objects[self.read(reader, *args)]


def replay(log: list[Read], root: Any) -> list[Any] | None:
    """The objects that the same looks find from `root` now, or None if one matters and differs."""
    objects = [root]
    for read in log:
        try:
            found = read.run(objects)
        except Exception:  # so much has changed that the look makes no sense
            return None
        if signature(found) != read.signature:
            return None
        objects.append(found)
    return objects


def is_parameter(value: Any) -> bool:
    """Floats reach the kernel as parameters, so that their values are no part of its code."""
    return isinstance(value, float) and kinds.is_scalar(value)


def is_fixed_object(value: Any) -> bool:
    """Whether it is known by identity: a module, a class or a library's compiled function."""
    if isinstance(value, types.BuiltinFunctionType):
        return isinstance(value.__self__, types.ModuleType | None)
    fixed = type, types.ModuleType, types.MethodDescriptorType
    return isinstance(value, fixed) or value is MISSING or type(value).__name__ == "ufunc"


def is_calendar_table(cls: type) -> bool:
    """The class of `calendar.month_name` and the like, whose items follow the locale."""
    return cls.__module__ == "calendar" and cls.__name__ in ("_localized_month", "_localized_day")


class _Same:
    """Equal only for one object, which it keeps alive so that no other can take its address."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def signature(value: Any) -> Any:
    """As much of an object as translation may rely on without a further read."""
    cls = type(value)
    if cls is types.FunctionType:
        return value.__code__  # code compares by content, and constants by type and bits
    if cls is Content:
        return value.pickled, value.others
    if cls is DeviceCode:
        return value.digest
    if cls is float or is_parameter(value):
        return cls
    if is_fixed_object(value):
        return _Same(value)
    return kinds.identify(value) if kinds.is_scalar(value) else cls


class Content:
    """A reader for everything inside a container, to the type and the bit."""

    def __init__(self, container: Any) -> None:
        others: list[_Same] = []

        class Pickler(pickle.Pickler):
            def reducer_override(self, value: Any) -> Any:
                if value is str:
                    return NotImplemented
                if type(value) is types.MappingProxyType:
                    return dict, (dict(value),)
                if is_calendar_table(type(value)):
                    return list, (list(value),)
                if isinstance(value, type | types.FunctionType):  # they need not be importable
                    others.append(_Same(value))
                    return str, ()
                return NotImplemented

        stream = io.BytesIO()
        try:
            Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(container)
            self.pickled: bytes | None = stream.getvalue()
        except Exception:  # then it cannot be a table either
            self.pickled = None
        self.others = others
