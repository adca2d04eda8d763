"""The stand-ins for Polars' functions of whole groups, and for the methods that make groups."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from polars_gpu_udf.acceleration import batch_expressions, frames, sites
from polars_gpu_udf.acceleration.batch_expressions import BatchExpression, Context
from polars_gpu_udf.acceleration.batches import BatchFunction
from polars_gpu_udf.polars_compat import groupings, methods, resolvers
from polars_gpu_udf.polars_compat.groupings import Grouping

_FLAGS = {"is_elementwise", "returns_scalar"}


def _batches(
    inputs: list[Any], function: Any, dtype: Any, flags: dict[str, Any], *, takes_list: bool
) -> pl.Expr:
    how = BatchFunction(function, takes_list, flags.get("returns_scalar", False))
    call = BatchExpression(how, dtype, sites.caller(function))
    return call.expression(inputs, is_elementwise=flags.get("is_elementwise", False))


def _expr_map_batches(self: pl.Expr, function: Any, return_dtype: Any = None, **flags: Any) -> Any:
    if methods.is_own_call() or not flags.keys() <= _FLAGS:
        return methods.original(pl.Expr, "map_batches")(self, function, return_dtype, **flags)
    return _batches([self], function, return_dtype, flags, takes_list=False)


def _of_several(name: str) -> Callable[..., Any]:
    def stand_in(exprs: Any, function: Any, return_dtype: Any = None, **flags: Any) -> Any:
        if methods.is_own_call() or not flags.keys() <= _FLAGS:
            return methods.original(pl, name)(exprs, function, return_dtype, **flags)
        return _batches(groupings.listed([exprs]), function, return_dtype, flags, takes_list=True)

    return stand_in


# Contexts


def _giving_groups(cls: type, name: str, context: Context) -> Callable[..., Any]:
    """For a method whose receiver, or else its argument, is worked out for each group."""

    def stand_in(self: Any, *args: Any, **named: Any) -> Any:
        grouped = [self] if cls is pl.Expr else [*args, *named.values()]
        batch_expressions.tell(grouped, lambda: context)
        return methods.original(cls, name)(self, *args, **named)

    return stand_in


def _agg(self: Any, *aggs: Any, **named: Any) -> Any:
    def context() -> Context:
        source = groupings.source_of(self)
        if source is not None and not source.grouping.overlaps:
            return Context.GROUPS
        is_eager = resolvers.purpose() is resolvers.Purpose.ONE_FRAME
        fits = source is not None and is_eager and source.grouping.has_room(source.frame)
        return Context.WINDOWS if fits else Context.LARGE_WINDOWS

    aggs = tuple(list(each) if isinstance(each, Iterator) else each for each in aggs)
    batch_expressions.tell([*aggs, *named.values()], context)
    return methods.original(methods.LazyGroupBy, "agg")(self, *aggs, **named)


def _grouping(name: str) -> Callable[..., Any]:
    """For a method that makes groups, whose result then remembers how."""

    def stand_in(self: pl.LazyFrame, *args: Any, **named: Any) -> Any:
        grouping = Grouping.of_call(name, args, named)
        return groupings.remember(grouping.apply(self), self, grouping)

    return stand_in


# Frames


def _map_groups(self: Any, function: Any) -> Any:
    original = functools.partial(methods.original(methods.GroupBy, "map_groups"), self)
    if (found := groupings.of_eager(self)) is None:
        return original(function)
    call = frames.Frames(*found, function, original, is_lazy=False)
    return sites.run(call, sites.caller(function))


def _lazy_map_groups(self: Any, function: Any, schema: Any) -> Any:
    """The eager methods of windows come here too."""
    if (source := groupings.source_of(self, whole=True)) is None:
        return methods.original(methods.LazyGroupBy, "map_groups")(self, function, schema)
    run = functools.partial(_on_frame, source.grouping, function, schema, sites.caller(function))
    return source.frame.map_batches(run, schema=schema, validate_output_schema=False)


def _on_frame(
    grouping: Grouping, function: Any, schema: Any, place: sites.CallSite, frame: pl.DataFrame
) -> Any:
    original = functools.partial(grouping.map_groups, frame, schema=schema)
    return sites.run(frames.Frames(frame, grouping, function, original, is_lazy=True), place)


_CONTEXTS = {
    (pl.Expr, "over"): Context.GROUPS,
    (pl.Expr, "rolling"): Context.LARGE_WINDOWS,
    (methods.ListNamespace, "eval"): Context.GROUPS,
    (methods.ListNamespace, "agg"): Context.GROUPS,
}
STAND_INS: dict[methods.Method, Any] = {
    (pl.Expr, "map_batches"): _expr_map_batches,
    **{(pl, name): _of_several(name) for name in ("map_batches", "map_groups")},
    **{method: _giving_groups(*method, context) for method, context in _CONTEXTS.items()},
    (methods.LazyGroupBy, "agg"): _agg,
    **{(pl.LazyFrame, name): _grouping(name) for name in groupings.METHODS},
    (methods.GroupBy, "map_groups"): _map_groups,
    (methods.LazyGroupBy, "map_groups"): _lazy_map_groups,
}
