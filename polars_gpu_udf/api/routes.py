"""The Polars expression through which a planned call gets its rows.

All that the runner relies on in Polars' optimiser is here, and `tests/execute/test_queries.py`
pins it.
"""

from __future__ import annotations

import collections
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import polars as pl
from polars.plugins import register_plugin_function

from polars_gpu_udf.errors import GpuUdfError
from polars_gpu_udf.execute.interpreter import failures
from polars_gpu_udf.execute.interpreter.calls import Interpreter, finish
from polars_gpu_udf.execute.job import InterpretedJob, Job
from polars_gpu_udf.execute.native import library
from polars_gpu_udf.execute.native.orders import OpenJob

Batch = Sequence[pl.Series]

_ELEMENT = pl.element()
_VALUE, _FAILED = _ELEMENT.struct.field("value"), _ELEMENT.struct.field("failed")
_WHEN_FAILED = pl.when(_FAILED)
_LIST_IF_FAILED = _WHEN_FAILED.then(pl.concat_list(_FAILED))  # `list.eval` skips a null
_SMALL_ROWS, _SMALL_QUERIES = 2**15, 2
_PLUGIN = str(library.PATH)

_serial = itertools.count()
_spare_guards: dict[Any, list[Any]] = collections.defaultdict(list)
_callbacks: weakref.WeakValueDictionary[int, _Callback] = weakref.WeakValueDictionary()
_latest: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()


class _Callback:
    """Polars pickles a filter to push it into a Python source, and a job cannot be pickled."""

    def __init__(self, function: Callable[[Any], pl.Series], keeps: object = None) -> None:
        self._function, self._keeps = function, keeps

    def __call__(self, batch: Any, *others: Any, return_dtype: Any = None) -> pl.Series:
        return self._function(batch)

    def __reduce__(self) -> Any:
        _callbacks[id(self)] = self
        return _unpickled, (os.getpid(), id(self))


def _unpickled(process: int, identity: int) -> _Callback:
    if process != os.getpid() or (callback := _callbacks.get(identity)) is None:
        raise GpuUdfError("a planned gpu_udf query cannot leave its process; send the expression")
    return callback


def _guard(make: Callable[[pl.Expr], Any], user: object) -> Any:
    """Something that makes Polars treat an expression as one that can fail, and never does.

    Only then does it hold back the rows that a `when` or a `filter` excludes. No two in a query may
    be equal, or Polars would compute that once for all, outside the expression. Making one takes as
    long as the rest of planning, so it serves again when its `user` has gone.
    """
    try:
        guard = _spare_guards[make].pop()
    except IndexError:
        guard = make(pl.lit([next(_serial)]))
    weakref.finalize(user, _spare_guards[make].append, guard).atexit = False
    return guard


def _an_input(unique: pl.Expr) -> pl.Expr:
    return unique.list.get(0)


def _a_condition(unique: pl.Expr) -> Any:
    return pl.when(unique.list.len().cast(pl.Int8).cast(pl.Boolean))


def _in_batches(args: list[pl.Expr], function: Callable[[Batch], pl.Series], dtype: Any) -> pl.Expr:
    # For a second input Polars would wake its pool. But it cannot choose between Objects.
    if len(args) == 1 and args[0].meta.is_column() and type(dtype) is not pl.Object:
        callback = _Callback(function)
        mapped = pl.map_batches(args, callback, dtype, is_elementwise=True)
        guarded: pl.Expr = _guard(_a_condition, callback).then(mapped)
        return guarded
    callback = _Callback(lambda batch: function(batch[:-1]))
    return pl.map_batches(
        [*args, _guard(_an_input, callback)], callback, dtype, is_elementwise=True
    )


class _Use:
    """One of the places where an expression stands in a query. That place's callback holds it."""

    def __init__(self, number: int, ended: Callable[[], None]) -> None:
        self.number = number
        if number:  # the first may be `collect_schema`'s, which lasts as long as its LazyFrame
            weakref.finalize(self, ended).atexit = False


def _key(call: object, args: list[pl.Expr], *facts: Hashable) -> Hashable:
    """Polars plans each use of an expression by itself, on one thread, before it runs any."""
    names = tuple(arg.meta.output_name(raise_if_undetermined=False) for arg in args)
    return call, threading.get_ident(), names, facts


# Functions that do not compile


