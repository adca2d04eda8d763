"""Every look that translation takes at the world outside the function's own code.

A kernel depends on nothing else. So repeating the looks, and finding the same, proves that a
kernel is still right for a function, and for any other function with the same code.

A class that can change is looked at as a whole when it, or an instance, is first seen. From then
on, translation may freely inspect its bases, its special methods and its descriptors.
"""

from __future__ import annotations

import hashlib
import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.ir.externals import DeviceCode
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.origins import can_change as can_change
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured

MISSING = object()  # what a reader gives for something that is not there
_MATCH_FLAGS = 1 << 5 | 1 << 6
_MADE_ON_DEMAND = frozenset(["__slotnames__", "__annotations__"])


@dataclass(frozen=True)
class Read:
    """`reader(*args)` gave this fingerprint. Arguments that are `Captured` are earlier reads."""

    reader: Callable[..., Any]
    args: tuple[Any, ...]
    fingerprint: Any

    def run(self, objects: list[Any]) -> Any:
        return self.reader(*[objects[a.index] if type(a) is Captured else a for a in self.args])


class Reads:
    """The record of one translation. Object 0 is the user's callable."""

    def __init__(self, root: Any, changing: frozenset[str] = frozenset()) -> None:
        self.objects: list[Any] = [root]
        self.scalars: set[int] = set()  # the reads whose values need not be part of the code
        self._changing = changing  # the names of those that should not be
        self._names = [""]
        self.log: list[Read] = []
        self.shared_fields: set[tuple[type, str]] = set()  # see `scratch_fields`; for all attempts
        self._seen: dict[Hashable, int] = {}
        self.watch(root)

    def read(self, reader: Callable[..., Any], *args: Any) -> int:
        """Look, unless that was done before. Returns the object's index."""
        key = (reader, *(a if type(a) is Captured else _key(a) for a in args))
        if key not in self._seen:
            found = Read(reader, args, None).run(self.objects)
            self._seen[key] = len(self.objects)
            self.objects.append(found)
            self.log.append(Read(reader, args, fingerprint(found)))
            if not issubclass(type(found), Facts):
                self.watch(found)
        return self._seen[key]

    def watch(self, found: Any) -> None:
        """Record the facts of an object's class, and of the object if it is a class."""
        for cls in type(found), found:
            if issubclass(type(cls), type) and can_change(cls):
                self.read(ClassFacts, cls)

    def name(self, index: int) -> str:
        """Where an object was found, in a form that lasts from process to process."""
        for read in self.log[len(self._names) - 1 : index]:
            args = [self._names[a.index] if type(a) is Captured else _label(a) for a in read.args]
            path = ascii([_label(read.reader), *args])
            self._names.append(hashlib.sha256(path.encode()).hexdigest()[:16])
        return self._names[index]

    def changes(self, index: int) -> bool:
        """Whether a scalar is known to change between queries. Asking has it watched for that."""
        self.scalars.add(index)
        return bool(self._changing) and self.name(index) in self._changing

    def get(self, reader: Callable[..., Any], *args: Any) -> Any:
        return self.objects[self.read(reader, *args)]


def _label(thing: Any) -> Any:
    if type(thing) in (int, str):
        return thing
    is_named = type(thing) in (type, types.FunctionType, types.BuiltinFunctionType)
    return thing.__qualname__ if is_named else None


def replay(log: list[Read], root: Any) -> list[Any] | None:
    """The objects that the same looks find from `root` now, or None if one matters and differs."""
    objects = [root]
    for read in log:
        try:
            found = read.run(objects)
        except Exception:  # so much has changed that the look makes no sense
            return None
        if fingerprint(found) != read.fingerprint:
            return None
        objects.append(found)
    return objects


def is_parameter(value: Any) -> bool:
    """Floats reach the kernel as parameters, so that their values are no part of its code."""
    return isinstance(value, float) and kinds.is_scalar(value)


def is_inscrutable(value: Any) -> bool:
    """Whether a metaclass answers for the identity or the attributes of it or its class."""
    meta = type(value) if issubclass(type(value), type) else type(type(value))
    if meta is type:
        return False
    names = "__eq__", "__hash__", "__getattribute__", "__mro__", "__dict__"
    return any(name in vars(base) for base in meta.__mro__ if can_change(base) for name in names)


def _key(argument: Any) -> Any:
    return id(argument) if is_inscrutable(argument) else kinds.identify(argument)


def is_fixed_object(value: Any) -> bool:
    """Whether it is known by identity: a module, a class, or a function that has a stand-in."""
    cls = type(value)
    if cls is types.BuiltinFunctionType:
        return isinstance(value.__self__, types.ModuleType | None)
    if issubclass(cls, type) or cls in (types.ModuleType, types.MethodDescriptorType):
        return True
    return value is MISSING or value is NotImplemented or registry.function_entry(value) is not None


class Same:
    """Equal only for one object, which it keeps alive so that no other can take its address."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


class Facts:
    """A reader that looks at many things at once. Its `facts` must stay equal."""

    facts: Any
    size = 0  # about how many bytes they take, if that can be many


class ClassFacts(Facts):
    """A reader for what decides how a class behaves. Plain attributes are read one by one."""

    def __init__(self, cls: type) -> None:
        self.facts = [cls.__flags__ & _MATCH_FLAGS]
        for base in (*cls.__mro__, *type(cls).__mro__):
            self.facts.append(Same(base))
            for name, value in vars(base).items() if can_change(base) else ():
                if name not in _MADE_ON_DEMAND:
                    decides = name.startswith("_") and not kinds.is_scalar_class(type(value))
                    self.facts += (
                        name,
                        Same(value if decides or hasattr(type(value), "__get__") else type(value)),
                    )


def fingerprint(value: Any) -> Any:
    """As much of an object as translation may rely on without a further read."""
    cls = type(value)
    if issubclass(cls, Facts):
        return value.facts
    if cls is DeviceCode:
        return value.digest
    if is_inscrutable(value):
        return Same(cls)
    if cls is float or is_parameter(value):
        return cls
    if is_fixed_object(value):
        return Same(value)
    if cls is types.FunctionType:
        return value.__code__  # code compares by content, and constants by type and bits
    return kinds.identify(value) if kinds.is_scalar(value) else cls


def stored_attributes(instance: Any) -> dict[str, Any]:
    """What an instance holds in its `__dict__` and its slots. None of its own code runs."""
    state: Any = object.__getstate__(instance)
    parts = state if type(state) is tuple else [state]
    return {name: value for part in parts for name, value in (part or {}).items()}
