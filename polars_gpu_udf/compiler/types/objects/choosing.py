"""Calling what the data has picked from a table: each different piece of code is a branch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from polars_gpu_udf.compiler.calls import inlining
from polars_gpu_udf.compiler.emission.flow import Edge
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.types.objects import population, rows
from polars_gpu_udf.compiler.values.kinds import Picked, Value, known
from polars_gpu_udf.compiler.values.objects import Overridden


def _targets(t: Translator, receiver: Value) -> Iterator[Hashable]:
    for variant in receiver.variants:
        if isinstance(variant.kind, Picked) and variant.cls in population.CALLABLES:
            yield from population.of(t).groups(variant.kind)
        elif isinstance(variant.kind, Picked) and population.is_plain(variant.cls):
            yield variant.cls


@special_method(Overridden, "__call__")
def _call(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    name = known(callee).name

    def body(arguments: dict[str, Value]) -> Value:
        receiver, *rest = list(arguments.values())[: len(args)]
        named = {key: arguments[key] for key in keywords}

        def call(variant: Value) -> Value:
            if name != "__call__":
                return dispatch.apply(t, attributes.get(t, variant, name), rest, named)
            is_mixed = isinstance(variant.kind, Picked) and variant.cls in population.CALLABLES
            return (_by_group if is_mixed else dispatch.call)(t, variant, rest, named)

        return t.cases(call, receiver)

    arguments = {f".{place}": value for place, value in enumerate(args)} | keywords
    targets = list(_targets(t, args[0]))
    if len(targets) < 2:
        return body(arguments)
    return inlining.run_any(t, name, targets, arguments, body)


def _switch(t: Translator, number: Word, branches: Sequence[Callable[[], Value]]) -> Value:
    """The result of the branch with that number, which is found by bisection."""
    edges: list[Edge] = []

    def among(path: Edge | None, low: int, high: int) -> None:
        if high - low == 1:
            with t.inside(("branch", low)):
                t.follow(path, edges, branches[low])
        elif path is not None:
            t.resume(path)
            below, above = t.fork(number < (middle := (low + high) // 2))
            among(below, low, middle)
            among(above, middle, high)

    among(t.suspend(), 0, len(branches))
    return t.collect(edges)


def _by_group(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    """A function that is alone in its group is captured as usual, with its cells as constants."""
    kind = callee.kind
    assert isinstance(kind, Picked)
    table = population.of(t)

    def count() -> int:
        return len(table.of(kind))

    def groups(_: Any) -> tuple[Any, int]:
        return [(key, found[0], len(found) > 1) for key, found in table.groups(kind).items()], 0

    def numbers() -> dict[int, Any]:
        return {row: at for at, found in enumerate(table.groups(kind).values()) for row in found}

    def branch(group: Hashable, first: int, has_others: bool) -> Value:
        one = Value(replace(kind, group=group), callee.parts)
        return dispatch.call(
            t, one if has_others else table.captured(t, kind.cls, first), args, keywords
        )

    found = rows.of(t).late(t, (kind, groups.__name__), count, groups)[0]
    number = rows.load(t, callee, numbers.__name__, count, numbers).operand
    return _switch(t, number, [functools.partial(branch, *group) for group in found])
