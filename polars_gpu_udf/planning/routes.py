"""The Polars expression through which a planned call gets its rows."""

from __future__ import annotations

import enum
import functools
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import polars as pl

from polars_gpu_udf import config
from polars_gpu_udf.execute.interpreter.calls import Interpreter, finish
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.native import library
from polars_gpu_udf.planning import shared_answers
from polars_gpu_udf.polars_compat import plugins, resolvers
from polars_gpu_udf.polars_compat.callbacks import Batch, Callback, in_batches
from polars_gpu_udf.polars_compat.exceptions import without_context
from polars_gpu_udf.polars_compat.ordering import InOrder, frame_witness

_latest: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()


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


# Functions that Python calls


class Effects(enum.Enum):
    NONE = enum.auto()  # it compiles whole, so rows and frames may share its answers
    POSSIBLE = enum.auto()
    STATE = enum.auto()  # one call bears on the next


def through_python(
    call: object, args: list[pl.Expr], work: Job | Interpreter, has: Effects
) -> pl.Expr:
    """`call` is the same object wherever a query uses one expression."""
    interpreter = work.interpreter if isinstance(work, Job) else work
    dtypes, dtype = tuple(each for _, each in interpreter.callee.inputs), interpreter.dtype
    is_one_frame = has is Effects.NONE or resolvers.purpose() is resolvers.Purpose.ONE_FRAME
    may_share = not is_one_frame and config.current().native
    witness = (
        frame_witness(args, functools.partial(plugins.serial, library.PATH)) if may_share else []
    )
    in_order = has is Effects.STATE and not all(arg.meta.is_scalar() for arg in args)
    key = _key(call, args, dtypes, dtype, interpreter.callee.as_series, is_one_frame)
    shared = _latest.get(key) if is_one_frame or witness else None
    if shared is None or shared.started:
        run = directly(work) if isinstance(work, Job) else work
        run = shared_answers.one_at_a_time(call, run) if has is Effects.STATE else run
        shared = (
            InOrder(without_context(run))
            if in_order and witness
            else shared_answers.SharedAnswers(run)
        )
        _latest[key] = shared
    if isinstance(shared, InOrder):
        return shared.expression(args, dtype, *witness)
    use, shared.uses = _Use(shared.uses, shared.forget), shared.uses + 1

    def answer(batch: Batch, return_dtype: Any = None) -> pl.Series:
        return shared.answer(batch, use.number)

    if in_order:
        return InOrder(without_context(answer)).expression(args, dtype)
    return in_batches([*args, *witness], answer, dtype)


def directly(job: Job) -> shared_answers.Run:
    """What gives a batch's result at once, with no query."""
    opened, dtype = job.open(), job.program.output.dtype

    def run(batch: Batch, return_dtype: Any = None) -> pl.Series:
        pairs = zip(batch, opened.layout.input_dtypes, strict=False)
        inputs = [
            series if series.dtype == takes else series.cast(takes) for series, takes in pairs
        ]
        return finish(opened.run(inputs, 0), dtype)

    return run


# Compiled functions


def _needs_callback(job: Job, args: list[pl.Expr]) -> bool:
    """Inside `list.eval`, Polars 2.0 would show a plugin the items under null lists. And only a
    callback can give our own error for a string that an Enum lacks."""
    in_columns = any(arg.meta.is_column() or any(arg.meta.root_names()) for arg in args)
    has_enum = any(type(node.dtype) is pl.Enum for node in job.program.output.walk())
    # Polars would panic at a NUL in the name of a plugin's input.
    has_nul = any("\0" in (arg.meta.output_name(raise_if_undetermined=False) or "") for arg in args)
    return not job.settings.native or not in_columns or has_enum or has_nul


def compiled(call: object, args: list[pl.Expr], job: Job) -> pl.Expr:
    """`call` is the same object wherever a query uses one expression."""
    key = _key(call, args, job.program, tuple(job.parameters), job.device, job.settings)
    if (opened := _latest.get(key)) is None or opened.state.started or opened.state.error:
        opened = _latest[key] = job.open()
    use, layout, dtype = (
        _Use(opened.state.uses, opened.forget),
        opened.layout,
        job.program.output.dtype,
    )
    opened.state.uses += 1
    wanted = zip(args, job.program.inputs, layout.input_dtypes, strict=True)
    args = [arg if node.dtype == takes else arg.cast(takes) for arg, node, takes in wanted]
    # Planning the plugin costs Polars more than a callback costs for one batch.
    if resolvers.is_one_small_batch() or _needs_callback(job, args):
        return in_batches(args, lambda batch: finish(opened.run(batch, use.number), dtype), dtype)
    opened.state.copies = len(dtype.fields) if type(dtype) is pl.Struct else 1
    raises = Callback(lambda _: opened.raise_failure(), use)
    result = plugins.run(library.PATH, args, opened.token, use.number, raises)
    return result if layout.result_dtype == dtype else result.cast(dtype)
