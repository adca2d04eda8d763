"""What a read has found, in a form that means the same in another process.

Within a process, many things are known by identity. Here each gets a number when it is first met,
along with all that translation may take from it unasked. So two descriptions are equal only if the
objects are alike, and are the same object in the same places.
"""

from __future__ import annotations

import functools
import hashlib
import marshal
import sys
import types
from typing import Any

from polars_gpu_udf.cache import toolchain
from polars_gpu_udf.compiler.guards import checks
from polars_gpu_udf.compiler.guards.checks import Same
from polars_gpu_udf.compiler.stand_ins import origins

_PLAIN = frozenset([types.NoneType, types.EllipsisType, bool, int, float, complex, str, bytes])
_CONTAINERS = tuple, list, dict, set, frozenset
_MOST_OBJECTS, _MOST_NESTED_INSTANCES = 200_000, 2
# What the standard descriptors and wrappers hold
_PARTS = "__objclass__", "__self__", "__func__", "__wrapped__", "fget", "fset", "fdel"


class Indescribable(Exception):
    """So a translation that rests on it cannot be kept on disk."""


def as_bytes(description: Any) -> bytes:
    """Later formats depend on which objects are shared or interned."""
    return marshal.dumps(description, 2)


def _constants_of(code: types.CodeType) -> list[Any]:
    return [_digest_of(c) if type(c) is types.CodeType else c for c in code.co_consts]


def _digest_of(code: types.CodeType) -> bytes:
    """Of all but the file's name, which a notebook changes in every session."""
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_qualname, code.co_names, code.co_varnames, code.co_cellvars, code.co_freevars
    tables = code.co_code, code.co_exceptiontable, code.co_firstlineno, code.co_linetable
    is_generated = code.co_filename == "<string>"
    parts = counts, names, tables, is_generated, _constants_of(code)
    return hashlib.sha256(as_bytes(parts)).digest()


def digest_of(code: types.CodeType) -> bytes:
    try:
        return _digest_of(code)
    except ValueError:  # someone has put an object among its constants
        raise Indescribable(code.co_qualname) from None


@functools.cache
def _stamp_of(filename: str) -> Any:
    """A user's own source counts only for the code that is read from it."""
    is_source = filename.endswith(".py") and "-packages" not in filename
    return None if is_source else toolchain.stamp(filename)


def _release_of(name: Any) -> list[Any]:
    """What tells one release of a module, and of its package, from the next."""
    if type(name) is not str or origins.is_standard(name):
        return []
    facts = []
    for module in map(sys.modules.get, {name: 0, name.partition(".")[0]: 0}):
        names = vars(module) if issubclass(type(module), types.ModuleType) else {}
        version, filename = names.get("__version__"), names.get("__file__")
        facts += [type(version) is str and version, type(filename) is str and _stamp_of(filename)]
    return facts


