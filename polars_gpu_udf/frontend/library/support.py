"""Operations that the prelude needs and Python lacks. It reaches them as `kernel.<name>`."""

from __future__ import annotations

import operator as op

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.flow import static
from polars_gpu_udf.frontend.kinds import Heap, Value, const
from polars_gpu_udf.frontend.library import containers, floats, integers, logic
from polars_gpu_udf.frontend.library.registry import function, wrong_type
from polars_gpu_udf.frontend.objects import Generator
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported


@function()
def give_up(t: Translator, /) -> Value:
    t.give_up()


@function()
def refuse(t: Translator, construct: Value, /) -> Value:
    raise Unsupported(kinds.known(construct))


@function()
def whole(t: Translator, value: Value, /) -> Value:
    """An argument that must be an integer."""
    if value.cls in (float, str):
        t.throw(TypeError)
    return value if value.cls is int and kinds.is_known(value) else integers.narrow(t, value)


@function()
def constant(t: Translator, value: Value, /) -> Value:
    """An integer argument that must be the same in every row."""
    kinds.known(value)
    return whole(t, value)


@function()
def as_float(t: Translator, value: Value, /) -> Value:
    """An argument that must be a number."""
    return kinds.real(floats.of(t, value))


@function(splits=False)
def either(t: Translator, condition: Value, a: Value, b: Value, /) -> Value:
    """`a if condition else b`, without a branch."""
    test = logic.truth(t, condition)
    return (a if test else b) if isinstance(test, bool) else integers.pick(t, test, a, b)


@function()
def is_captured(t: Translator, value: Value, /) -> Value:
    table = isinstance(value.kind, Heap) and not value.kind.sites
    return const(table or isinstance(value.kind, kinds.Captured))


@function()
def is_mapping(t: Translator, value: Value, /) -> Value:
    return const(containers.builtin_class(value) is dict)


@function()
def changing(t: Translator, container: Value, /) -> Value:
    containers.mutable(t, container)
    return container


@function(splits=False)
def note_field(t: Translator, mapping: Value, key: Value, value: Value, /) -> Value:
    t.hints.note_field(containers.mutable(t, mapping).sites, static(key, str), value.kind)
    return kinds.NONE


@function()
def in_any_order(t: Translator, iterable: Value, /) -> Value:
    """For a caller whose result does not depend on the order, and so may look into a set."""
    if isinstance(iterable.kind, Heap) and containers.builtin_class(iterable) is set:
        return containers.viewed_as(t, iterable, const(tuple))
    return iterable


@function()
def indexables(t: Translator, iterables: Value, /) -> Value:
    """Sequences as they are, and other iterables with their items worked out now."""

    def indexable(iterable: Value) -> Value:
        if iterable.cls in (str, range) or containers.is_sequence(iterable):
            return iterable
        if iterable.is_(kinds.NONE):
            t.throw(TypeError)
        with t.errors_give_up(), t.sharing.early():  # Python might never get to the later items
            return calls.invoke(t, tuple, iterable)

    return kinds.pack(*(t.cases(indexable, iterable) for iterable in iterables.items))


@function()
def reversible(t: Translator, value: Value, /) -> Value:
    if value.cls not in (str, range) and not containers.is_sequence(value):
        wrong_type(t, value, "a sequence")
    return value


@function()
def iterator(t: Translator, value: Value, /) -> Value:
    return value if static(value, Generator) else wrong_type(t, value, "an iterator")


@function()
def precedes(t: Translator, a: Value, b: Value, /) -> Value:
    """`a < b` within a sort. Only a total order makes every sorting algorithm agree."""
    with t.errors_give_up():
        less = logic.truth(t, logic.compare(t, op.lt, a, b))
        if a.cls not in (int, str) or b.cls not in (int, str):
            t.give_up_if(t.not_(less | logic.truth(t, logic.compare(t, op.ge, a, b))))
    return kinds.boolean(less)
