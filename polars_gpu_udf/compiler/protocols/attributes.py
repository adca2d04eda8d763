"""Attributes, in Python's order: data descriptors, the instance, then its class."""

from __future__ import annotations

import abc
import contextlib
import operator as op
import threading
import types
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission import instances, scratch_fields
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import census, readers, reads
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.protocols import dispatch, logic, replaced
from polars_gpu_udf.compiler.refusals import Reason, Unsupported, patched
from polars_gpu_udf.compiler.stand_ins import patches, registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Foreign,
    Outside,
    Picked,
    Static,
    Value,
    const,
    describe,
    known,
)
from polars_gpu_udf.compiler.values.objects import (
    Internal,
    Method,
    Overridden,
    Partial,
    Raised,
    Super,
)

_MISSING = const(MISSING)
OPERATORS = {
    "__getitem__": op.getitem,
    "__contains__": op.contains,
    "__len__": len,
    "__str__": str,
}
_NAMES = "__name__", "__qualname__"


def get(t: Translator, owner: Value, name: str) -> Value:
    picked = [variant.cls for variant in owner.variants if isinstance(variant.kind, Picked)]
    if len(picked) > 1 and not hasattr(None, name):
        real = (variant for variant in owner.variants if not variant.is_(NONE))
        if all(isinstance(v.kind, Outside) and _is_method(t, v.cls, name) for v in real):
            owner = t.cases(lambda v: _get(t, v, name) if v.is_(NONE) else v, owner)
            return const(Partial(const(Overridden(name)), (owner,)))
    lacking = [v.kind for v in owner.variants if closed_class(v) and _lacks(t, v, name)]
    if len(lacking) == len(owner.variants):
        lacking = []  # a refusal says more
    # The code may have tested for the class in a way that does not narrow the value.
    return t.cases(
        lambda v: t.throw(AttributeError) if v.kind in lacking else _get(t, v, name), owner
    )


def _is_method(t: Translator, cls: type, name: str) -> bool:
    return type(t.reads.get(dispatch.class_attribute, cls, name)) is types.FunctionType


def _get(t: Translator, owner: Value, name: str) -> Value:
    if module := static(owner, types.ModuleType):
        if module is kernel:
            return const(getattr(module, name))
        if t.in_stand_in and t.reads.get(patches.is_replaced, module, name):
            raise patched(f"{module.__name__}.{name}")  # what it stands for would not call that
        found = t.capture(getattr, module, name, MISSING)
        t.throw_if(t.catcher is not None and found.is_(_MISSING), AttributeError)
        return _present(found, f"{module.__name__}.{name}")
    if (method := replaced.method(t, owner, name)) and held_by(t, owner, name).is_(_MISSING):
        return method
    if isinstance(owner.kind, Static) and issubclass(owner.actual, type):
        return _of_class(t, owner, name)
    if owner.cls is Raised and name not in vars(BaseException) and not name.startswith("__"):
        record = owner.items[1]  # what its own `__init__` set
        if all(instances.is_own(t, variant) for variant in record.variants):
            return get(t, record, name)
    if static(owner, Super):
        return _inherited(t, known(owner), name)
    is_local = issubclass(owner.actual, threading.local)  # its attributes are not in its `__dict__`
    if not (is_local or isinstance(owner.kind, Foreign)) and (
        value := _of_instance(t, owner, name)
    ):
        return value
    missing = hooks.get_attribute.get(threading.local if is_local else owner.actual)
    if missing and (value := missing(t, owner, name)):
        return value
    if name == "__class__" and (cls := closed_class(owner)):
        return const(cls)
    t.throw_if(t.catcher is not None and _lacks(t, owner, name), AttributeError)
    construct = f"the attribute `{name}` of {describe(owner)}"
    if not registry.defines(owner.actual, name):
        dispatch.ask(t, owner, hooks.lacks, construct)
    raise Unsupported(construct, Reason.NO_ATTRIBUTE, advice=kinds.reason_for(owner).advice)


def closed_class(value: Value) -> type | None:
    """Its class, if it has no attributes but those that this defines, as with a number."""
    cls = value.kind.stands_for or value.actual
    is_data = kinds.is_scalar_class(cls) or cls in (list, tuple, dict, set, frozenset)
    is_closed = not (reads.can_change(cls) or cls.__dictoffset__)
    return cls if is_data and is_closed else None


def _is_no_part_of_series(name: str) -> bool:
    try:
        getattr(pl.Series(), name)
    except AttributeError as error:
        return type(error) is AttributeError
    return False


