"""A call whose result stays on the GPU.

The kernel reads dense columns where they lie, and stores each result into one more, which it gets
as its first input. All that comes back through the runner is which rows are null, if any can be.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.execute import dense_columns
from polars_gpu_udf.execute.dense_columns import DenseColumn
from polars_gpu_udf.execute.device.context import Context
from polars_gpu_udf.execute.interpreter.calls import finish
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.placed_inputs import Placed
from polars_gpu_udf.planning import routes
from polars_gpu_udf.planning.compositions import Composition
from polars_gpu_udf.planning.kernel_calls import conversion_to, run_again, store
from polars_gpu_udf.planning.preparation import Preparation, UserCall

Input = pl.Series | DenseColumn


class _NotDense(Exception):
    """An Array has turned out to hold nulls."""


def _storing(dtype: Any, *, exact: bool) -> Any:
    scalar, shape = dense_columns.split_dtype(dtype)
    conversion, width = conversion_to(scalar, exact=exact), shape[0] if shape else 1

    def store_scalar(result: Any) -> None:
        store(result, conversion, 1, 0)

    def store_array(result: Any) -> None:
        if isinstance(result, (str, bytes, dict, set)) or len(result) != width:
            run_again()
        for index, item in enumerate(result):
            store(run_again() if item is None else item, conversion, width, index)

    return store_array if shape else store_scalar


def _composed(call: UserCall, inputs: Sequence[Input], dtype: Any, *, has_nulls: bool) -> UserCall:
    """Its arguments are the destination, the inputs, and then the validity of dense ones."""
    nullable = [x for x in inputs if isinstance(x, DenseColumn) and x.validity is not None]
    code = Composition(1 + len(inputs) + len(nullable))
    arguments, validities = [], iter(code.arguments[1 + len(inputs) :])
    for each, value in zip(inputs, code.arguments[1:], strict=False):
        if isinstance(each, DenseColumn):
            value = f"bool({value})" if each.dtype == pl.Boolean else value
            value = value if each.validity is None else f"{value} if {next(validities)} else None"
        arguments.append(code.keep(value))
    result = code.call(call.function, arguments, call.options)
    storing = code.name(_storing(dtype, exact=call.options.return_dtype is None))
    otherwise = "None" if has_nulls else f"{code.name(run_again)}()"
    code.keep(f"{otherwise} if {result} is None else {storing}({result})")
    function = code.function(f"{result} is not None" if has_nulls else "None", call.name)
    options = call.options._replace(return_dtype=None, skip_nulls=False, on_error="raise")
    return call.in_place_of(function, options)


def _can_be_placed(dtype: Any) -> bool:
    return dense_columns.is_dense(dtype) and len(dense_columns.split_dtype(dtype)[1]) <= 1


def run(
    call: UserCall, names: Sequence[str], inputs: Sequence[Input], rows: int, context: Context
) -> DenseColumn | None:
    """None if only the way through the host can serve this call."""
    described = [(name, each.dtype) for name, each in zip(names, inputs, strict=True)]
    preparation = Preparation(call, described, call.options.split(described)[1])
    plan = preparation.plain_plan() if rows and preparation.engine in ("auto", "gpu") else None
    dense = [each for each in inputs if isinstance(each, DenseColumn)]
    if plan is None or not _can_be_placed(dtype := plan.program.output.dtype):
        return None
    if any(
        x.dtype != pl.Boolean and dense_columns.split_dtype(x.dtype)[0] == pl.Boolean for x in dense
    ):
        return None  # a kernel would take the bytes of an Array's Booleans for bits
    validities = [each.validity for each in dense if each.validity is not None]
    has_nulls = plan.program.makes_nulls or bool(validities)
    has_nulls |= any(each.has_nulls() for each in inputs if isinstance(each, pl.Series))

    def as_read(each: Input) -> Any:
        return (
            pl.UInt8() if isinstance(each, DenseColumn) and each.dtype == pl.Boolean else each.dtype
        )

    takes = [pl.UInt8(), *map(as_read, inputs), *(each.dtype for each in validities)]
    composed = _composed(call, inputs, dtype, has_nulls=has_nulls)
    outer = Preparation(
        composed, [("", each) for each in takes], pl.Boolean() if has_nulls else pl.Null()
    )
    if (
        outer.plain_plan() is None
        or not isinstance(job := outer.work(), Job)
        or job.device is not context
    ):
        return None
    result, null_rows = DenseColumn.empty(context, dtype, rows), list[pl.Series]()

    def values_of(batch: Sequence[pl.Series], flagged: pl.Series) -> list[pl.Series]:
        pairs = zip(inputs, batch[1:], strict=False)
        return [x.to_series(flagged) if isinstance(x, DenseColumn) else s for x, s in pairs]

    def interpret(batch: Sequence[pl.Series], flagged: pl.Series) -> pl.Series:
        values = finish(interpreter.run(values_of(batch, flagged), context.id), dtype)
        if dense_columns.has_inner_nulls(values):
            raise _NotDense
        values = values if len(values) == len(flagged) else values.new_from_index(0, len(flagged))
        result.put(flagged, values)
        null_rows.append(flagged.filter(values.is_null()))
        return values.is_not_null() if has_nulls else pl.Series().clear(len(flagged))

    interpreter = preparation.interpreter(dtype)
    job.interpret = interpret
    job.describe = lambda batch, flagged: interpreter.callee.where(
        [series[:1].to_list()[0] for series in values_of(batch, flagged)]
    )
    placed = enumerate([result, *inputs])
    job.place(
        {i: Placed(x.array.address, x.row_stride) for i, x in placed if isinstance(x, DenseColumn)}
    )
    absent = pl.Series().clear(rows)
    batch = [absent, *(absent if isinstance(x, DenseColumn) else x for x in inputs), *validities]
    try:
        validity = routes.directly(job)(batch)
    except _NotDense:
        return None
    if not has_nulls:
        if not any(map(len, null_rows)):
            return result
        validity = pl.repeat(True, rows, eager=True).scatter(pl.concat(null_rows), False)
    return result if validity.all() else dataclasses.replace(result, validity=validity)
