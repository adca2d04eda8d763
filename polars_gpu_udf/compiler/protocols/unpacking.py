"""Unpacking an iterable: into targets, and into the arguments of a call."""

from __future__ import annotations

import operator as op
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic, operators
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, describe
from polars_gpu_udf.compiler.values.objects import Generator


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


def apply_starred(t: Translator, function: Value, items: Value, named: Value) -> Value:
    """`function(*items, **named)`."""
    cls = static(function, type)
    own = hooks.from_keywords.get(cls) if cls else None
    if own and isinstance(named.kind, kinds.Heap) and items.is_(kinds.pack()):
        return dispatch.invoke(t, own, named)
    return apply_unpacked(t, function, items, keywords_of(t, named))


def apply_unpacked(t: Translator, function: Value, items: Value, keywords: Keywords) -> Value:
    """`function(*items)`. If their number varies, rows with an unusual one are not compiled."""
    if (args := iteration.try_unroll(t, items)) is not None:
        return dispatch.apply(t, function, args, keywords)
    if isinstance(function.kind, kinds.Union):
        return t.cases(lambda callee: apply_unpacked(t, callee, items, keywords), function)
    if not (counts := dispatch.ask(t, function, hooks.argument_counts)):
        cls = static(function, type)
        if cls and not keywords and (spread := hooks.from_items.get(cls)):
            return dispatch.invoke(t, spread, dispatch.invoke(t, tuple, items))
        raise Unsupported(f"unpacking {describe(items)} of unknown length", Reason.UNKNOWN_LENGTH)
    items = dispatch.invoke(t, tuple, items)

    def call_with(count: int, *others: int) -> Value:
        return t.choose(
            t.eq(logic.length(t, items), count),
            lambda: dispatch.apply(
                t,
                function,
                [operators.get_item(t, items, const(i)) for i in range(count)],
                keywords,
            ),
            lambda: call_with(*others) if others else t.give_up(),
        )

    return call_with(*counts)


def keywords_of(t: Translator, value: Value) -> Keywords:
    """The keyword arguments that `**value` gives."""
    keywords: Keywords | None = dispatch.ask(t, value, hooks.keywords)
    if keywords is None:
        raise Unsupported("`**` on a dict whose keys are not constants", Reason.NOT_CONSTANT)
    t.give_up_if(not all(isinstance(name, str) for name in keywords))
    return keywords