def _lacks(t: Translator, value: Value, name: str) -> bool:
    """Whether Python is certain to find no such attribute on a value that has stand-ins."""
    if value.actual is pl.Series and not registry.defines(pl.Series, name):
        return not isinstance(value.kind, Outside) and t.reads.get(_is_no_part_of_series, name)
    cls = closed_class(value)
    return bool(cls and not any(registry.defines(cls, each) for each in (name, "__getattr__")))


def name_in(t: Translator, name: Value) -> str:
    """An argument that names an attribute."""
    if not kinds.is_known(name):
        t.want_constants()  # it may come from a loop over a class's fields
    text = known(name, "an attribute's name")
    if not isinstance(text, str) or not text.isidentifier():
        raise Unsupported(f"the attribute {text!r}")
    return text


def _after(cls: type, start: type, name: str) -> Any:
    bases = cls.__mro__[cls.__mro__.index(start) + 1 :] if start in cls.__mro__ else ()
    return next((vars(base)[name] for base in bases if name in vars(base)), MISSING)


def _inherited(t: Translator, proxy: Super, name: str) -> Value:
    def of(receiver: Value) -> Value:
        is_class = static(receiver, type) is not None
        cls = known(receiver) if is_class else receiver.actual
        stored = _present(t.capture(_after, cls, proxy.cls, name), f"super().{name}")
        return bound(t, stored, NONE if is_class else receiver, cls)

    return t.cases(of, proxy.receiver)


def _present(value: Value, name: str) -> Value:
    if value.is_(const(MISSING)):
        raise Unsupported(f"the undefined name `{name}`", Reason.UNDEFINED_NAME)
    return value


def _is_data_descriptor(value: Value) -> bool:
    return any(registry.defines(value.actual, name) for name in ("__set__", "__delete__"))


def bound(t: Translator, stored: Value, instance: Value, cls: type) -> Value:
    """What an attribute that a class stores gives for an instance, or for None."""
    if static(stored, types.MethodDescriptorType) and instance.is_(NONE):
        return stored
    if isinstance(stored.kind, Foreign) or not registry.defines(stored.actual, "__get__"):
        return stored
    return dispatch.special(t, stored, "__get__", "a descriptor", instance, const(cls))


def _of_class(t: Translator, owner: Value, name: str) -> Value:
    cls = known(owner)
    if name in _NAMES and dispatch.class_attribute(type(cls), name) is vars(type)[name]:
        return t.capture(getattr, cls, name)
    if not reads.can_change(cls):
        if isinstance(member := getattr(cls, name, MISSING), types.BuiltinFunctionType):
            return const(member)
        t.throw_if(t.catcher is not None and member is MISSING, AttributeError)
        return _present(t.capture(getattr, cls, name, MISSING), f"{cls.__name__}.{name}")
    if _is_data_descriptor(of_meta := t.capture(dispatch.class_attribute, type(cls), name)):
        if of_meta.actual is property:
            return bound(t, of_meta, owner, type(cls))
        raise Unsupported(f"the attribute `{name}` of the class `{cls.__name__}`")
    stored = t.capture(dispatch.class_attribute, cls, name)
    if t.catcher is not None and stored.is_(_MISSING) and of_meta.is_(_MISSING):
        t.throw_if(type(cls) in (type, abc.ABCMeta), AttributeError)
    return bound(t, _present(stored, f"{cls.__name__}.{name}"), NONE, cls)


def held_by(t: Translator, instance: Value, name: str) -> Value:
    """What the instance itself holds under a name, or `MISSING`."""
    if isinstance(instance.kind, Outside) and instance.actual.__dictoffset__:
        reader = census.held_by if isinstance(instance.kind, Picked) else readers.in_dict
        return scratch_fields.get(t, instance, name) or t.look(reader, instance, name)
    if not instances.is_own(t, instance):
        return _MISSING
    if instances.UNNAMED in t.inference.attributes.get(instance.cls, ()):
        t.cases(
            lambda others: _not_among(t, others, name),
            instances.get(t, instance, instances.UNNAMED),
        )
    return instances.get(t, instance, name)


def _not_among(t: Translator, others: Value, name: str) -> Value:
    if not others.is_(_MISSING):
        t.give_up_if(logic.truth(t, dispatch.invoke(t, op.contains, others, const(name))))
    return NONE


