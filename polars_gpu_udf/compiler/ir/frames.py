"""How a DataFrame goes into a kernel, and how one comes out.

A group goes in as a list of its rows' numbers, and a list for each column. A result is a struct
with a field for each shape that the function's frames can have, of which one is not null. That
field's name lists the columns, and it holds a list for each one that was computed. The others are
columns of the input, at the row numbers in the list `ROWS`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.ir.layout import Shape, lay_out

ROWS = "rows"


class InputColumn(NamedTuple):
    name: str
    is_sorted: bool  # Polars has flagged it so
    unreadable: str | None  # its dtype, if a kernel can only pass it on


class OutputColumn(NamedTuple):
    name: str
    taken: str | None  # the input's column that it is rows of
    part: str  # the field that has its values, or those rows


def _is_readable(dtype: Any) -> bool:
    is_plain = not dtype.is_nested() and (dtype.is_temporal() or dtype in (pl.Float64, pl.Int64))
    return is_plain or not lay_out([("", dtype)])[0].has(Shape.FOREIGN)


def input_dtypes(schema: Mapping[str, Any]) -> list[Any]:
    columns = (dtype if _is_readable(dtype) else pl.Null() for dtype in schema.values())
    return [pl.List(dtype) for dtype in (pl.get_index_type(), *columns)]


def describe_inputs(frame: pl.DataFrame) -> str:
    """It is text, so that a cached kernel can tell it from any other."""
    return json.dumps(
        [
            (x.name, any(x.flags.values()), None if _is_readable(x.dtype) else str(x.dtype))
            for x in frame
        ]
    )


def input_columns(description: str) -> list[InputColumn]:
    return [InputColumn(*column) for column in json.loads(description)]


def describe_outputs(columns: Sequence[OutputColumn]) -> str:
    return json.dumps(columns)


def output_columns(description: str) -> list[OutputColumn]:
    return [OutputColumn(*column) for column in json.loads(description)]


def read(columns: str, rows: pl.Series, *lists: pl.Series) -> pl.DataFrame:
    """In a kernel, the frame of a group. `columns` is from `describe_inputs`."""
    raise NotImplementedError


def written(result: pl.DataFrame) -> Any:
    """In a kernel, the result for a frame."""
    raise NotImplementedError
