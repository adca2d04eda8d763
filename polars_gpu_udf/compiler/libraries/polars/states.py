"""What the loop of `scan` and `fold` asks of a kernel. None of these runs in the interpreter.

Each state goes straight to the result. So a scan needs no scratch space however long it is, and a
state that the next step changes is written as it is now.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape, lay_out
from polars_gpu_udf.compiler.libraries.polars import dtypes
from polars_gpu_udf.compiler.protocols import dispatch, results
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.vectors import values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NEVER, NONE, Captured, Kind, Value, const
from polars_gpu_udf.compiler.values.objects import Internal

_COPYING = {"__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"}


# The first state


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, dict):
        return list(thing.values())
    if isinstance(thing, list | tuple | set | collections.deque):
        return list(thing)
    return list(reads.stored_attributes(thing).values()) if _is_record(type(thing)) else []


def _is_record(cls: type) -> bool:
    bases = cls.__mro__[:-1]
    return (
        bool(bases)
        and instances.is_plain_class(cls)
        and all(_COPYING.isdisjoint(vars(b)) for b in bases)
    )


def _has_a_part_twice(initial: Any) -> bool:
    """A copy would share that part too."""
    waiting, seen = [initial], set[int]()
    while waiting:
        if kinds.is_scalar(thing := waiting.pop()) or (type(thing) is tuple and not thing):
            continue
        if id(thing) in seen:
            return True
        seen.add(id(thing))
        waiting += _parts(thing)
    return False


def _is_flat(container: Any) -> bool:
    return all(map(kinds.is_scalar, _parts(container)))


def _copied(t: Translator, value: Value) -> Value:
    """What is not copied stays captured, so that a step which changed it would not compile."""
    if not isinstance(value.kind, Captured):
        return value
    cls = value.cls
    if cls is np.ndarray:
        return dispatch.invoke(t, np.array, value)
    is_built_in = cls in (list, dict) or containers.container_class(cls) is tuple
    if is_built_in and containers.has_at_most(t, value, containers.MAX_UNROLLED):
        unrolled = containers.as_unrolled(t, value)
        items = [_copied(t, item) for item in unrolled.items]
        if cls is dict:
            return dispatch.dict_display(t, containers.known_keys(unrolled), items)
        return dispatch.display(t, list, items) if cls is list else kinds.unrolled(cls, items)
    if cls in (list, dict, set, collections.Counter, collections.deque):
        if not t.reads.get(_is_flat, value.kind):
            return value
        if cls is collections.deque:
            limit = t.capture(getattr, value.kind, "maxlen")
            return dispatch.invoke(t, cls, t.capture(list, value.kind), limit)
        return dispatch.invoke(
            t, cls, t.capture(dict, value.kind) if issubclass(cls, dict) else value
        )
    if not _is_record(cls):
        return value
    held = containers.as_unrolled(t, t.capture(reads.stored_attributes, value.kind))

    def initialise(instance: Value) -> None:
        for name, item in zip(containers.known_keys(held), held.items, strict=True):
            instances.put(t, instance, kinds.known(name), _copied(t, item))

    return instances.make(t, cls, initialise)


@operation()
def first_state(t: Translator, initial: Value, /) -> Value:
    """A deep copy."""
    if isinstance(initial.kind, Captured) and t.reads.get(_has_a_part_twice, initial.kind):
        return initial
    return _copied(t, initial)


# The states after that


@dataclass
class _Steps(Internal):
    """One pass's account of a loop."""

    site: Hashable
    node: Node | None = None  # of the result, for a scan
    items: columns.ListWriter | None = None
    is_inferred: bool = False
    any_returns: bool = False


class _States:
    """The class of `_Written`, for its hooks."""


@dataclass(frozen=True)
class _Written(Kind):
    """The word of a list that is in the result already."""

    dtype: Any
    cls = _States


@operation()
def begin_fold(t: Translator, /) -> Value:
    return const(_Steps(t.site("states")))


@operation()
def begin_scan(t: Translator, count: Value, dtype: Value, /) -> Value:
    """Without a `dtype` for the states, it follows from those that earlier passes have seen."""
    steps = _Steps(t.site("states"), is_inferred=dtype.is_(NONE))
    if steps.is_inferred:
        inner = results.infer(t, t.inference.items.get(steps.site, NEVER))
    else:
        inner = dtypes.complete(t, dtype)
    (steps.node,) = lay_out([("", pl.List(inner))])
    if steps.node.has(Shape.FOREIGN):
        raise Unsupported(f"a state of dtype {inner}", Reason.RESULT)
    steps.items = columns.ListWriter(t, steps.node, values.whole(t, count), t.give_up_if)
    return const(steps)


def _append(t: Translator, steps: _Steps, state: Value) -> Value:
    if steps.node is None or steps.items is None:
        return NONE
    if steps.is_inferred:
        t.inference.hold(frozenset([steps.site]), state.kind)
    if not t.inference.changed:  # or else this pass only learns
        writer = results.ResultWriter(t, exact=steps.is_inferred)
        steps.items.append(writer.words(state, steps.node.children[0]))
    return NONE


@operation(splits=False)
def stepped(t: Translator, steps: Value, state: Value, /) -> Value:
    kinds.known(steps).any_returns = True
    return _append(t, kinds.known(steps), state)


@operation()
def skipped(t: Translator, steps: Value, /) -> Value:
    return _append(t, kinds.known(steps), NONE)


@operation()
def end(t: Translator, steps: Value, /) -> Value:
    """The states of a scan. If no step can return, only groups without rows would compile."""
    account = kinds.known(steps)
    t.give_up_if(bool(t.skipped) and not account.any_returns)
    return Value(_Written(account.node.dtype), tuple(account.items.words)) if account.node else NONE


@hooks.dtype.register(_States)
def _dtype(t: Translator, states: Value) -> Any:
    assert isinstance(states.kind, _Written)
    return states.kind.dtype


@hooks.write.register(_States)
def _write(t: Translator, states: Value, writer: hooks.Writer, node: Node) -> Sequence[Operand]:
    t.give_up_if(node.dtype != _dtype(t, states))
    return states.parts
