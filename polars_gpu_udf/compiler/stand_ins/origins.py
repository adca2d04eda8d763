"""Loading a library's stand-ins when translation first meets something of that library."""

from __future__ import annotations

import functools
import importlib
import os
import pathlib
import re
import sys
import sysconfig
import threading
import types
from collections.abc import Mapping
from typing import Any

_KINDS = "polars_gpu_udf.compiler.values.kinds"
_IMMUTABLE_TYPE = 1 << 8

_IMPURE = {"subprocess", "shutil", "tempfile", "secrets", "locale", "http", "ssl"}
_IMPURE |= {
    "traceback",
    "pickle",
    "platform",
    "getpass",
    "asyncio",
    "concurrent",
    "frozen_importlib",
}

_lock = threading.RLock()
_table: dict[str, str | None] = {}
_waiting: dict[str, str] = {}
_loading: set[str] = set()
_from_bytecode: set[str] = set()

if hasattr(os, "register_at_fork"):  # or a child would have half a library, and a lock that is held
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def can_change(cls: type) -> bool:
    return not cls.__flags__ & _IMMUTABLE_TYPE


def install(table: Mapping[str, str | None]) -> None:
    """Take the module of each library's stand-ins."""
    _table.update(table)
    _waiting.update({library: module for library, module in table.items() if module})


def load_compiler(module: str = "polars_gpu_udf.compiler.translation") -> Any:
    """The one way in from outside, to the compiler or to a module of stand-ins.

    Those load one another under the lock. A thread that imported one without it would hold
    Python's lock for that module, which the holder of ours may be waiting for.
    """
    with _lock:
        importlib.import_module("polars_gpu_udf.compiler.translation")
        return importlib.import_module(module)


def is_standard(module: str) -> bool:
    package = module.partition(".")[0]
    return not sys.stdlib_module_names.isdisjoint([package, f"_{package}"])


def is_known(library: str) -> bool:
    """Whether a name that `of` gave has stand-ins, or is one of the standard library's."""
    return library in sys.stdlib_module_names or library in (_table or _libraries())


def _libraries() -> Any:
    """Their names alone, which takes none of their modules."""
    return importlib.import_module("polars_gpu_udf.compiler.libraries").LIBRARIES


def of(thing: Any) -> str:
    """The top-level package that defined a function, a class, or an object's class."""
    cls = type(thing)
    if cls is types.FunctionType:  # `functools.wraps` forges `__module__`
        module = thing.__globals__.get("__name__")
    elif cls is types.BuiltinFunctionType:
        module = thing.__module__ or of(thing.__self__)
    else:
        module = (thing if issubclass(cls, type) else cls).__module__
    if cls.__name__ == "ufunc":  # SciPy's are objects of NumPy's class, and name no module
        special = getattr(sys.modules.get("scipy.special._ufuncs"), thing.__name__, None)
        module = "scipy.special" if special is thing else module
    return named(module if isinstance(module, str) else None)


@functools.lru_cache(maxsize=4096)
def named(module: str | None) -> str:
    """The library that a module is part of."""
    package, part, *_ = f"{module}.".split(".")
    return f"scipy_{part}" if package == "scipy" else package.lstrip("_")  # each imports slowly


def load_for(thing: Any) -> bool:
    """Load the stand-ins of the library that `thing` is from. Returns whether it has any."""
    library = of(thing)
    if not _table and _KINDS not in sys.modules:  # a stored read asks, and no import is under way
        load_compiler()
    if library in _waiting:
        with _lock:  # no thread may see half of a library
            if library in _waiting and library not in _loading:
                _loading.add(library)
                try:
                    module = importlib.import_module(_waiting[library])
                    _from_bytecode.update(getattr(module, "FROM_BYTECODE", ()))
                    del _waiting[library]
                finally:
                    _loading.remove(library)
    return library in _table


def is_readable(function: types.FunctionType) -> bool:
    """Whether to inline it. Most of the standard library keeps caches or does I/O."""
    load_for(function)
    library, module = of(function), str(function.__globals__.get("__name__"))
    if _from_bytecode & {module, f"{module}:{function.__qualname__.partition('.')[0]}"}:
        return True
    if library in sys.stdlib_module_names:  # a user's module may have such a name too
        return not function.__code__.co_filename.startswith(
            (sysconfig.get_path("stdlib"), "<frozen")
        )
    return library not in _table


def may_be_pure(function: types.FunctionType) -> bool:
    """Whether it is worth inlining a function of the standard library for a package's sake."""
    library = of(function)
    return library in sys.stdlib_module_names and library not in _table and library not in _IMPURE


def of_code(code: types.CodeType) -> str | None:
    """The library that has this file, or None for a user's own."""
    return _of_file(code.co_filename)


@functools.lru_cache(maxsize=1024)
def _of_file(filename: str) -> str | None:
    stdlib = re.escape(sysconfig.get_path("stdlib"))
    patterns = r"(?:site|dist)-packages[/\\]_*(\w+)", rf"^(?:{stdlib}[/\\]|<frozen )_*(\w+)"
    found = (re.search(pattern, filename) for pattern in patterns)
    name = next((match[1] for match in found if match), None) or _installed_elsewhere(filename)
    return "collections" if name == "collections_abc" else name


def _installed_elsewhere(filename: str) -> str | None:
    """As by `pip install --target`, which leaves its records beside the package."""
    path = pathlib.Path(filename)
    for folder in filter(lambda folder: str(folder) in sys.path, path.parents):
        if (inside := path.relative_to(folder)).parts[0] in _recorded_in(folder):
            return inside.parts[0].removesuffix(".py").lstrip("_")
    return None


@functools.lru_cache(maxsize=64)
def _recorded_in(folder: pathlib.Path) -> set[str]:
    records = (path.read_text(errors="replace") for path in folder.glob("*.dist-info/RECORD"))
    return {name for text in records for name in re.findall(r"^[^/,\n]+", text, re.MULTILINE)}


def is_third_party(library: str | None) -> bool:
    """Of a name that `of_code` gave."""
    return library not in (None, "polars_gpu_udf") and library not in sys.stdlib_module_names


def is_installed(library: str) -> bool:
    """Whether a name that `of` gave is of the standard library or of an installed package."""
    module = sys.modules.get("scipy" if library.startswith("scipy_") else library)
    if filename := getattr(module, "__file__", None):
        return _of_file(filename) is not None
    return is_standard(library)
