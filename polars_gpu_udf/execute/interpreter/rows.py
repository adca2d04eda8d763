"""A batch's rows as Python values, a bounded number of bytes at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.polars_compat import series as cores

MAX_ROWS = 4096  # more would outgrow the processor's caches, and keep the garbage collector busy
MAX_LISTS = 1024  # as results; more would live long enough to cause full collections
MAX_BYTES = 4 * 2**20
_NESTING = 8  # about how much larger a nested value is in Python than in its column
_FEW_ROWS = 64


def row_count(batch: Sequence[pl.Series]) -> int:
    """Columns of one row, such as literals, stretch to the length of the others."""
    lengths = {len(series) for series in batch} - {1}
    if len(lengths) > 1:
        raise pl.exceptions.ShapeError(f"gpu_udf.map got inputs of lengths {sorted(lengths)}")
    return lengths.pop() if lengths else 1


def is_list(dtype: Any) -> bool:
    return type(dtype) in (pl.List, pl.Array)


def parts_of(dtype: Any) -> list[Any]:
    """The dtypes directly inside one."""
    if type(dtype) is pl.Struct:
        return [field.dtype for field in dtype.fields]
    return [dtype.inner] if is_list(dtype) else []


def _has_categories(dtype: Any) -> bool:
    return type(dtype) in (pl.Categorical, pl.Enum) or any(map(_has_categories, parts_of(dtype)))


def _longest_category(series: pl.Series) -> int:
    if not _has_categories(dtype := series.dtype):
        return 0
    if is_list(dtype):
        return _longest_category(series.explode())
    if type(dtype) is pl.Struct:
        return max(map(_longest_category, series.struct.unnest()))
    return int(series.cat.len_bytes().max() or 0)  # type: ignore[arg-type]


class Column:
    """One input of a batch of `rows` rows. No two of them share a value that can change."""

    def __init__(self, series: pl.Series, rows: int, *, as_series: bool) -> None:
        dtype = series.dtype
        self.as_series = as_series and is_list(dtype)
        if self.as_series and type(dtype) is pl.Array:  # Polars would pass its inner class
            series = series.cast(pl.List(dtype.inner))
        self.series, self._dtype, self.stretches = series, dtype, len(series) != rows
        self._value: Any = self._convert(series)[0] if self.stretches else None
        self._weight = 0  # bytes in Python for each in the column, where it can be many
        if not self.stretches and not self.as_series:
            self._weight = _NESTING if dtype.is_nested() else type(dtype) in (pl.String, pl.Binary)
            if rows > _FEW_ROWS:  # each code of four bytes becomes a string of its own
                self._weight += _longest_category(series) // 4

    def size(self, start: int, count: int) -> float:
        return self._weight and self._weight * self.series.slice(start, count).estimated_size()

    def nulls(self, start: int, count: int) -> pl.Series:
        if self.stretches:
            return self.series.is_null().new_from_index(0, count)
        return self.series.slice(start, count).is_null()

    def values(self, start: int, count: int) -> Iterable[Any]:
        if not self.stretches:
            return self._convert(self.series.slice(start, count))
        repeated = itertools.repeat(self._value, count)
        if not self._dtype.is_nested() or self._value is None:
            return repeated
        if self.as_series:
            return map(pl.Series.clone, repeated)
        if any(part.is_nested() for part in parts_of(self._dtype)):
            return (self.series.to_list()[0] for _ in repeated)
        return (value.copy() for value in repeated)

    def _convert(self, series: pl.Series) -> list[Any]:
        if not self.as_series:
            return series.to_list()
        found: list[Any] = []
        cores.map_elements(series, found.append, pl.Null(), False)
        return found


def step(columns: Sequence[Column], start: int, most: int) -> int:
    """How many rows from `start` on may become Python values together."""
    count = most
    while count > 1 and (size := sum(c.size(start, count) for c in columns)) > MAX_BYTES:
        count = max(1, min(count // 2, int(count * MAX_BYTES // size)))
    return count
