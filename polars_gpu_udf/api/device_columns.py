"""`map_to_device`, and the columns that it gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import polars as pl

from polars_gpu_udf import config
from polars_gpu_udf.config import Engine, Lists
from polars_gpu_udf.errors import DeviceError, UsageError
from polars_gpu_udf.execute import dense_columns, residents
from polars_gpu_udf.execute.dense_columns import DenseColumn
from polars_gpu_udf.execute.device import dlpack
from polars_gpu_udf.execute.device.context import Context
from polars_gpu_udf.planning import device_results, engines
from polars_gpu_udf.planning.literals import capture_tables
from polars_gpu_udf.planning.options import OnError, Options
from polars_gpu_udf.planning.planner import Planner

if TYPE_CHECKING:
    from polars_gpu_udf.polars_compat.annotations import ReturnDtype


class DeviceColumn:
    """A column that stays on the GPU, or without one in host memory. `map_to_device` makes it.

    PyTorch, CuPy and JAX take it without a copy, through their `from_dlpack`. They then share its
    memory, which lasts as long as its last user. An Array column has two dimensions.
    """

    def __init__(self, data: DenseColumn | pl.Series, name: str) -> None:
        self._data, self._name = data, name
        self._on_host: np.ndarray[Any, Any] | None = None  # what has been exported, without a GPU

    @property
    def dtype(self) -> pl.DataType:
        """Its Polars dtype."""
        dtype: pl.DataType = self._data.dtype
        return dtype

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        where = f"GPU {self._data.context.ordinal}" if isinstance(self._data, DenseColumn) else None
        return f"DeviceColumn({len(self):,} rows of {self.dtype}{f' on {where}' if where else ''})"

    def to_series(self) -> pl.Series:
        """A copy in host memory."""
        data = self._as_input()
        return (data.to_series() if isinstance(data, DenseColumn) else data).alias(self._name)

    def _as_input(self) -> DenseColumn | pl.Series:
        if self._on_host is not None:  # whoever shares it may have changed it
            return dense_columns.to_series(self._on_host.copy(), self.dtype, None)
        return self._data

    def _check_export(self) -> None:
        data, (scalar, _) = self._data, dense_columns.split_dtype(self.dtype)
        if not dense_columns.is_dense(self.dtype) or scalar.is_temporal():
            advice = "call `to_series()`, or map it to numbers"
            if isinstance(self.dtype, pl.List):
                advice = "if its lists have one length, pass `return_dtype=pl.Array(...)`"
            raise UsageError(
                f"only numbers and Booleans can be exported, not {self.dtype}: {advice}"
            )
        if isinstance(data, DenseColumn):
            data.check_context()
        if (
            data.validity is not None
            if isinstance(data, DenseColumn)
            else data.has_nulls() or dense_columns.has_inner_nulls(data)
        ):
            raise UsageError(
                "a column with nulls cannot be exported: return a number in their place, with "
                "`skip_nulls=False` if they come from an input, or call `to_series()`"
            )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        """Otherwise `np.asarray` would give an array that holds this one object."""
        raise UsageError(
            "a DeviceColumn is not a NumPy array: use `from_dlpack`, or `to_series().to_numpy()`"
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        if isinstance(self._data, DenseColumn):
            return dlpack.CUDA, self._data.context.ordinal
        return dlpack.CPU, 0

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Its kernels have all ended, so no stream need wait."""
        self._check_export()
        data, device = self._data, self.__dlpack_device__()
        wanted = device if dl_device is None else (int(dl_device[0]), dl_device[1])
        if wanted != device and (copy is False or wanted[0] != dlpack.CPU):
            raise BufferError(f"this column is on the device {device}, not on {wanted}")
        if isinstance(data, DenseColumn) and wanted == device:
            data = DenseColumn.of(data.context, data.to_series()) if copy else data
            data.array.owner.is_exported = True
            return dlpack.lend(data.array, data.context.ordinal, max_version)
        array = self._on_host
        if array is None or copy:
            array = dense_columns.to_array(self.to_series()).copy()
        if wanted == device and not copy:
            self._on_host = array
        return array.__dlpack__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if (
            not isinstance(self._data, DenseColumn)
            and engines.choose_device("auto", config.current()).engine != "gpu"
        ):
            raise AttributeError("this column is in host memory, since there is no GPU")
        self._check_export()
        assert isinstance(self._data, DenseColumn)
        self._data.array.owner.is_exported = True
        return dlpack.interface(self._data.array) | {"stream": None, "strides": None}