class Describer:
    """For the reads of one translation, in their order."""

    def __init__(self) -> None:
        self.met: list[Any] = []
        self._numbers: dict[int, int] = {}
        self.filenames: set[str] = set()  # of the code that it has met
        self._nesting = 0

    def number_of(self, thing: Any) -> int | None:
        return self._numbers.get(id(thing))

    def _meet(self, thing: Any) -> None:
        self._numbers.setdefault(id(thing), len(self.met))
        self.met.append(thing)
        if len(self.met) > _MOST_OBJECTS:
            raise Indescribable("so many objects")

    def fingerprint(self, value: Any) -> Any:
        """Of what a view gives. Anything that no view is known to give is refused."""
        cls = type(value)
        if cls is Same:
            return self._object(value.value)
        if issubclass(cls, type):
            return self._object(value)
        if cls in _PLAIN:
            return value
        if cls is types.CodeType:
            return self._code(value)
        if cls is tuple or cls is list:
            are_plain = _PLAIN.issuperset(map(type, value))
            return "items", value if are_plain else list(map(self.fingerprint, value))
        if issubclass(cls, checks.Lasting):
            return cls.__name__, self.fingerprint(value.lasting())
        raise Indescribable(f"a `{cls.__name__}`")

    def _code(self, code: types.CodeType) -> Any:
        self.filenames.add(code.co_filename)
        self._meet_constants(code)
        return "code", digest_of(code)

    def _meet_constants(self, code: types.CodeType) -> None:
        """A read may take one, and a copy of a set could have another order."""
        for constant in code.co_consts:
            if type(constant) is types.CodeType:
                self._meet_constants(constant)
            elif type(constant) is frozenset:
                self._meet(constant)

    def _object(self, thing: Any) -> Any:
        cls = type(thing)
        if type(cls) is type and cls in _PLAIN:
            return thing
        if cls is tuple:  # whose identity is an accident
            return "tuple", self._items(thing)
        if (number := self.number_of(thing)) is not None:
            return "again", number
        self._meet(thing)
        if thing is checks.MISSING or thing is NotImplemented:
            return "missing", thing is NotImplemented
        if issubclass(cls, types.ModuleType):
            name = vars(thing).get("__name__")
            return "module", str(name), sys.modules.get(name) is thing, _release_of(name)
        if issubclass(cls, type):
            return self._class(thing)
        if cls is types.FunctionType:
            return self._function(thing)
        return "object", self._object(cls), self._state(thing)

    def _class(self, cls: type) -> Any:
        """What it holds is for `ClassFacts`, without which translation looks at none of it."""
        module, *names = (
            vars(type)[name].__get__(cls) for name in ("__module__", "__qualname__", "__name__")
        )
        is_named = checks.name_of(cls) is not None
        return "class", str(module), names, is_named, origins.can_change(cls), _release_of(module)

    def _function(self, function: types.FunctionType) -> Any:
        code, module = function.__code__, function.__globals__.get("__name__")
        facts = [str(module), checks.name_of(function), self._code(code), _release_of(module)]
        held = [vars(function).get("__wrapped__")]
        if origins.of_code(code) is None:  # a library's are as its release made them
            cells = (checks.content_of(cell) for cell in function.__closure__ or ())
            held += function.__defaults__, function.__kwdefaults__, *cells
        return "function", facts, self._items(held)

    def _items(self, items: Any) -> Any:
        items = list(items)
        are_plain = {*map(id, map(type, items))} <= _PLAIN_IDS
        return checks.within_reason(items) if are_plain else list(map(self._object, items))

    def _state(self, thing: Any) -> Any:
        cls = type(thing)
        base = next((base for base in _CONTAINERS if issubclass(cls, base)), None)
        native = next(base for base in type.mro(cls) if not origins.can_change(base))
        state: list[Any] = []
        if base is dict or cls is types.MappingProxyType:
            view = dict if base is dict else cls
            state += self._items(view.keys(thing)), self._items(view.values(thing))
        elif base is set or base is frozenset:
            state.append(self._items(checks.in_a_lasting_order(base.__iter__(thing))))
        elif base is not None:
            state.append(self._items(base.__iter__(thing)))
        elif native is not object:
            state.append(self._native_state(thing, native))
        if origins.can_change(cls) and self._nesting < _MOST_NESTED_INSTANCES:
            self._nesting += 1
            attributes = checks.stored_attributes(thing)
            state += self._items(attributes), self._items(attributes.values())
            self._nesting -= 1
        return state

    def _native_state(self, thing: Any, native: Any) -> Any:
        """Of an object from C. One that shows nothing but its address has nothing to rely on."""
        if callable(thing) or hasattr(native, "__get__"):
            if native is not type(thing):
                return None
            parts = self._items(getattr(thing, name, None) for name in _PARTS)
            module = getattr(thing, "__module__", None)
            name = str(getattr(thing, "__name__", None))
            return name, checks.name_of(thing), _release_of(module), parts
        try:
            return hashlib.sha256(memoryview(thing).tobytes()).digest()
        except (TypeError, ValueError):
            text = native.__repr__(thing)
            return None if " at 0x" in text else text


_PLAIN_IDS = frozenset(map(id, _PLAIN))