class _Interpreted:
    """All the uses of one expression in one query."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter, self.uses, self.started = interpreter, 0, False
        self._job: OpenJob | None = None
        self._lock = threading.Lock()

    def run(self, batch: Batch, use: int) -> pl.Series:
        self.started = True
        dtypes = [series.dtype for series in batch]
        if self.uses == 1 or pl.Object in (*dtypes, self.interpreter.dtype):  # Arrow has no Object
            return self.interpreter(batch)
        with self._lock:
            if self._job is None:
                self._job = InterpretedJob(self.interpreter).open(dtypes)
                self._job.order.uses = self.uses
        return self._job.run(batch, use)

    def forget(self) -> None:
        if self._job is not None:
            self._job.forget()


def interpreted(call: object, args: list[pl.Expr], interpreter: Interpreter) -> pl.Expr:
    """`call` is the same object wherever a query uses one expression."""
    dtypes = tuple(dtype for _, dtype in interpreter.callee.inputs)
    key = _key(call, args, dtypes, interpreter.dtype, interpreter.callee.passing)
    if (
        (shared := _latest.get(key)) is None
        or shared.started
        or shared.interpreter.activity.stopped
    ):
        shared = _latest[key] = _Interpreted(interpreter)
    use, shared.uses = _Use(shared.uses, shared.forget), shared.uses + 1
    return _in_batches(args, lambda batch: shared.run(batch, use.number), interpreter.dtype)


# Compiled functions


def _plugin(name: str, args: Sequence[pl.Expr], **options: str) -> pl.Expr:
    return register_plugin_function(
        plugin_path=_PLUGIN,
        function_name=name,
        args=args,
        kwargs=options,
        is_elementwise=True,
        use_abs_path=True,
    )


def _raise_failure(job: OpenJob) -> NoReturn:
    """Polars would append the expression around the plugin, of which the user wrote nothing."""
    try:
        job.raise_failure()
    except Exception as error:
        raise failures.without_context(error, library.PATH.name) from None


def _as_plugin(job: OpenJob, args: list[pl.Expr], use: _Use) -> pl.Expr:
    """Polars calls Python only for a batch that has failed, to raise its error.

    `arr.eval` is there to name the plugin's result, so that it can be used twice and run once.
    `struct.with_fields` would do that too, but would stop `when` from holding rows back. The
    callback goes through `reduce`, since for a `map_batches` anywhere in an expression, streaming
    hands every batch to another thread. `list.get` has the effect of `_guard`.
    """
    callback = _Callback(lambda _: _raise_failure(job), use)
    raiser = pl.reduce(callback, [_ELEMENT, _ELEMENT], return_dtype=pl.Null)
    raised = _LIST_IF_FAILED.list.eval(raiser).list.get(0)
    pairs = _plugin("run", args, job=f"token={job.token},{use.number};")
    return _plugin("unwrap", [pairs.arr.eval(_WHEN_FAILED.then(raised).otherwise(_VALUE))])


def _is_called_on_little(job: OpenJob, args: list[pl.Expr]) -> bool:
    """Whether the function's last few queries were each one small batch.

    Planning the plugin costs Polars more than a callback costs for a few batches, and an expression
    is not told how many will come. A wrong guess costs one query the GIL for each batch.
    """
    recent = job.recipe.recent_orders
    small = (
        order.batches == 1 and order.rows_cpu + order.rows_gpu <= _SMALL_ROWS for order in recent
    )
    guess = (
        len(recent) == _SMALL_QUERIES and all(small) and all(arg.meta.is_column() for arg in args)
    )
    job.recipe.recent_orders = (*recent, job.order)[-_SMALL_QUERIES:]
    return guess


def _needs_callback(job: Job, args: list[pl.Expr]) -> bool:
    """Inside `list.eval`, Polars 2.0 would show a plugin the items under null lists. And only a
    callback can give our own error for a string that an Enum lacks. Code that does not compile
    might start a query, which it may not do on the threads that run a plugin."""
    in_columns = any(arg.meta.is_column() or any(arg.meta.root_names()) for arg in args)
    has_enum = any(type(node.dtype) is pl.Enum for node in job.program.output.walk())
    return not job.settings.native or not in_columns or has_enum or bool(job.program.interpreted)


def compiled(call: object, args: list[pl.Expr], job: Job) -> pl.Expr:
    """`call` is the same object wherever a query uses one expression."""
    key = _key(call, args, job.program, tuple(job.parameters), job.place, job.settings)
    if (opened := _latest.get(key)) is None or opened.order.started or opened.order.error:
        opened = _latest[key] = job.open()
    use, recipe, dtype = (
        _Use(opened.order.uses, opened.forget),
        opened.recipe,
        job.program.output.dtype,
    )
    opened.order.uses += 1
    wanted = zip(args, job.program.inputs, recipe.takes, strict=True)
    args = [arg if node.dtype == takes else arg.cast(takes) for arg, node, takes in wanted]
    if _is_called_on_little(opened, args) or _needs_callback(job, args):
        return _in_batches(args, lambda batch: finish(opened.run(batch, use.number), dtype), dtype)
    result = _as_plugin(opened, args, use)
    return result if recipe.gives == dtype else result.cast(dtype)


def on_series(job: Job, series: pl.Series) -> pl.Series:
    """The result at once, with no query."""
    opened = job.open()
    (takes,) = opened.recipe.takes
    result = opened.run([series if series.dtype == takes else series.cast(takes)], 0)
    return finish(result, job.program.output.dtype)
