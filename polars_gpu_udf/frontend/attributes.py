"""Reading attributes: of values, of modules and classes, and of captured objects."""

from __future__ import annotations

import enum
import functools
import inspect
import sys
import types
from typing import Any

import polars as pl

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.flow import static
from polars_gpu_udf.frontend.kinds import Captured, Fixed, Run, Value, const, describe, known
from polars_gpu_udf.frontend.library import containers, registry
from polars_gpu_udf.frontend.objects import Method, Partial
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import NeedsSeries, Unsupported

_IMMUTABLE_TYPE = 1 << 8
_PLAIN_DESCRIPTORS = ("member_descriptor", "_tuplegetter")


def get(t: Translator, owner: Value, name: str) -> Value:
    return t.cases(lambda variant: _get(t, variant, name), owner)


def _get(t: Translator, owner: Value, name: str) -> Value:
    if module := static(owner, types.ModuleType):
        if module is registry.KERNEL:
            return const(getattr(module, name))
        return _present(t.capture(getattr, module, name, MISSING), f"{module.__name__}.{name}")
    if cls := static(owner, type):
        if _is_open(cls):
            return _declared(t, owner, cls, name)
        if isinstance(member := getattr(cls, name, MISSING), types.BuiltinFunctionType):
            return const(member)
        return _present(t.capture(getattr, cls, name, MISSING), f"{cls.__name__}.{name}")
    if isinstance(owner.kind, Fixed) and name in (names := containers.names_of(owner.kind)):
        return owner.items[names.index(name)]

    cls = containers.builtin_class(owner)
    if reader := registry.ATTRIBUTES.get((cls, name)):
        return reader(t, t.materialise(owner))  # type: ignore[no-any-return]
    if (containers.method_class(owner, name), name) in registry.METHODS and hasattr(
        owner.cls, name
    ):
        return const(Partial(const(Method(name)), (owner,)))
    if isinstance(owner.kind, Captured) and _is_open(owner.cls):
        return _declared(t, owner, owner.kind, name)
    if isinstance(owner.kind, Fixed) and containers.names_of(owner.kind):
        return _declared(t, owner, owner.cls, name)
    if isinstance(owner.kind, Run) and not hasattr(list, name) and hasattr(pl.Series, name):
        raise NeedsSeries(f"the Series attribute `{name}` on a list")
    if cls is types.NoneType and not hasattr(None, name):
        t.throw(AttributeError)
    if owner.cls.__name__ == "ndarray" and name in ("size", "ndim", "shape"):
        return t.capture(getattr, owner.kind, name)
    raise Unsupported(f"the attribute `{name}` of {describe(owner)}")


def _is_open(cls: type) -> bool:
    """Whether it is a class that keeps its attributes where they can be changed."""
    return cls is types.SimpleNamespace or not cls.__flags__ & _IMMUTABLE_TYPE


def _present(value: Value, name: str) -> Value:
    if value.is_(const(MISSING)):
        raise Unsupported(f"the undefined name `{name}`")
    return value


def _stored(owner: Any, name: str) -> Any:
    """An attribute as it is stored, without running any of its owner's code."""
    if isinstance(getattr(type(owner), "__getattribute__", None), types.FunctionType):
        return MISSING
    found = inspect.getattr_static(owner, name, MISSING)
    if isinstance(owner, enum.Enum) and name in ("name", "value") and type(found) is enum.property:
        return getattr(owner, name)
    if not isinstance(owner, type) and type(found).__name__ in _PLAIN_DESCRIPTORS:
        return getattr(owner, name, MISSING)
    return found


def _is_own(owner: Any, name: str) -> bool:
    """Whether an instance holds the attribute itself, so that a function there is not bound."""
    slot = type(inspect.getattr_static(owner, name, None)).__name__ in _PLAIN_DESCRIPTORS
    return not isinstance(owner, type) and (slot or name in getattr(owner, "__dict__", ()))


def _declared(t: Translator, owner: Value, source: Any, name: str) -> Value:
    """An attribute of a user's class or instance. `source` is where to look for it."""
    value = _present(t.capture(_stored, source, name), f"{owner.cls.__name__}.{name}")
    on_class = static(owner, type) is not None
    if not hasattr(value.cls, "__get__") or t.reads.get(_is_own, source, name):
        return value
    if value.cls is types.FunctionType:
        return value if on_class else const(Partial(value, (owner,)))
    if value.cls is staticmethod:
        return t.capture(getattr, value.kind, "__func__")
    if value.cls is classmethod:
        bound = owner if on_class else const(owner.cls)
        return const(Partial(t.capture(getattr, value.kind, "__func__"), (bound,)))
    if value.cls is property and not on_class:
        return calls.invoke(t, t.capture(getattr, value.kind, "fget"), owner)
    if value.cls is enum.property and on_class:  # how Python 3.11 keeps an Enum's members
        return _present(t.capture(getattr, source, name, MISSING), name)
    if value.cls is functools.partial:
        return value
    raise Unsupported(f"the attribute `{name}` of {describe(owner)}")


def import_module(t: Translator, name: str, level: Value, names: Value) -> Value:
    """An `import` of a module that is loaded already, which therefore does nothing."""
    wanted = name if not names.is_(kinds.NONE) else name.partition(".")[0]
    if known(level) or t.reads.get(_loaded, name) is MISSING:
        raise Unsupported(f"importing `{name}` inside the function")
    return t.capture(_loaded, wanted)


def _loaded(name: str) -> Any:
    return sys.modules.get(name, MISSING)
