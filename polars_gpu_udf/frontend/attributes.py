"""Reading attributes, in Python's order: data descriptors, the instance, then its class."""

from __future__ import annotations

import sys
import types
from typing import Any

from polars_gpu_udf.frontend import dispatch, kinds, reads, registry
from polars_gpu_udf.frontend.flow import static
from polars_gpu_udf.frontend.kinds import (
    NONE,
    Captured,
    Foreign,
    Static,
    Unrolled,
    Value,
    const,
    describe,
    known,
)
from polars_gpu_udf.frontend.objects import Internal, Method, Partial
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import NoStandIn, Unsupported

_MISSING = const(MISSING)


def get(t: Translator, owner: Value, name: str) -> Value:
    return t.cases(lambda variant: _get(t, variant, name), owner)


def _get(t: Translator, owner: Value, name: str) -> Value:
    if module := static(owner, types.ModuleType):
        if module is registry.KERNEL:
            return const(getattr(module, name))
        return _present(t.capture(getattr, module, name, MISSING), f"{module.__name__}.{name}")
    if isinstance(owner.kind, Static) and issubclass(owner.actual, type):
        return _of_class(t, owner, name)
    if not isinstance(owner.kind, Foreign) and (value := _of_instance(t, owner, name)):
        return value
    if missing := registry.own_slot(owner.actual, "__getattr__"):
        missing(t, owner, name)
    construct = f"the attribute `{name}` of {describe(owner)}"
    if not registry.defines(owner.actual, name):
        dispatch.ask(t, owner, "lacks", construct)
    raise NoStandIn(construct)


def _present(value: Value, name: str) -> Value:
    if value.is_(const(MISSING)):
        raise Unsupported(f"the undefined name `{name}`")
    return value


def _is_data_descriptor(value: Value) -> bool:
    return any(registry.defines(value.actual, name) for name in ("__set__", "__delete__"))


def _bound(t: Translator, stored: Value, instance: Value, cls: type) -> Value:
    """What an attribute that a class stores gives for an instance, or for None."""
    if static(stored, types.MethodDescriptorType) and instance.is_(NONE):
        return stored
    if isinstance(stored.kind, Foreign) or not registry.defines(stored.actual, "__get__"):
        return stored
    return dispatch.special(t, stored, "__get__", "a descriptor", instance, const(cls))  # type: ignore[no-any-return]


def _of_class(t: Translator, owner: Value, name: str) -> Value:
    cls = known(owner)
    if not reads.can_change(cls):
        if isinstance(member := getattr(cls, name, MISSING), types.BuiltinFunctionType):
            return const(member)
        return _present(t.capture(getattr, cls, name, MISSING), f"{cls.__name__}.{name}")
    if _is_data_descriptor(t.capture(dispatch.class_attribute, type(cls), name)):
        raise Unsupported(f"the attribute `{name}` of the class `{cls.__name__}`")
    stored = _present(t.capture(dispatch.class_attribute, cls, name), f"{cls.__name__}.{name}")
    return _bound(t, stored, NONE, cls)


def _in_dict(instance: Any, name: str) -> Any:
    return object.__getattribute__(instance, "__dict__").get(name, MISSING)


def held_by(t: Translator, instance: Value, name: str) -> Value:
    """What the instance itself holds under a name, or `MISSING`."""
    if isinstance(instance.kind, Captured) and instance.actual.__dictoffset__:
        return t.capture(_in_dict, instance.kind, name)
    if isinstance(instance.kind, Unrolled) and not dispatch.is_served(instance):
        names = (key.value for key in instance.kind.keys)
        return dict(zip(names, instance.items, strict=False)).get(name, _MISSING)
    return _MISSING


def _of_instance(t: Translator, owner: Value, name: str) -> Value | None:
    cls, stored = owner.actual, _MISSING
    is_open = reads.can_change(cls) or cls is types.SimpleNamespace
    if is_open and not issubclass(cls, Internal):
        for hook in "__getattribute__", "__dict__":
            found = dispatch.class_attribute(cls, hook)
            if found is not MISSING and not hasattr(found, "__objclass__"):
                return None
        stored = t.capture(dispatch.class_attribute, cls, name)
        if not _is_data_descriptor(stored) and not (own := held_by(t, owner, name)).is_(_MISSING):
            return own
    if (reader := registry.find(registry.ATTRIBUTES, cls, name)) and reader.entry:
        value = t.materialise(dispatch.plain(t, owner))
        return reader.entry.implementation(t, value)  # type: ignore[no-any-return]
    if (method := registry.find(registry.METHODS, cls, name)) and method.entry:
        return const(Partial(const(Method(name)), (owner,)))
    if stored.is_(_MISSING):
        return None
    if registry.defines(cls, "__getattr__"):  # it takes over if a descriptor raises AttributeError
        with t.errors_give_up():
            return _bound(t, stored, owner, cls)
    return _bound(t, stored, owner, cls)


def import_module(t: Translator, name: str, level: Value, names: Value) -> Value:
    """An `import` of a module that is loaded already, which therefore does nothing."""
    wanted = name if not names.is_(kinds.NONE) else name.partition(".")[0]
    if known(level) or t.reads.get(_loaded, name) is MISSING:
        raise Unsupported(f"importing `{name}` inside the function")
    return t.capture(_loaded, wanted)


def _loaded(name: str) -> Any:
    return sys.modules.get(name, MISSING)
