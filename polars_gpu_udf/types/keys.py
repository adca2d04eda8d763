"""Finding a key in a dict, a set, or a long captured list."""

from __future__ import annotations

import contextlib
import operator as op

from polars_gpu_udf.frontend import dispatch, kinds, logic, operators, registry
from polars_gpu_udf.frontend.flow import Edge
from polars_gpu_udf.frontend.kinds import Heap, Unrolled, Value, boolean, const, describe, is_known
from polars_gpu_udf.frontend.registry import function
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Dead, Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import memory
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.types import containers, floats, hashing, integers
from polars_gpu_udf.types.containers import KEYS, known_keys

KEYED = (dict, set, KEYS)


@registry.function(splits=False)
def same_item(t: Translator, a: Value, b: Value, /) -> Value:
    """Equality as containers see it: a NaN equals itself, if it is the same object."""

    def same(x: Value, y: Value) -> Value:
        if x.cls is y.cls is float:
            t.give_up_if(floats.is_nan(t, floats.of(t, x)) & floats.is_nan(t, floats.of(t, y)))
        if not all(dispatch.is_served(v) or is_known(v) or _is_one_object(v) for v in (x, y)):
            raise Unsupported(f"searching for {describe(y)} among {describe(x)} objects")
        return logic.truth_value(t, operators.compare(t, op.eq, x, y))

    return t.cases(same, a, b)


def _is_one_object(value: Value) -> bool:
    """Whether it is certain to equal itself, so that Python's test of identity adds nothing."""
    found = dispatch.find_slot(value, "__eq__")
    return dispatch.is_inherited(found) or bool(found and found.entry and found.owner is not float)


def key_at(t: Translator, container: Value, index: Atom) -> Value:
    item = containers.item_at(t, container, index)
    return item.items[0] if containers.builtin_class(container) in (dict, KEYS) else item


def _check_hashable(t: Translator, key: Value) -> Value:
    for variant in key.variants:
        if isinstance(variant.kind, Unrolled) and containers.builtin_class(variant) is tuple:
            for item in variant.items:
                _check_hashable(t, item)
        elif not (kinds.is_scalar_class(variant.cls) or variant.cls is tuple):
            raise Unsupported(f"{kinds.describe(variant)} as a key")
    return key


def position(t: Translator, container: Value, key: Value) -> Atom:
    """Where `key` is among the container's keys, or -1."""
    key = t.cases(lambda v: _check_hashable(t, v), key) if t.hints.is_dynamic else key
    _check_hashable(t, key)
    if isinstance(container.kind, Unrolled):
        is_dict = containers.builtin_class(container) is dict
        found: Atom = -1
        for index, other in enumerate(known_keys(container) if is_dict else container.items):
            found = t.select(logic.truth(t, same_item(t, other, key)), index, found)
        return found

    def field(offset: int) -> Atom:
        return t.call(p.load, container.atom + offset)

    assert isinstance(container.kind, Heap)
    indexed = not container.kind.sites and containers.builtin_class(container) in KEYED
    cursor, end = t.variable(0), field(memory.LENGTH)
    if indexed:
        bucket = hashing.of_value(t, key) * hashing.SPREAD
        bucket = t.call(p.shift_right, bucket, 32) & field(memory.MASK)
        bounds = field(memory.BUCKETS) + 8 * bucket
        t.assign(cursor, t.call(p.load, bounds))
        end = t.call(p.load, bounds + 8)
    exits: list[Edge] = []

    def probe() -> None:
        index = t.call(p.load, field(memory.ORDER) + 8 * cursor) if indexed else t.variable(cursor)
        hit, miss = t.fork(logic.truth(t, same_item(t, key_at(t, container, index), key)))
        t.attempt(hit, exits, lambda: kinds.integer(index))
        t.merge([miss] if miss else [])
        t.assign(cursor, cursor + 1)

    with contextlib.suppress(Dead):
        t.loop_while(lambda: cursor < end, probe)
        t.leave(exits, const(-1))
    return integers.word(t, t.collect(exits))


@function(splits=False)
def position_of(t: Translator, container: Value, key: Value, /) -> Value:
    return t.cases(lambda c: kinds.integer(position(t, containers.resolve(t, c), key)), container)


def has(t: Translator, container: Value, item: Value) -> Value:
    return t.cases(
        lambda key: boolean(position(t, containers.resolve(t, container), key) >= 0), item
    )
