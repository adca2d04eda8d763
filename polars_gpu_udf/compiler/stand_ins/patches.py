"""Whether a library is still the one that its stand-ins imitate.

A patch may be older than this process's first translation, so there is no earlier state to compare
with. Instead, what a name holds is judged by where it comes from, and by the library's own source.
The names judged are those that the real function could reach, going by the names in its code.
"""

from __future__ import annotations

import dis
import enum
import functools
import operator as op
import sys
import types
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import BuiltinImporter, ExtensionFileLoader
from itertools import compress, pairwise, repeat
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.stand_ins.origins import can_change

_OURS = __name__.partition(".")[0]
_MOCKS = ("unittest", "mock")
# Their stand-ins ask the library, run its code, or leave it unchanged.
_ASKED = ("enum", "logging", "re", "typing", "warnings")
_WRAPPED = ("fget", "__func__", "func")
_DEFINED, _OPEN, _ABSENT = object(), object(), object()


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


@functools.cache
def _source(module: str) -> list[types.CodeType]:
    try:
        return list(_nested(sys.modules[module].__loader__.get_code(module)))  # type: ignore[union-attr]
    except (AttributeError, ImportError, KeyError, OSError):  # it is not written in Python
        return []


@functools.cache
def _declared(module: str, scope: str) -> dict[str, Any]:
    """What a module or a class does with its names: only defines them, sets a constant, or more."""
    found: dict[str, Any] = {}
    for code in (code for code in _source(module) if code.co_qualname == scope):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        stores = Counter(s.argval for s in steps if s.opname in ("STORE_NAME", "STORE_GLOBAL"))
        defined = Counter(c.co_name for c in code.co_consts if isinstance(c, types.CodeType))
        found |= {name: _DEFINED if defined[name] == n else _OPEN for name, n in stores.items()}
        for load, store in pairwise(steps):
            is_constant = (
                load.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and load.argval is not None
            )
            is_only = store.opname == "STORE_NAME" and stores[store.argval] == 1
            if is_constant and is_only and not store.is_jump_target:
                found[store.argval] = load.argval
    return found


def _unwrapped(value: Any) -> Any:
    """The function inside one of the standard library's descriptors or wrappers."""
    if origins.of(type(value)) not in ("builtins", "functools", "enum", "types"):
        return value
    is_cache = hasattr(value, "cache_info")
    names = (
        () if isinstance(value, type | types.ModuleType) else _WRAPPED + ("__wrapped__",) * is_cache
    )
    inner = next(filter(callable, (getattr(value, name, None) for name in names)), None)
    return value if inner is None else _unwrapped(inner)


def _is_in_c(module: Any) -> bool:
    loader = module.__loader__
    return loader is BuiltinImporter or isinstance(loader, ExtensionFileLoader)


def _is_foreign(thing: Any, home: str) -> bool:
    """Whether a library could not have put it there."""
    cls = thing if isinstance(thing, type) else type(thing)
    if type(thing) is not types.FunctionType and not can_change(cls):
        return False
    origin = origins.of(thing)
    if origin in (home, _OURS) or origin.startswith(("namedtuple_", "cython_")):
        return False
    if origin in _MOCKS or origins.is_standard(home):
        return origin in _MOCKS or not origins.is_standard(origin)
    return not (origin.startswith(("numpy", "scipy_")) or origins.is_installed(origin))


def is_replaced(owner: type | types.ModuleType, name: str) -> bool:
    """Whether a library's module or class holds something else under a name than it came with."""
    is_class = isinstance(owner, type)
    module, scope = (
        (owner.__module__, owner.__qualname__)
        if isinstance(owner, type)
        else (owner.__name__, "<module>")
    )
    home, value = origins.named(module), vars(owner).get(name, _ABSENT)
    thing = _unwrapped(value)
    if value is _ABSENT or (name.startswith("__") and not callable(thing)):
        return False
    if _is_foreign(thing, home):
        return True
    own_name = getattr(thing, "__name__", None) if callable(thing) else None
    own_name = own_name if type(own_name) is str else None  # `pl.col` has every attribute
    if not is_class and _is_in_c(owner):  # it holds its own functions
        return (
            callable(thing)
            and not isinstance(thing, type)
            and (own_name, origins.of(thing)) != (name, home)
        )
    if own_name == name or not (names := _declared(module, scope)):
        return False
    if (declared := names.get(name, _ABSENT)) is _ABSENT:  # it may hide what a base has
        bases = owner.__mro__[1:] if isinstance(owner, type) else ()
        is_enum = isinstance(owner, enum.EnumType)  # which gets methods that it does not declare
        return not is_enum and any(hasattr(vars(base).get(name), "__get__") for base in bases)
    if declared is _DEFINED:
        return own_name is not None or not (callable(value) or hasattr(value, "__get__"))
    return declared is not _OPEN and type(value) is type(declared) and value != declared


