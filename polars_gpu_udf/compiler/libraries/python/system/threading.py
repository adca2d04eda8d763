"""Locks, which a kernel has no need of, and what a thread has of its own.

A kernel changes nothing outside its row, and reads a copy of the rest that was taken at one time.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import method
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Captured, Value, const

_LOCKS = type(threading.Lock()), type(threading.RLock())


def _depth_of(lock: Value) -> Hashable:
    """The environment's key for how often the row has acquired it."""
    return "lock", lock.kind


def _change_depth(t: Translator, lock: Value, change: int) -> None:
    held = t.env.get(_depth_of(lock), const(0)).kind
    if (depth := getattr(held, "value", -2) + change) < 0:
        raise Unsupported("releasing a lock that the function may not hold", Reason.OUTSIDE_CHANGE)
    t.env[_depth_of(lock)] = const(depth)


@method(_LOCKS, folds=False)
def acquire(t: Translator, lock: Value, /) -> Value:
    _change_depth(t, lock, 1)
    return TRUE


@method(_LOCKS, folds=False)
def release(t: Translator, lock: Value, /) -> Value:
    _change_depth(t, lock, -1)
    return NONE


method(_LOCKS, "__enter__", folds=False)(lambda t, lock, /: TRUE)
method(_LOCKS, "__exit__", folds=False, splits=False)(lambda t, lock, /, *error: NONE)


def _of_this_thread(local: Any, name: str) -> Any:
    return threading.local.__getattribute__(local, "__dict__").get(name, MISSING)


def _own_attribute(t: Translator, local: Value, name: str) -> Value | None:
    """A subclass's `__init__` would run on each thread that first looks."""
    cls, stored = local.actual, t.capture(dispatch.class_attribute, local.actual, name)
    hooked = (dispatch.class_attribute(cls, hook) for hook in ("__init__", "__getattribute__"))
    is_plain = all(hasattr(hook, "__objclass__") for hook in hooked)
    is_plain &= not (
        registry.defines(cls, "__getattr__") or registry.defines(stored.actual, "__set__")
    )
    if not (isinstance(local.kind, Captured) and is_plain):
        return None
    t.outputs.is_watched = True  # so it is read again on the thread that gets the rows

    def of_class() -> Value:
        if stored.is_(const(MISSING)):
            t.throw(AttributeError)
        return attributes.bound(t, stored, local, cls)

    return attributes.or_else(t, t.capture(_of_this_thread, local.kind, name), of_class)


hooks.get_attribute.register(threading.local)(_own_attribute)
