"""Iteration. The loop's body is a callback, emitted once, or once for each known item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Unknown, Value, const
from polars_gpu_udf.compiler.values.objects import Body, Generator, Statements


def iterate(t: Translator, iterable: Value, body: Body) -> None:
    def run(value: Value) -> Value:
        _iterate(t, value, body)
        return NONE

    t.cases(run, iterable)


def _iterate(t: Translator, value: Value, body: Body) -> None:
    if isinstance(value.kind, Unknown):
        return t.loop_while(t.undecided, lambda: body(value))
    found = dispatch.find_special(value, "__iter__")
    if found is not None and found.entry is not None and not found.entry.inlined:
        found.entry.implementation(t, dispatch.receiver(t, found, value), body)
    else:
        iterate(t, start(t, value), body)


def start(t: Translator, iterable: Value) -> Value:
    """Do what `iter` does at once: refuse what is no iterable, and call a class's own method."""

    def is_built_in(value: Value) -> bool:
        found = registry.find(registry.SPECIAL_METHODS, value.actual, "__iter__")
        return isinstance(value.kind, Unknown) or bool(
            found and found.entry and not found.entry.inlined
        )

    def start_variant(value: Value) -> Value:
        if is_built_in(value):
            return value
        made = dispatch.special(t, value, "__iter__", "an iterable")
        return t.cases(lambda each: as_iterator(t, each), made)

    if all(map(is_built_in, iterable.variants)):
        return iterable
    return t.cases(start_variant, iterable)


def _stepping(iterator: Any) -> Iterator[Any]:
    """The compiler inlines it."""
    while True:
        try:
            item = type(iterator).__next__(iterator)
        except StopIteration:
            return
        yield item


def as_iterator(t: Translator, value: Value) -> Value:
    """A generator, for one or for an instance of a user's class with `__next__`."""
    if value.cls is Generator:
        return value
    if not (instances.is_own(t, value) and registry.defines(value.actual, "__next__")):
        wrong_type(t, value, "an iterator")
    return dispatch.invoke(t, _stepping, value)


def _use_up(t: Translator, generator: Generator) -> None:
    if generator.unused not in t.env:
        raise Unsupported("an iterator that is made on one path only", Reason.ITERATOR)
    if not t.env[generator.unused].is_(TRUE):
        if generator.site is None:
            raise Unsupported(
                "using this iterator twice",
                Reason.ITERATOR,
                advice="use `iter(list(...))` of it instead",
            )
        t.choices.resumed.add(generator.site)
        t.inference.forget_kinds()
    t.env[generator.unused] = FALSE


def consume(t: Translator, generator: Generator, body: Body) -> None:
    if generator.unused is not None:
        _use_up(t, generator)
    depth = len(t.scratch.loops)

    def holding_on(item: Value) -> None:
        t.scratch.stop_reclaiming(depth)
        body(item)

    generator.run(body if isinstance(body, Statements) else holding_on)


class _VaryingLength(Exception):
    """A generator does not give the same number of items on every path."""


def try_unroll(t: Translator, value: Value) -> list[Value] | None:
    """The items, if every row has the same number. A generator is used up if so."""
    generator, site = static(value, Generator), t.site("unroll")
    if generator is None:
        return dispatch.ask(t, value, hooks.unroll)
    if site in t.choices.rolled:
        return None
    items: list[Value] = []

    def check_count() -> None:
        if not t.env[site].is_(const(len(items))):
            raise _VaryingLength(site)

    def take(item: Value) -> None:
        check_count()
        items.append(item)
        t.env[site] = const(len(items))

    before = t.suspend()
    t.env[site] = const(0)
    try:
        consume(t, generator, take)
        check_count()
    except _VaryingLength as stop:
        if stop.args != (site,):
            raise
        t.choices.rolled.add(site)
        t.inference.changed = True
        t.resume(before)
        return None
    return items


def unroll(t: Translator, value: Value) -> list[Value]:
    items = try_unroll(t, value)
    if items is None:
        raise Unsupported(
            f"unpacking {kinds.describe(value)} of unknown length", Reason.UNKNOWN_LENGTH
        )
    return items