def _of_own(t: Translator, owner: Value, name: str) -> Value:
    """Of an instance whose attributes are all known, so that it is certain if one is missing."""
    stored = t.capture(dispatch.class_attribute, owner.actual, name)
    fallback = dispatch.find_special(owner, "__getattr__")

    def of_class() -> Value:
        if stored.is_(_MISSING) and fallback:
            method = t.capture(dispatch.class_attribute, owner.actual, "__getattr__")
            return dispatch.invoke(t, bound(t, method, owner, owner.actual), const(name))
        if stored.is_(_MISSING):
            t.throw(AttributeError)
        with t.errors_give_up() if fallback else contextlib.nullcontext():
            return bound(t, stored, owner, owner.actual)

    if _is_data_descriptor(stored):
        return of_class()
    held = held_by(t, owner, name)
    # `__getattr__` counts on the attributes that it reads, or else would call itself for ever.
    is_needed = fallback and stored.is_(_MISSING) and not held.is_(_MISSING)
    is_needed = is_needed and any(code.co_name == "__getattr__" for code in t.frames)
    return or_else(t, held, t.give_up if is_needed else of_class)


def or_else(t: Translator, held: Value, otherwise: Callable[[], Value]) -> Value:
    """What `held_by` gave, except where that is `MISSING`."""
    if not any(variant.is_(_MISSING) for variant in held.variants):
        return held
    return t.cases(lambda value: otherwise() if value.is_(_MISSING) else value, held)


def _finds_the_rest(cls: type) -> bool:
    """Such as a module that loads on demand, or a dict whose keys serve as attributes."""
    return issubclass(cls, types.ModuleType | dict) and registry.defines(cls, "__getattr__")


def _is_built_in(cls: type, name: str) -> bool:
    return any(name in vars(base) for base in cls.__mro__[:-1] if not reads.can_change(base))


def _of_instance(t: Translator, owner: Value, name: str) -> Value | None:
    cls, stored = owner.actual, _MISSING
    if instances.is_own(t, owner):
        return _of_own(t, owner, name)
    is_open = reads.can_change(cls) or cls is types.SimpleNamespace
    if is_open and not issubclass(cls, Internal):
        for hook in "__getattribute__", "__dict__":
            found = dispatch.class_attribute(cls, hook)
            if found is not MISSING and not hasattr(found, "__objclass__"):
                return None
        if isinstance(owner.kind, Picked) and not _is_built_in(cls, name):
            return _of_own(t, owner, name)
        stored = t.capture(dispatch.class_attribute, cls, name)
        if not _is_data_descriptor(stored) and not (own := held_by(t, owner, name)).is_(_MISSING):
            return or_else(t, own, t.give_up)
        may_lack = t.catcher or registry.defines(cls, "__getattr__")  # as for `hasattr`
        is_plain = instances.is_plain_class(cls, but_for_new=True) or _finds_the_rest(cls)
        if may_lack and stored.is_(_MISSING) and is_plain:
            return _of_own(t, owner, name)
    if (reader := registry.find(registry.ATTRIBUTES, cls, name)) and reader.entry:
        t.rely_on(reader.owner, name)
        value = t.materialise(dispatch.plain(t, owner))
        return reader.entry.implementation(t, value)  # type: ignore[no-any-return]
    if (method := registry.find(registry.METHODS, cls, name)) and method.entry:
        t.rely_on(method.owner, name)
        return const(Partial(const(Method(name)), (owner,)))
    if name in OPERATORS and dispatch.is_served(owner) and not is_open and hasattr(cls, name):
        return const(Partial(const(OPERATORS[name]), (owner,)))
    if stored.is_(_MISSING):
        return None
    if registry.defines(cls, "__getattr__"):  # it takes over if a descriptor raises AttributeError
        with t.errors_give_up():
            return bound(t, stored, owner, cls)
    return bound(t, stored, owner, cls)


def put(t: Translator, owner: Value, name: str, value: Value) -> Value:
    def put_on(instance: Value) -> Value:
        if setter := hooks.set_attribute.get(instance.actual):
            return setter(t, instance, name, value)
        if not (instances.is_own(t, instance) or scratch_fields.may_have(instance)):
            scratch_fields.refuse_change()
        found = dispatch.find_special(instance, "__setattr__")
        if found is None or found.owner in (object, BaseException, types.SimpleNamespace):
            return put_plainly(t, instance, name, value)
        dispatch.call_special(t, found, "__setattr__", instance, const(name), value)
        return NONE

    return t.cases(put_on, owner)


def put_plainly(t: Translator, instance: Value, name: str, value: Value) -> Value:
    """As `object.__setattr__` does."""
    if not ((is_own := instances.is_own(t, instance)) or scratch_fields.may_have(instance)):
        scratch_fields.refuse_change()
    stored = t.capture(dispatch.class_attribute, instance.actual, name)
    if _is_data_descriptor(stored):
        dispatch.special(t, stored, "__set__", "a descriptor", instance, value)
    elif instance.actual.__dictoffset__:
        (instances.put if is_own else scratch_fields.put)(t, instance, name, value)
    else:
        t.throw(AttributeError)
    return NONE