def _borrowed(thing: Any, where: str, context: Context | None) -> DenseColumn | pl.Series:
    kind, ordinal = thing.__dlpack_device__()
    if kind in (dlpack.CPU, dlpack.CUDA_HOST):
        on_host = thing if isinstance(thing, np.ndarray) else np.from_dlpack(thing)
        if not on_host.ndim:
            raise UsageError(f"{where} has no dimension; pass its `item()`")
        return pl.Series(on_host)
    if kind not in (dlpack.CUDA, dlpack.CUDA_MANAGED) or context is None:
        raise DeviceError(f"{where} is on a device that gpu_udf cannot use; move it to the CPU")
    if ordinal != context.ordinal:
        raise DeviceError(
            f"{where} is on GPU {ordinal}, but this call runs on GPU {context.ordinal}: move it, "
            f"or use `Config(device={ordinal})`"
        )
    array = dlpack.borrow(thing)
    if array.dtype is None or not array.shape:
        raise UsageError(f"{where} must have rows, of integers, floats or Booleans that Polars has")
    if all(array.shape) and not context.owns(array.address):
        raise DeviceError(f"{where} belongs to another CUDA context; make that one current")
    size, steps = math.prod(array.shape[1:]), dlpack.contiguous(array.shape)
    has_gaps = any(
        n > 1 and a != b
        for n, a, b in zip(array.shape[1:], array.strides[1:], steps[1:], strict=True)
    )
    if has_gaps or not size or (array.shape[0] > 1 and array.strides[0] % size):
        raise UsageError(
            f"the rows of {where} must be contiguous and not empty; pass a contiguous copy"
        )
    context.wait_for(dlpack.DEFAULT_STREAM)
    return DenseColumn(
        context, array, pl.Series(np.zeros((1, *array.shape[1:]), array.dtype)).dtype
    )


def _column(thing: Any, position: int, context: Context | None) -> DenseColumn | pl.Series | None:
    """None for a scalar."""
    where = f"input {position + 1} of `map_to_device`"
    if isinstance(thing, DeviceColumn):
        if isinstance(data := thing._as_input(), DenseColumn) and data.context is not context:
            raise DeviceError(
                f"{where} was made on GPU {data.context.ordinal} in another CUDA context than this "
                "call's: use the same one, or pass its `to_series()`"
            )
        return data
    if isinstance(thing, pl.Series):
        return thing
    if hasattr(thing, "__dlpack__"):
        return _borrowed(thing, where, context)
    if not position or isinstance(
        thing, pl.Expr | pl.DataFrame | pl.LazyFrame | pl.DataType | type
    ):
        raise UsageError(
            f"{where} must be a Series, a DeviceColumn or an array, not {type(thing).__name__}"
        )
    return None


def map_to_device(
    function: Callable[..., Any],
    *inputs: Any,
    return_dtype: ReturnDtype = None,
    skip_nulls: bool = True,
    engine: Engine | None = None,
    on_error: OnError = "raise",
    lists: Lists | None = None,
) -> DeviceColumn:
    """Call a function on every row as `map` does, and leave the result on the GPU.

    Parameters
    ----------
    function
        Takes one value from each input.
    *inputs
        Columns of one length: Series, persisted or not, device columns, and arrays of PyTorch,
        CuPy, JAX or NumPy. A row of an array of two dimensions is a Series. After the first, an
        input may also be a scalar, a dict or a set, which every row gets.
    return_dtype, skip_nulls, engine, on_error, lists
        As for `map`. For a result of two dimensions, `return_dtype` is an Array.

    Examples
    --------
    >>> halves = gu.map_to_device(lambda n: n / 2, pl.Series([1, 2]))
    >>> gu.map_to_device(lambda x, k: x * k, halves, 10).to_series().to_list()
    [5.0, 10.0]
    """
    options = Options.parse(function, return_dtype, skip_nulls, engine, on_error, lists)
    if not inputs or options.names_columns:
        raise UsageError(
            "`map_to_device` needs an input after the function, and knows no column names"
        )
    settings = config.current()
    device = engines.choose_device(
        "gpu" if (engine or settings.engine) == "gpu" else "auto", settings
    )
    context = device if isinstance(device, Context) else None
    function, inputs = capture_tables(function, inputs)
    found = [_column(each, position, context) for position, each in enumerate(inputs)]
    if len(lengths := {len(each) for each in found if each is not None}) > 1:
        raise UsageError(f"the inputs of `map_to_device` have different lengths: {sorted(lengths)}")
    columns = [
        pl.Series([given]) if x is None else x for x, given in zip(found, inputs, strict=True)
    ]
    names = [
        x._name if isinstance(x, DeviceColumn) else x.name if isinstance(x, pl.Series) else ""
        for x in inputs
    ]
    planner = Planner(function, options)
    if (
        context
        and (dense := device_results.run(planner, names, columns, lengths.pop(), context))
        is not None
    ):
        return DeviceColumn(dense, names[0])
    on_host = (x.to_series() if isinstance(x, DenseColumn) else x for x in columns)
    series = planner.on_series(*(x.alias(name) for x, name in zip(on_host, names, strict=True)))
    if context is None:
        return DeviceColumn(series, names[0])
    if dense_columns.is_dense(series.dtype) and not dense_columns.has_inner_nulls(series):
        return DeviceColumn(DenseColumn.of(context, series), names[0])
    (series,), problems = residents.keep([series], context)
    for problem in problems.values():
        raise problem
    return DeviceColumn(series, names[0])
