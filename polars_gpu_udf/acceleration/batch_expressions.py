"""The expression that stands in for `map_batches`, and the contexts that give it groups.

Polars calls a function once for each group, which costs more than most compiled functions do. So
under `over`, `agg` or `list.eval` the groups are gathered into lists, for one call. An expression
cannot tell its context, so those methods tell the calls that they are given. Anywhere else, and
wherever lists could change the answer, the expression is Polars' own with a callback that is timed.
"""

from __future__ import annotations

import enum
import functools
import itertools
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.acceleration import clock, policy, sites
from polars_gpu_udf.acceleration.batches import AllGroups, BatchFunction, OneBatch
from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.execute.interpreter.rows import parts_of
from polars_gpu_udf.planning.shared_answers import Run, SharedAnswers
from polars_gpu_udf.polars_compat import batches, resolvers
from polars_gpu_udf.polars_compat.callbacks import Batch

_TAG = "\0map_batches "  # names a literal, by which a call is found in a larger expression


class Context(enum.IntEnum):
    COLUMN = enum.auto()
    GROUPS = enum.auto()
    WINDOWS = enum.auto()  # they overlap, and Polars gives each the column's name
    LARGE_WINDOWS = enum.auto()  # there may be no room for a copy of each


_serials = itertools.count()
_living: weakref.WeakValueDictionary[str, BatchExpression] = weakref.WeakValueDictionary()
# Whether a line's calls have ever had groups. If not, the next is Polars' own from the start.
_has_groups: dict[sites.CallSite, bool] = {}


def tell(given: Iterable[Any], context: Callable[[], Context]) -> None:
    """Let the calls within these expressions, or collections of them, know their context."""
    if _living and (found := list(_calls_in(given))):
        now = context()
        for call in found:
            call.context = max(call.context, now)


def _calls_in(given: Iterable[Any]) -> Iterator[BatchExpression]:
    waiting = list(given)
    while waiting:
        each = waiting.pop()
        if isinstance(each, list | tuple):
            waiting += each
        elif isinstance(each, pl.Expr):
            waiting += each.meta.pop()
            is_literal = each.meta.is_literal(allow_aliasing=True)
            if is_literal and (call := _living.get(each.meta.output_name())):
                yield call


def _has_objects(dtype: Any) -> bool:
    return type(dtype) is pl.Object or any(map(_has_objects, parts_of(dtype)))


