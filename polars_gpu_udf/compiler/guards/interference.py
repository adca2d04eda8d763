"""Whether code that does not compile may run for some rows while a kernel serves the others.

It may if it cannot change what the kernel has read. That is judged from the operands of each
refused instruction: a library is taken to change only its own state and what it is given. Where
its own state is among what the kernel has read, or may be, the interpreted rows are watched.
"""

from __future__ import annotations

import gc
import operator as op
import types
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from polars_gpu_udf.compiler.guards.census import Look, Outline
from polars_gpu_udf.compiler.guards.contents import Content
from polars_gpu_udf.compiler.guards.reads import MISSING, Reads
from polars_gpu_udf.compiler.stand_ins import origins, replacements
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import Inference
from polars_gpu_udf.compiler.values.kinds import (
    Captured,
    Heap,
    Kind,
    Static,
    Union,
    Unknown,
    Unrolled,
)
from polars_gpu_udf.compiler.values.objects import Internal, Method, Partial, Raised

# Those that reach into the program, or set what stand-ins read
_INTRUSIVE_LIBRARIES = {"ctypes", "gc", "locale", "decimal", "runpy", "signal", "unittest"}
_INTRUSIVE_LIBRARIES |= {"threading", "thread"}
# Those that can, but are mostly asked questions
_WATCHED_LIBRARIES = {"sys", "os", "posix", "nt", "inspect", "importlib", "pickle"}
_INTRUSIVE_FUNCTIONS = (eval, exec, globals, locals, vars, setattr, delattr, getattr, __import__)
_REBINDS = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF", "DELETE_ATTR")
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
_EMITTERS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "fatal", "log"}
_MOST_SEARCHED = 10_000


def _emits(function: Any) -> bool:
    """Whether it only logs a message, and so leaves every logger's settings as they are."""
    if type(function) is types.MethodType and origins.of(function.__self__) == "logging":
        function = function.__func__
    is_python = type(function) is types.FunctionType
    return is_python and origins.of(function) == "logging" and function.__name__ in _EMITTERS


def _holds(table: Any, wanted: Any) -> bool:
    """Whether it may be inside. A large table is taken to hold everything."""
    pending = [table]
    for count, item in enumerate(pending):
        if item is wanted or count > _MOST_SEARCHED:
            return True
        if not isinstance(item, type | types.FunctionType | types.ModuleType):
            pending += (inner for inner in gc.get_referents(item) if not kinds.is_scalar(inner))
    return False


_BLIND_TO_CONTENT = (
    *(origins.of, op.is_, _holds, _emits),
    *(replacements.of_function, replacements.of_bound_method),
)


@dataclass
class Interference:
    """What one search for blockers has seen."""

    reads: Reads
    inference: Inference
    is_possible: bool = False
    exposed: set[Captured] = field(default_factory=set)  # the objects that refused code is given
    called: set[str] = field(default_factory=set)  # the libraries that it calls
    consulted: set[str] = field(default_factory=set)  # those whose own code is translated

    def note(self, instruction: str, operands: Iterable[Kind]) -> None:
        operands = list(operands)
        is_set_outside = instruction == "STORE_ATTR" and isinstance(operands[-1], Static)
        is_inert = all([self._is_inert(kind, set()) for kind in operands])  # noqa: C419
        self.is_possible |= instruction in _REBINDS or is_set_outside or not is_inert

    def _is_from_library(self, thing: Any) -> bool:
        library = thing.__name__ if type(thing) is types.ModuleType else origins.of(thing)
        self.called.add(library)
        intrudes = library in _INTRUSIVE_LIBRARIES or any(
            thing is known for known in _INTRUSIVE_FUNCTIONS
        )
        return origins.is_installed(library) and not intrudes

    def _is_inert(self, kind: Kind, seen: set[Kind]) -> bool:
        """Whether a library that gets it can run no code of the user's, and change no table."""
        if kind in seen or isinstance(kind, Unknown) or kinds.is_scalar_class(kind.actual):
            return True
        seen.add(kind)
        inner: Iterable[Kind]
        match kind:
            case Static(value=Partial(function=method, args=[logger])) if self._logs(method.kind):
                return origins.of(logger.cls) == "logging" or self._is_inert(logger.kind, seen)
            case Captured() if self._logs(kind):
                return True
            case Static(value=Partial() as bound):
                values = bound.function, *bound.args, *bound.keywords.values()
                inner = (value.kind for value in values)
            case Static(value=thing):
                is_harmless = type(thing) in (Internal, Method)
                return is_harmless or (
                    not isinstance(thing, Internal) and self._is_from_library(thing)
                )
            case Captured():
                return self._is_inert_outside(kind, seen)
            case Union():
                inner = kind.variants
            case Unrolled() if kind.cls is Raised:
                inner = kind.items[:1]
            case Unrolled() if kind.cls in (tuple, slice, range) or self._is_own(kind):
                inner = kind.items
            case Heap() if self._is_own(kind):
                inner = [self.inference.item_of(kind)]
            case _:  # a column's list is the row's own, and anything else may be part of a table
                return kind.cls is list and not isinstance(kind, Unrolled | Heap)
        return all(self._is_inert(each, seen) for each in inner)

    def _logs(self, function: Kind) -> bool:
        return isinstance(function, Captured) and bool(self.reads.get(_emits, function))

    def _is_own(self, kind: Unrolled | Heap) -> bool:
        return bool(kind.sites) and origins.is_installed(origins.of(kind.cls))

    def _is_inert_outside(self, kind: Captured, seen: set[Kind]) -> bool:
        reads = self.reads
        thing = reads.objects[kind.index]
        if type(thing) in (types.MethodType, types.BuiltinFunctionType):
            index = reads.read(getattr, kind, "__self__")
            owner = reads.objects[index]
            return self._is_inert(Captured(index, type(owner)), seen)
        if kind.index and reads.log[kind.index - 1].reader is vars:  # an object's attributes
            return False
        if type(thing) not in _FUNCTIONS:
            self.exposed.add(kind)
        reads.get(origins.of, kind)  # the next query may find another library's function here
        return self._is_from_library(thing)

    @property
    def needs_watching(self) -> bool:
        return not self.called.isdisjoint(self.consulted | _WATCHED_LIBRARIES)

    def is_ruled_out(self) -> bool:
        """Call it once the kernel is complete, so that all that it reads is on record."""
        if self.is_possible or "logging" in self.called & self.consulted:
            return False
        looks = {
            (read.reader in (Content, Outline, Look), argument)
            for read, found in zip(self.reads.log, self.reads.objects[1:], strict=True)
            if found is not MISSING and read.reader not in _BLIND_TO_CONTENT
            for argument in read.args
            if type(argument) is Captured
        }
        return not any(
            self.reads.get(_holds if is_table else op.is_, seen, given)
            for given in sorted(self.exposed, key=lambda kind: kind.index)
            for is_table, seen in sorted(looks, key=lambda look: (look[1].index, look[0]))
            if is_table or seen.cls is given.cls
        )