class _Search:
    """All that a function could reach: each name in its code, in each module and class seen."""

    def __init__(self, root: Any, name: str) -> None:
        self.home = origins.of(root)
        # Beyond the standard library it keeps to one module, or there would be no end.
        self.module = None if origins.is_standard(self.home) else getattr(root, "__module__", None)
        self.owners: list[Any] = []
        self.names: dict[str, None] = {name: None}
        self.found: dict[tuple[Any, str], Any] = {}
        self.replaced: str | None = None
        self._enter(root, is_served=bool(name))
        while self.replaced is None and (new := self._unseen()):
            for owner, name in new:
                self._visit(owner, name)

    def _unseen(self) -> list[tuple[Any, str]]:
        pairs = ((o, name) for o in self.owners for name in sorted(self.names.keys() & vars(o)))
        return [pair for pair in pairs if pair not in self.found]

    def _visit(self, owner: Any, name: str) -> None:
        value = self.found[owner, name] = vars(owner)[name]
        if is_replaced(owner, name):
            self.replaced = self.replaced or f"{owner.__name__}.{name}"
        elif self.home not in _ASKED:
            self._enter(_unwrapped(value))

    def _is_near(self, module: Any) -> bool:
        return module == self.module if self.module else origins.named(module) == self.home

    def _add(self, owner: Any) -> None:
        if owner not in self.owners:
            self.owners.append(owner)

    def _enter(self, thing: Any, *, is_served: bool = False) -> None:
        if type(thing) is types.FunctionType:
            if self._is_near(module := thing.__globals__.get("__name__")) and module in sys.modules:
                self._add(sys.modules[module])
                self.names |= {n: None for code in _nested(thing.__code__) for n in code.co_names}
            if inner := vars(thing).get("__wrapped__"):
                self._enter(inner)
        elif type(thing) is types.ModuleType:
            if self._is_near(thing.__name__) or thing.__name__ == "math":
                self._add(thing)
        elif self._is_near((cls := thing if isinstance(thing, type) else type(thing)).__module__):
            for base in filter(can_change, cls.__mro__):
                if base not in self.owners and not is_served:
                    self.names |= {name: None for name in vars(base) if name.startswith("__")}
                self._add(base)


class _Verdict(NamedTuple):
    """It holds while the same objects are under the same names, and no class gains a name."""

    replaced: str | None
    spaces: list[Mapping[str, Any]]
    names: list[str]
    values: list[Any]
    classes: Sequence[Mapping[str, Any]]
    sizes: list[int]

    def holds(self) -> bool:
        now = map(types.MappingProxyType.get, self.spaces, self.names)  # type: ignore[arg-type]
        return all(map(op.is_, now, self.values)) and list(map(len, self.classes)) == self.sizes


_verdicts: dict[tuple[Any, str], _Verdict] = {}


def may_be_patched(root: Any) -> bool:
    """Whether a function or a class that has stand-ins is written in Python, and is not ours."""
    is_open = can_change(root) if isinstance(root, type) else type(root) is types.FunctionType
    return is_open and origins.of(root) != _OURS


def _is_of_a_known_library(root: Any) -> bool:
    return origins.is_standard(library := origins.of(root)) or origins.is_known(library)


def behind(root: Any, name: str) -> str | None:
    """What has been replaced among all that a function, a class or its attribute relies on."""
    verdict = _verdicts.get((root, name))
    if verdict is None or not verdict.holds():
        if not _is_of_a_known_library(root):
            # It had the library's place when the stand-ins were loaded.
            return str(root.__name__)
        search = _Search(root, name)
        classes = [vars(owner) for owner in search.owners if isinstance(owner, type)]
        verdict = _verdicts[root, name] = _Verdict(
            search.replaced,
            [types.MappingProxyType(vars(owner)) for owner, _ in search.found],
            [name for _, name in search.found],
            list(search.found.values()),
            classes,
            list(map(len, classes)),
        )
    return verdict.replaced


def is_intruder(target: Any, importer: Mapping[str, Any]) -> bool:
    """Whether it is in the place of another function, in a module that the importer has."""
    modules = [value for value in importer.values() if type(value) is types.ModuleType]
    return any(
        is_replaced(module, name)
        for module in modules
        if origins.named(module.__name__) != _OURS
        for name in [*compress(vars(module), map(op.is_, vars(module).values(), repeat(target)))]
    )
