"""Running a compiled function of DataFrames, and putting its results together.

The kernel gets the numbers of a group's rows, and only the columns that it reads. It gives back row
numbers for the columns that it leaves as they are, so those may have any dtype.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir import frames
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning.groups.jobs import GroupPlan
from polars_gpu_udf.planning.preparation import UserCall
from polars_gpu_udf.polars_compat import groupings
from polars_gpu_udf.polars_compat.groupings import Grouping

Function = Callable[[pl.DataFrame], Any]


def for_kernel(function: Function, columns: str) -> Callable[..., Any]:
    """The function, taking `frames.input_dtypes`. `columns` is from `frames.describe_inputs`."""

    def on_group(*lists: pl.Series) -> Any:
        return frames.written(function(frames.read(columns, *lists)))

    on_group.__qualname__ = name_of(function)
    return on_group


def plan_for(call: UserCall, frame: pl.DataFrame, describe: Callable[..., str]) -> GroupPlan:
    """A group that the kernel cannot finish gets a null, since only Polars can make its frame."""

    def by_rows(rows: list[int], *columns: Any) -> str:
        return describe(frame[rows])

    return GroupPlan(call, frames.input_dtypes(frame.schema), None, lambda *_: None, by_rows)


def schemas(dtype: Any, source: pl.Schema) -> Iterator[pl.Schema]:
    """Those of the frames that a kernel with this result can give."""
    for field in getattr(dtype, "fields", ()):
        made = field.dtype.to_schema()
        yield pl.Schema(
            (name, made[part].inner if taken is None else source[taken])
            for name, taken, part in frames.output_columns(field.name)
        )


def likeliest_schema(dtype: Any, source: pl.Schema) -> pl.Schema | None:
    """Of the schemas that a kernel can give, the one that leaves the least open."""
    found = schemas(dtype, source)
    return min(found, key=lambda schema: schema.dtypes().count(pl.Null()), default=None)


def run(
    plan: GroupPlan, job: Job, frame: pl.DataFrame, grouping: Grouping, in_python: Function
) -> pl.DataFrame | None:
    """The groups' frames in one, or None if there are no groups."""
    first, *nodes = job.program.inputs
    read = list(itertools.compress(frame.columns, map(job.program.reads, nodes)))
    rows, *lists = grouping.gather(frame, read)
    if rows.is_empty():
        return None
    gathered = dict(zip(read, lists, strict=True))
    inputs = [
        gathered[name] if name in gathered else pl.Series(dtype=node.children[0].dtype).implode()
        for name, node in zip(frame.columns, nodes, strict=True)
    ]
    results = plan.run(job, [rows.cast(first.dtype), *inputs])
    shapes = results.struct.unnest().get_columns()
    pieces = [_piece(frame, shape) for shape in shapes if shape.null_count() < len(shape)]
    left = results.is_null().arg_true()
    for number, group in zip(left, groupings.frames_of(frame, rows.gather(left)), strict=True):
        result = in_python(group)
        pieces.append((result, pl.Series([number], dtype=left.dtype), pl.Series([len(result)])))
    return _in_order(pieces)


_Piece = tuple[pl.DataFrame, pl.Series, pl.Series]  # and the numbers and heights of its groups


def _piece(source: pl.DataFrame, shape: pl.Series) -> _Piece:
    """The frames of the groups whose results have one shape."""
    numbers, parts = shape.is_not_null().arg_true(), shape.drop_nulls().struct.unnest()
    flat = {part.name: part.explode(empty_as_null=False) for part in parts}
    columns = frames.output_columns(shape.name)
    names = dict.fromkeys(taken for _, taken, _ in columns if taken is not None)
    kept = pl.DataFrame([*map(source.get_column, names)])[flat[frames.ROWS]] if names else source
    each = [
        (flat[part] if taken is None else kept.get_column(taken)).alias(name)
        for name, taken, part in columns
    ]
    return pl.DataFrame(each), numbers, parts.to_series().list.len()


def _in_order(pieces: list[_Piece]) -> pl.DataFrame:
    if len(pieces) == 1:
        return pieces[0][0].rechunk()
    pieces.sort(key=lambda piece: piece[1][0])  # Polars goes by the schema of the first group
    each, numbers, heights = zip(*pieces, strict=True)
    whole: pl.DataFrame = groupings.stacked(len(each), iter(each).__next__, is_lazy=True)
    counts = pl.concat([part.cast(pl.Int64) for part in heights])
    groups = pl.concat(numbers).repeat_by(counts).explode(empty_as_null=False)
    order = groups.to_frame("group").with_row_index().sort("group", maintain_order=True)
    ordered: pl.DataFrame = whole.rechunk()[order.get_column("index")]
    return ordered
