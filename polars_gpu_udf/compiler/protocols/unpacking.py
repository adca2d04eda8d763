"""Unpacking an iterable: into targets, and into the arguments of a call."""

from __future__ import annotations

import operator as op
import types
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic, operators, replaced
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, describe
from polars_gpu_udf.compiler.values.objects import Generator, Internal

_SPREAD = const(Internal())


def _first(iterable: Any, count: Any) -> Iterator[Any]:
    """Up to `count` items, without asking for one more. The compiler inlines it."""
    for item in iterable:
        yield item
        count -= 1
        if count == 0:
            return


def unpack(t: Translator, iterable: Value, before: int, after: int | None) -> list[Value]:
    """The targets of `a, b = iterable`, or with `after` of `a, *rest, z = iterable`."""

    def split(value: Value) -> Value:
        if after is not None:
            value = dispatch.invoke(t, list, value)
        elif static(value, Generator):  # Python stops at the first item too many
            value = dispatch.invoke(t, tuple, dispatch.invoke(t, _first, value, const(before + 1)))
        elif not dispatch.ask(t, value, hooks.is_sequence):
            value = dispatch.invoke(t, tuple, value)
        count = logic.length(t, value)
        t.throw_if(t.ne(count, before) if after is None else count < before + after, ValueError)
        indices = [const(index) for index in (*range(before), *range(-(after or 0), 0))]
        if after is not None:
            indices.insert(
                before, kinds.unrolled(slice, map(const, (before, -after or None, None)))
            )
        return kinds.pack(*(dispatch.invoke(t, op.getitem, value, index) for index in indices))

    return t.cases(split, iterable).items


def as_mapping(t: Translator, operand: Value) -> Value:
    """What follows `**`. Unlike `dict` and `update`, that takes no pairs."""

    def is_mapping(value: Value) -> bool:
        is_unknown = isinstance(value.kind, kinds.Unknown)
        return is_unknown or dispatch.invoke(t, kernel.is_mapping, value).is_(kinds.TRUE)

    def checked(value: Value) -> Value:
        if is_mapping(value):
            return value
        t.throw_if(dispatch.is_served(value), TypeError)
        dispatch.wrong_type(t, value, "a dict")

    return operand if all(map(is_mapping, operand.variants)) else t.cases(checked, operand)


def _add_keywords(keywords: Any, more: Any) -> Any:
    """The compiler inlines it."""
    for name, value in more.items():
        if name in keywords:
            raise TypeError
        keywords[name] = value
    return keywords


def with_keywords(t: Translator, keywords: Value, more: Value) -> Value:
    """A call's keyword arguments so far, and its `**more`."""
    more = as_mapping(t, more)
    is_known = isinstance(keywords.kind, kinds.Unrolled)
    merged = dispatch.ask(t, keywords, hooks.with_keywords, more) if is_known else None
    return merged or dispatch.invoke(t, _add_keywords, keywords, more)


def spread(t: Translator, before: list[Value], iterable: Value) -> Value:
    """The arguments of `f(a, *iterable, z)` in parts, so that `a` and `z` keep their kinds."""
    starred = dispatch.invoke(t, tuple, iterable)
    return kinds.pack(_SPREAD, kinds.pack(*before), starred, kinds.pack())


def is_spread(value: Value) -> bool:
    return isinstance(value.kind, kinds.Unrolled) and value.kind.items[:1] == (_SPREAD.kind,)


def with_argument(arguments: Value, last: Value) -> Value:
    *others, after = arguments.items
    return kinds.pack(*others, kinds.pack(*after.items, last))


def as_tuple(t: Translator, display: Value) -> Value:
    return display if is_spread(display) else dispatch.invoke(t, tuple, display)


def _in_one(before: Any, starred: Any, after: Any) -> Any:
    """The compiler inlines it."""
    return (*before, *starred, *after)


def apply_starred(t: Translator, function: Value, items: Value, named: Value) -> Value:
    """`function(*items, **named)`."""
    cls = static(function, type)
    own = hooks.from_keywords.get(cls) if cls else None
    if own and isinstance(named.kind, kinds.Heap) and items.is_(kinds.pack()):
        return dispatch.invoke(t, own, named)
    return apply_unpacked(t, function, items, keywords_of(t, named))


def apply_unpacked(t: Translator, function: Value, items: Value, keywords: Keywords) -> Value:
    """`function(*items)`. If their number varies, rows with an unusual one are not compiled."""
    parts = items.items[1:] if is_spread(items) else [kinds.pack(), items, kinds.pack()]
    before, starred, after = parts[0].items, parts[1], parts[2].items
    if (args := iteration.try_unroll(t, starred)) is not None:
        return dispatch.apply(t, function, [*before, *args, *after], keywords)
    if isinstance(function.kind, kinds.Union):
        return t.cases(lambda callee: apply_unpacked(t, callee, items, keywords), function)
    totals = dispatch.ask(t, function, hooks.argument_counts, set(keywords))
    given = len(before) + len(after)
    if not (counts := [total - given for total in totals or () if total >= given]):
        items = dispatch.invoke(t, _in_one, *parts) if is_spread(items) else items
        return _with_any_number(t, function, items, keywords)
    starred = dispatch.invoke(t, tuple, starred)

    def call_with(count: int, *others: int) -> Value:
        return t.choose(
            t.eq(logic.length(t, starred), count),
            lambda: dispatch.apply(
                t,
                function,
                [
                    *before,
                    *(operators.get_item(t, starred, const(i)) for i in range(count)),
                    *after,
                ],
                keywords,
            ),
            lambda: call_with(*others) if others else t.give_up(),
        )

    return call_with(*counts)


def _with_any_number(t: Translator, function: Value, items: Value, keywords: Keywords) -> Value:
    cls, built_in = static(function, type), static(function, types.BuiltinFunctionType)
    own = hooks.from_items.get(cls) if cls and not keywords else None
    if built_in and registry.function_entry(built_in) and not replaced.function(t, function):
        t.rely_on(built_in)
        own = hooks.with_any_number.get(built_in)
    if own is None:
        raise Unsupported(f"unpacking {describe(items)} of unknown length", Reason.UNKNOWN_LENGTH)
    return dispatch.apply(t, const(own), [dispatch.invoke(t, tuple, items)], keywords)


def keywords_of(t: Translator, value: Value) -> Keywords:
    """The keyword arguments that `**value` gives."""
    keywords: Keywords | None = dispatch.ask(t, value, hooks.keywords)
    if keywords is None:
        raise Unsupported("`**` on a dict whose keys are not constants", Reason.NOT_CONSTANT)
    t.give_up_if(not all(isinstance(name, str) for name in keywords))
    return keywords
