"""Every look that translation takes at the world outside the function's own code.

A kernel depends on nothing else. So repeating the looks, and finding the same, proves that a
kernel is still right for a function, and for any other function with the same code.

A class that can change is looked at as a whole when it, or an instance, is first seen. From then
on, translation may freely inspect its bases, its special methods and its descriptors.
"""

from __future__ import annotations

import hashlib
import math
import time
import types
from collections.abc import Callable, Hashable
from datetime import date, timedelta
from typing import Any

from polars_gpu_udf.compiler.guards import checks
from polars_gpu_udf.compiler.guards.checks import MISSING as MISSING
from polars_gpu_udf.compiler.guards.checks import ClassFacts, Facts, Log, Read
from polars_gpu_udf.compiler.guards.checks import Same as Same
from polars_gpu_udf.compiler.guards.checks import is_inscrutable as is_inscrutable
from polars_gpu_udf.compiler.guards.checks import stored_attributes as stored_attributes
from polars_gpu_udf.compiler.ir.externals import DeviceCode
from polars_gpu_udf.compiler.refusals import Overdue
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.stand_ins.origins import can_change as can_change
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured


class Reads:
    """The record of one translation. Object 0 is the user's callable."""

    def __init__(
        self, root: Any, changing: frozenset[str] = frozenset(), deadline: float = math.inf
    ) -> None:
        """`deadline` is by this thread's processor time."""
        self.objects: list[Any] = [root]
        self.scalars: set[int] = set()  # the reads whose values need not be part of the code
        self._changing = changing  # the names of those that should not be
        self._names = [""]
        self.log: list[Read] = []
        self.shared_fields: set[tuple[type, str]] = set()  # see `scratch_fields`; for all attempts
        view = _view_for(root)
        self.whole = Log(view, view(root), self.log)
        self.keeps_set_order = False  # the kernel may go by the order of a set in a table
        self.deadline = deadline
        self._seen: dict[Hashable, int] = {}
        self.watch(root)

    def read(self, reader: Callable[..., Any], *args: Any) -> int:
        """Look, unless that was done before. Returns the object's index.

        Arguments that are `Captured` stand for what earlier reads found.
        """
        key = (reader, *(a if type(a) is Captured else _key(a) for a in args))
        if key not in self._seen:
            earlier = tuple((place, a.index) for place, a in enumerate(args) if type(a) is Captured)
            found = reader(*[self.objects[a.index] if type(a) is Captured else a for a in args])
            view = _view_for(found)
            self._seen[key] = len(self.objects)
            self.objects.append(found)
            self.log.append(Read(reader, args, earlier, view, view(found)))
            if not issubclass(type(found), Facts):
                self.watch(found)
        return self._seen[key]

    def check_time(self) -> None:
        if self.deadline < math.inf and time.thread_time() > self.deadline:
            raise Overdue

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


def is_parameter(value: Any) -> bool:
    """Floats reach the kernel as parameters, so that their values are no part of its code."""
    return isinstance(value, float) and kinds.is_scalar(value)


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


def fingerprint(value: Any) -> Any:
    """As much of an object as translation may rely on without a further read."""
    cls = type(value)
    if cls is DeviceCode:
        return value.digest
    if is_inscrutable(value):
        return Same(cls)
    if cls is float or is_parameter(value):
        return cls
    if is_fixed_object(value):
        return Same(value)
    if cls is types.FunctionType:
        return checks.code_of(value)
    return kinds.identify(value) if kinds.is_scalar(value) else cls


def _view_for(value: Any) -> checks.View:
    """`fingerprint`, or for the usual objects something as strict that needs no compiler."""
    cls = type(value)
    if issubclass(cls, Facts):
        return checks.facts_of
    if cls is DeviceCode or is_inscrutable(value):
        return fingerprint
    if cls in checks.EXACT or cls in (date, timedelta):
        return checks.value_of
    if is_fixed_object(value):
        # Only the registry can tell `random.random` from that method of another generator.
        is_plain = not callable(value) or issubclass(cls, type) or checks.name_of(value)
        return Same if is_plain else fingerprint
    may_be_fixed = callable(value) and origins.is_known(origins.of(value))
    if cls is types.FunctionType and not may_be_fixed:
        return checks.code_of
    if cls is types.FunctionType:
        return checks.function_and_code if checks.name_of(value) else fingerprint
    may_be_fixed |= callable(value) and not can_change(cls)
    may_be_scalar = cls is not float and (kinds.is_scalar(value) or cls in kinds.SCALARS)
    return fingerprint if may_be_fixed or may_be_scalar else checks.class_of
