"""Iteration. The loop's body is a callback, emitted once, or once for each known item."""

from __future__ import annotations

import contextlib
import operator as op

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.flow import static
from polars_gpu_udf.frontend.kinds import NONE, Captured, Fixed, Heap, Value, const
from polars_gpu_udf.frontend.library import containers, integers, mappings, prelude, strings
from polars_gpu_udf.frontend.library.registry import function, wrong_type
from polars_gpu_udf.frontend.objects import Body, Generator
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Restart, Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.runtime import text


def iterate(t: Translator, iterable: Value, body: Body) -> None:
    def run(value: Value) -> Value:
        _iterate(t, value, body)
        return NONE

    t.cases(run, iterable)


def _iterate(t: Translator, value: Value, body: Body) -> None:
    if generator := static(value, Generator):
        calls.consume(t, generator, body)
    elif value.cls is range:
        _iterate_range(t, value, body)
    elif value.cls is str:
        _iterate_text(t, strings.text(t, value), body)
    elif value.cls not in containers.SIZED and containers.container_class(value.cls) is None:
        wrong_type(t, value, "an iterable")
    elif (items := _known_items(t, value, containers.FEW)) is not None:
        for index, item in enumerate(items):
            with t.inside(index):
                body(item)
    elif isinstance(value.kind, Captured):
        _iterate(t, containers.resolve(t, value), body)
    else:
        _iterate_items(t, value, body)


def _known_items(t: Translator, value: Value, most: int) -> list[Value] | None:
    if isinstance(value.kind, Captured) and containers.container_class(value.cls):
        if not containers.has_at_most(t, value, most):
            return None
        with contextlib.suppress(Unsupported):
            value = containers.as_fixed(t, value)
    if not isinstance(value.kind, Fixed):
        return None
    cls = containers.builtin_class(value)
    if cls is dict:
        return mappings.fixed_keys(value)
    iterable = cls is not range and (cls in containers.SIZED or containers.container_class(cls))
    return value.items if iterable else None


def _iterate_items(t: Translator, value: Value, body: Body) -> None:
    cls = containers.builtin_class(value)
    own = isinstance(value.kind, Heap) and bool(value.kind.sites)
    if cls is set and own:
        raise Unsupported("using a local set's order, which depends on hashes,")
    index, count = t.variable(0), containers.length(t, value)

    def more() -> Atom:
        now = containers.length(t, value) if own else count
        t.give_up_if(own and cls not in (list, tuple) and t.ne(now, count))
        return index < now

    def step() -> None:
        item = containers.item_at(t, value, index)
        t.assign(index, index + 1)
        part = {dict: 0, kinds.KEYS: 0, kinds.VALUES: 1}.get(cls)
        body(item if part is None else item.items[part])

    # Python raises if a dict loses a key meanwhile, even if it gains another.
    sites = value.kind.sites if isinstance(value.kind, Heap) and cls not in (list, tuple) else ()
    with t.sharing.scope(("shrinking", site) for site in sites):
        t.loop_while(more, step)


def _iterate_range(t: Translator, value: Value, body: Body) -> None:
    start, stop, step = (integers.narrow(t, item) for item in value.items)
    index, stride = t.variable(start.atom), integers.constant(step)
    (low, high), (stop_low, stop_high) = integers.bounds(start), integers.bounds(stop)
    if integers.bounds(step)[0] >= 0:
        high = max(low, stop_high - 1)
    else:
        low, high = min(low, stop_low), max(high, stop_high)

    def more() -> Atom:
        if stride is not None:
            return index < stop.atom if stride > 0 else index > stop.atom
        return t.select(step.atom > 0, index < stop.atom, index > stop.atom)

    def advance() -> None:
        item = kinds.integer(t.variable(index), low, high)
        if stride not in (1, -1):
            t.give_up_if(t.call(p.add_overflows, index, step.atom))
        t.assign(index, t.call(p.opaque, index + step.atom))
        body(item)

    t.loop_while(more, advance)


def _iterate_text(t: Translator, string: strings.Text, body: Body) -> None:
    cursor, end = t.variable(string.at), string.at + string.size

    def step() -> None:
        at = t.variable(cursor)
        width = t.call(text.decode, at)[1]
        t.assign(cursor, at + width)
        body(strings.make(t, at, width, 1))

    t.loop_while(lambda: cursor < end, step)


def try_unroll(t: Translator, value: Value) -> list[Value] | None:
    """The items, if every row has the same number. A generator is used up if so."""
    generator, site = static(value, Generator), t.site("unroll")
    if generator is None:
        return _known_items(t, value, containers.MAX_UNROLLED)
    if site in t.hints.items:
        return None
    items: list[Value] = []

    def check_count() -> None:
        if not t.env[site].is_(const(len(items))):
            t.hints.items[site] = kinds.NEVER
            raise Restart

    def take(item: Value) -> None:
        check_count()
        items.append(item)
        t.env[site] = const(len(items))

    t.env[site] = const(0)
    calls.consume(t, generator, take)
    check_count()
    return items


def unroll(t: Translator, value: Value) -> list[Value]:
    items = try_unroll(t, value)
    if items is None:
        raise Unsupported(f"unpacking {kinds.describe(value)} of unknown length")
    return items


def unpack(t: Translator, iterable: Value, before: int, after: int | None) -> list[Value]:
    """The targets of `a, b = iterable`, or with `after` of `a, *rest, z = iterable`."""

    def split(value: Value) -> Value:
        if after is not None:
            value = calls.invoke(t, list, value)
        elif static(value, Generator):  # Python stops at the first item too many
            value = calls.invoke(t, tuple, calls.invoke(t, prelude.first, value, const(before + 1)))
        elif not (value.cls is str or containers.is_sequence(value)):
            value = calls.invoke(t, tuple, value)
        count = containers.length(t, value)
        t.throw_if(t.ne(count, before) if after is None else count < before + after, ValueError)
        indices = [const(index) for index in (*range(before), *range(-(after or 0), 0))]
        if after is not None:
            indices.insert(before, kinds.fixed(slice, map(const, (before, -after or None, None))))
        return kinds.pack(*(calls.invoke(t, op.getitem, value, index) for index in indices))

    return t.cases(split, iterable).items


@function(range)
def range_(
    t: Translator, first: Value, stop: Value | None = None, step: Value | None = None, /
) -> Value:
    given = (const(0), first, const(1)) if stop is None else (first, stop, step or const(1))
    items = [integers.narrow(t, value) for value in given]
    t.throw_if(t.eq(items[2].atom, 0), ValueError)
    return kinds.fixed(range, items)