class BatchExpression:
    """One call of `map_batches`. As a resolver, it picks the expression for its context."""

    def __init__(self, how: BatchFunction, return_dtype: Any, place: sites.CallSite) -> None:
        self._how, self._return_dtype, self._place = how, return_dtype, place
        self.context = Context.COLUMN
        self._brief_rows = -1  # a batch of no more is too quick to compile, to judge by the last
        self._dtypes: dict[str, Any] = {}  # by those of the inputs, so as to make one trial call
        self._shared: weakref.WeakValueDictionary[Any, SharedAnswers]
        self._shared = weakref.WeakValueDictionary()

    def __reduce__(self) -> Any:
        return BatchExpression, (self._how, self._return_dtype, self._place)

    def expression(self, inputs: Sequence[Any], *, is_elementwise: bool) -> pl.Expr:
        plain = self._plain(inputs, self._one_batch, is_elementwise=is_elementwise)
        is_settled = is_elementwise or _has_groups.get(self._place) is False
        is_settled |= isinstance(self._return_dtype, pl.DataTypeExpr)  # it may name other columns
        # State makes the order of the calls matter, and keeps a function from compiling anyway.
        if is_settled or changes.has_state(self._how.function):
            return plain
        _living[tag := f"{_TAG}{next(_serials)}"] = self
        return resolvers.with_dtypes([*inputs, pl.lit(0).alias(tag)], self, is_elementwise=False)

    def _plain(self, inputs: Any, run: Run, dtype: Any = None, **options: bool) -> pl.Expr:
        dtype = self._return_dtype if dtype is None else dtype
        return pl.map_batches(
            inputs, run, dtype, returns_scalar=self._how.returns_scalar, **options
        )

    def _one_batch(self, columns: Batch, return_dtype: Any) -> Any:
        if return_dtype is None:  # Polars' trial call, to find the dtype
            return self._how.result(columns, None)
        if not columns[0].name:  # so it is likely to be a group
            _has_groups[self._place] = True
        call = OneBatch(self._how, columns, return_dtype)
        if call.rows <= self._brief_rows:
            result = sites.run_in_polars(call, self._place, span := clock.Span())
            self._brief_rows = self._brief_rows if span.seconds < policy.PLAN else -1
            return result
        start, result = time.perf_counter(), sites.run(call, self._place)
        if time.perf_counter() - start < policy.PLAN:
            self._brief_rows = 2 * call.rows
        return result

    def __call__(self, resolved: resolvers.Resolved) -> pl.Expr:
        columns, dtypes = zip(*resolved[:-1], strict=True)
        purpose, is_grouped = resolvers.purpose(), self.context is not Context.COLUMN
        _has_groups[self._place] = is_grouped or _has_groups.get(self._place, False)
        if (key := repr(dtypes)) not in self._dtypes:
            self._dtypes[key] = self._dtype(columns, dtypes)
        dtype = self._dtypes[key]
        fits_lists = type(dtype) is not pl.Null and not any(map(_has_objects, [*dtypes, dtype]))
        if purpose is resolvers.Purpose.SCHEMA or not fits_lists:
            return self._plain(columns, self._one_batch, dtype)
        has_rows = any(map(_has_rows, columns))
        gathers = has_rows and self.context in (Context.GROUPS, Context.WINDOWS)
        each: Run = functools.partial(self._how.column, dtype=dtype)
        if not gathers:
            each = functools.partial(self._one_batch, return_dtype=dtype)
        if purpose is resolvers.Purpose.QUERY:
            each = self._once_for_all_uses(each, (gathers, *map(str, columns), *dtypes))
        if not gathers:
            return self._plain(columns, functools.partial(_ignoring_dtype, each), dtype)
        run = functools.partial(self._all_groups, each, dtype)
        returns = dtype if self._how.returns_scalar else pl.List(dtype)
        return batches.gathered(columns, run, returns, returns_scalar=self._how.returns_scalar)

    def _dtype(self, columns: Sequence[pl.Expr], dtypes: Sequence[Any]) -> Any:
        """Polars says what it is, if need be from its trial call."""
        if isinstance(self._return_dtype, pl.DataType) and not self._return_dtype.is_nested():
            return self._return_dtype
        names = (column.meta.output_name(raise_if_undetermined=False) for column in columns)
        empty = [pl.Series(name, dtype=dtype) for name, dtype in zip(names, dtypes, strict=True)]
        trial = self._plain(list(map(pl.lit, empty)), self._one_batch)
        return pl.LazyFrame().select(trial).collect_schema().dtypes()[0]

    def _once_for_all_uses(self, each: Run, key: Any) -> Run:
        """Polars runs its own call once for the plans that share it, but a resolver's for each."""
        shared = self._shared.get(key)
        if shared is None or shared.started:
            shared = self._shared[key] = SharedAnswers(each)
        shared.uses += 1
        return functools.partial(shared.answer, use=shared.uses - 1)

    def _all_groups(self, each: Run, dtype: Any, groups: Batch, return_dtype: Any) -> Any:
        if self.context is Context.WINDOWS and len(groups) == 1:
            each = functools.partial(_named, each, groups[0].name)
        return sites.run(AllGroups(self._how, groups, dtype, each), self._place)


def _has_rows(column: pl.Expr) -> bool:
    """Whether it depends on the group."""
    return not column.meta.is_literal(allow_aliasing=True)


def _ignoring_dtype(each: Run, columns: Batch, return_dtype: Any) -> pl.Series:
    return each(columns)


def _named(each: Run, name: str, columns: Batch) -> pl.Series:
    return each([columns[0].alias(name)])
