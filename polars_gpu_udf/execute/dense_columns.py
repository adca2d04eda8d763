"""Columns of fixed width whose values lie on a GPU alone, laid out as an array."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.errors import DeviceError
from polars_gpu_udf.execute.device import context as contexts
from polars_gpu_udf.execute.device import dlpack
from polars_gpu_udf.execute.device.context import Context

_FEW_ROWS = 256  # so many are quicker to move one by one than with all the others


def split_dtype(dtype: Any) -> tuple[Any, tuple[int, ...]]:
    """The dtype of its scalars, and their shape in one row."""
    if not isinstance(dtype, pl.Array):
        return dtype, ()
    scalar, shape = split_dtype(dtype.inner)
    return scalar, (dtype.size, *shape)


def is_dense(dtype: Any) -> bool:
    scalar, shape = split_dtype(dtype)
    is_number = scalar.is_float() or (scalar.is_integer() and "128" not in str(scalar))
    return all(shape) and bool(is_number or scalar.is_temporal() or scalar == pl.Boolean)


def array_dtype(dtype: Any) -> np.dtype[Any]:
    found: np.dtype[Any] = pl.Series(dtype=split_dtype(dtype)[0]).to_physical().to_numpy().dtype
    return found


def _scalars(series: pl.Series) -> pl.Series:
    while isinstance(series.dtype, pl.Array):
        series = series.explode(empty_as_null=False, keep_nulls=False)
    return series


def has_inner_nulls(series: pl.Series) -> bool:
    """Whether an Array that is not null holds one that is, or a null scalar."""
    present = series.drop_nulls()
    return _scalars(present).count() != len(present) * math.prod(split_dtype(series.dtype)[1])


def to_array(series: pl.Series) -> np.ndarray[Any, Any]:
    """With zeros for its null rows, of which there must be no `has_inner_nulls`."""
    shape = split_dtype(series.dtype)[1]
    present = _scalars(series.drop_nulls()).to_physical().to_numpy().reshape(-1, *shape)
    if not series.has_nulls():
        return np.ascontiguousarray(present)
    array = np.zeros((len(series), *shape), present.dtype)
    array[series.is_not_null().to_numpy()] = present
    return array


def to_series(array: np.ndarray[Any, Any], dtype: Any, validity: pl.Series | None) -> pl.Series:
    series = pl.Series(array.reshape(-1)).cast(split_dtype(dtype)[0])
    series = series.reshape(array.shape) if array.ndim > 1 else series
    return series if validity is None else pl.select(pl.when(validity).then(series)).to_series()


@dataclass(frozen=True)
class DenseColumn:
    """Only the first of the array's strides may leave gaps. The host keeps its nulls."""

    context: Context
    array: dlpack.Array
    dtype: Any
    validity: pl.Series | None = None  # Boolean, if there are nulls

    @classmethod
    def empty(cls, context: Context, dtype: Any, rows: int) -> DenseColumn:
        shape, items = (rows, *split_dtype(dtype)[1]), array_dtype(dtype)
        memory = context.allocate_column(math.prod(shape) * items.itemsize)
        array = dlpack.Array(memory.address, items, shape, dlpack.contiguous(shape), memory)
        return cls(context, array, dtype)

    @classmethod
    def of(cls, context: Context, series: pl.Series) -> DenseColumn:
        column = cls.empty(context, series.dtype, len(series))
        context.copy_to_device(column.array.address, to_array(series))
        return cls(
            context,
            column.array,
            series.dtype,
            series.is_not_null() if series.has_nulls() else None,
        )

    def __len__(self) -> int:
        return self.array.shape[0]

    @property
    def row_stride(self) -> int:
        """In bytes."""
        assert self.array.dtype is not None
        return self.array.strides[0] * self.array.dtype.itemsize

    def check_context(self) -> None:
        if self.context not in contexts.living():
            raise DeviceError("this column's CUDA context has been destroyed, and its memory too")

    def _download(self, start: int, rows: int) -> np.ndarray[Any, Any]:
        inner, step = self.array.shape[1:], self.array.strides[0]
        span = np.empty(
            max((rows - 1) * abs(step) + math.prod(inner), 0) if rows else 0, self.array.dtype
        )
        lowest = min(start * self.row_stride, (start + rows - 1) * self.row_stride)
        self.context.copy_to_host(span, self.array.address + lowest)
        strides = [stride * span.itemsize for stride in self.array.strides]
        offset = start * self.row_stride - lowest if rows else 0
        return np.ndarray((rows, *inner), span.dtype, span, offset, strides)

    def to_series(self, rows: pl.Series | None = None) -> pl.Series:
        self.check_context()
        if rows is None:
            return to_series(self._download(0, len(self)), self.dtype, self.validity)
        if len(rows) > _FEW_ROWS:
            return self.to_series().gather(rows)
        array = np.concatenate([self._download(row, 1) for row in rows])
        return to_series(array, self.dtype, None if self.validity is None else self.validity[rows])

    def put(self, rows: pl.Series, values: pl.Series) -> None:
        """Into a contiguous one. Which of them are null is the caller's to note."""
        array = to_array(values)
        if len(rows) > _FEW_ROWS:
            whole = self._download(0, len(self))
            whole[rows.to_numpy()] = array
            self.context.copy_to_device(self.array.address, whole)
        else:
            for index, row in enumerate(rows):
                address = self.array.address + row * self.row_stride
                self.context.copy_to_device(address, array[index : index + 1])
