"""Iterators. Most are used once, and then become the loop that uses them.

One that is used again is *resumable*: its items are worked out when it is made, and a variable
counts those that have been taken. That is offered only where it is one pass over a container.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.row_loop import TURN_BYTES
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import function, operation, special_method
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic, operators
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    TRUE,
    Heap,
    Kind,
    Unrolled,
    Value,
    const,
    known,
)
from polars_gpu_udf.compiler.values.objects import Body, Generator

special_method(Generator, "__iter__")(
    lambda t, value, body: iteration.consume(t, known(value), body)
)
special_method(Generator, "__bool__")(lambda t, value: TRUE)
special_method(Generator, "__contains__")(
    lambda t, *both: dispatch.invoke(t, operators.search_items, *both)
)
registration.comparisons(Generator)(lambda t, relation, a, b: None)


def make(
    t: Translator, run: Callable[[Body], None], source: Value | None, started: Value = NONE
) -> Value:
    """An iterator that makes one pass over `source`, if any, and has called `iter` on `started`."""
    site = t.site("generator")
    t.env[site] = TRUE
    t.effects.pin(_guarded(started.kind), lambda: t.env.get(site, NONE).is_(TRUE))
    once = const(Generator(run, site))
    if source is None or not all(map(_is_stored, source.variants)):
        return once
    return resumable_on_demand(t, once, once)


def resumable_on_demand(t: Translator, once: Value, items: Value) -> Value:
    """`once`, unless an earlier pass has seen it used again. Then, a resumable one of `items`."""
    if (site := t.site("resumable")) not in t.choices.resumed:
        return const(replace(known(once), site=site))
    mark, t.env[site], t.env[known(once).unused] = t.effects.mark(), TRUE, const(items is once)
    ready = t.cases(lambda each: indexable(t, each), items)
    if items is once and isinstance(ready.kind, Heap):  # each earns a turn when made, and if taken
        t.count_excess(logic.length(t, ready) * 2 * TURN_BYTES)
    rest = dispatch.invoke(t, _counting, ready)
    effects = t.effects.since(mark)
    t.effects.pin([*effects.read - effects.made, *_guarded(items.kind)], lambda: site in t.env)
    return const(Generator(lambda body: iteration.iterate(t, dispatch.invoke(t, rest), body), None))


def _counting(items: Any) -> Callable[[], Iterator[Any]]:
    taken = 0

    def rest() -> Iterator[Any]:
        nonlocal taken
        while 0 <= taken < len(items):
            taken += 1
            yield items[taken - 1]
        taken = -1  # it has ended, even if a list grows

    return rest


def _is_stored(source: Value) -> bool:
    """Whether its items are in memory already, so that one more pass over them costs little."""
    if generator := static(source, Generator):
        return generator.site is not None and generator.sequence is None
    return source.cls is not range


def _guarded(kind: Kind) -> Iterator[Hashable]:
    """The sites of the containers, here or in a tuple, whose iterators raise after a change."""
    for each in kinds.variants_of(kind):
        if isinstance(each, Unrolled) and each.cls is tuple:
            for item in each.items:
                yield from _guarded(item)
        elif isinstance(each, Unrolled | Heap) and each.cls not in (list, tuple):
            yield from each.sites


@function(iter, splits=False, folds=False)
def iter_(t: Translator, iterable: Value, /) -> Value:
    if instances.is_own(t, iterable) and registry.defines(iterable.actual, "__next__"):
        return dispatch.special(t, iterable, "__iter__", "an iterable")
    if static(started := iteration.start(t, iterable), Generator):
        return started
    once = make(t, lambda body: iteration.iterate(t, started, body), None, started)
    return resumable_on_demand(t, once, started)


def indexable(t: Translator, iterable: Value) -> Value:
    """A sequence as it is, and another iterable with its items worked out now."""
    if dispatch.ask(t, iterable, hooks.is_sequence):
        return iterable
    if iterable.is_(NONE):
        t.throw(TypeError)
    if (generator := static(iterable, Generator)) and generator.sequence:
        iteration.consume(t, replace(generator, run=lambda body: None), lambda item: None)
        return generator.sequence  # type: ignore[no-any-return]
    with t.errors_give_up(), t.effects.early():  # Python might never get to the later items
        return dispatch.invoke(t, tuple, iterable)


@operation(kernel.indexables)
def indexables(t: Translator, iterables: Value, /) -> Value:
    return kinds.pack(*(t.cases(lambda v: indexable(t, v), each) for each in iterables.items))


@operation(kernel.any_resumable, splits=False)
def any_resumable(t: Translator, iterables: Value, /) -> Value:
    found = (static(iterable, Generator) for iterable in iterables.items)
    return const(any(each and each.unused is None for each in found))


def next_in_tuple(iterator: Any, /) -> Any:
    """Or None at the end."""
    for item in iterator:
        return (item,)
    return None


@operation(kernel.is_iterator)
def is_iterator(t: Translator, value: Value, /) -> Value:
    return const(value.cls is Generator)


@operation(kernel.iterator)
def iterator(t: Translator, value: Value, /) -> Value:
    if dispatch.is_served(value) and registry.defines(value.actual, "__next__"):
        value = iteration.start(t, value)  # it is its own iterator, as a stream is
    return iteration.as_iterator(t, value)


@operation(kernel.started, splits=False)
def started(t: Translator, iterables: Value, /) -> Value:
    return kinds.pack(*(iteration.start(t, iterable) for iterable in iterables.items))
