"""Importing a module that is loaded already, which therefore does nothing.

The first row that needs any other module loads it in the interpreter.
"""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.protocols import attributes
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const, known
from polars_gpu_udf.compiler.values.objects import Function


def _loaded(name: str) -> Any:
    return sys.modules.get(name) or MISSING


def _is_absent(name: str) -> bool:
    """Whether its top-level package is not installed. Asking that imports nothing."""
    package = name.partition(".")[0]
    return bool(package) and package not in sys.modules and not importlib.util.find_spec(package)


def _refusal(name: str) -> Unsupported:
    construct = f"importing `{name}` inside the function"
    return Unsupported(construct, Reason.NOT_SET_UP, advice=Reason.IMPORT.advice)


def module(t: Translator, name: str, package: Value = NONE) -> Value:
    """A name with leading dots is relative to `package`."""
    try:
        name = importlib.util.resolve_name(name, known(package, "a package's name"))
    except (ImportError, AttributeError):
        raise _refusal(name) from None
    if not (found := t.capture(_loaded, name)).is_(const(MISSING)):
        return found
    if not t.reads.get(_is_absent, name):
        raise _refusal(name)
    if t.catcher is None:
        raise Unsupported(f"importing `{name}` inside the function", Reason.IMPORT)
    t.throw(ModuleNotFoundError)


def statement(t: Translator, function: Function, name: str, level: Value, names: Value) -> Value:
    package = function.load_global("__package__") if known(level) else NONE
    found = module(t, "." * known(level) + name, package)
    return module(t, name.partition(".")[0]) if names.is_(NONE) else found


def member(t: Translator, source: Value, name: str) -> Value:
    """`from source import name`, which may be a module that is still to be loaded."""
    try:
        return attributes.get(t, source, name)
    except Unsupported as problem:
        raise (_refusal(name) if problem.reason is Reason.UNDEFINED_NAME else problem) from None
