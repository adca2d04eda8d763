"""What a user has registered to stand for a function or a method."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.stand_ins import registry, replacements
from polars_gpu_udf.compiler.values.kinds import Captured, Foreign, Static, Value, const
from polars_gpu_udf.compiler.values.objects import Internal, Partial


def _found(
    t: Translator, has_stand_in: bool, reader: Callable[..., Any], *args: Any
) -> Value | None:
    """Within a replacement its target is the real one, which takes the cases that it leaves out."""
    if (function := t.reads.get(reader, *args)) is None:
        return None
    if not any(code is function.__code__ for code in t.frames):
        return t.capture(reader, *args)
    if not has_stand_in:
        t.give_up()
    return None


def _outside(value: Value) -> Any:
    """How a reader is told of it. None if it is no object from outside the function."""
    if isinstance(value.kind, Captured):
        return value.kind
    if not isinstance(value.kind, Static) or issubclass(value.actual, Internal):
        return None
    return value.kind.value if callable(value.kind.value) else None


def function(t: Translator, callee: Value) -> Value | None:
    target = _outside(callee)
    if target is None or not t.reads.get(replacements.exist):
        return None
    has_stand_in = registry.function_entry(target) is not None
    if t.in_stand_in if has_stand_in else type(target) is types.FunctionType:
        return None  # a stand-in's own call
    return _found(t, has_stand_in, replacements.of_function, target)


def method(t: Translator, owner: Value, name: str) -> Value | None:
    """What `owner.name` gives, if that is a method with a replacement."""
    if t.in_stand_in or isinstance(owner.kind, Foreign) or not t.reads.get(replacements.exist):
        return None
    receiver, served = _outside(owner), registry.find(registry.METHODS, owner.actual, name)
    has_stand_in = bool(served and served.entry)
    if receiver is not None and (
        bound := _found(t, has_stand_in, replacements.of_bound_method, receiver, name)
    ):
        return bound
    unbound = _found(t, has_stand_in, replacements.of_method, owner.actual, name)
    return unbound and const(Partial(unbound, (owner,)))
