"""Python values to a Series. A value that does not fit is an error, never a wrap or a null."""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import itertools
from collections.abc import Mapping
from types import NoneType
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.compiler.ir.layout import fits_arrow
from polars_gpu_udf.errors import ResultError
from polars_gpu_udf.execute.interpreter import scalars
from polars_gpu_udf.execute.interpreter.rows import parts_of
from polars_gpu_udf.polars_compat import series as cores

_BAD_VALUE = (TypeError, ValueError, ArithmeticError, pl.exceptions.PolarsError)


class Misfit(Exception):
    """`value`, which is or is inside the item at `index`, does not fit `dtype`."""

    def __init__(self, index: int, value: Any, dtype: Any) -> None:
        self.index, self.value, self.dtype = index, value, dtype


def storage_dtype(dtype: Any, *, categories: bool = False) -> Any:
    """The dtype in which results are built, before a cast to the one that was asked for."""
    base = type(dtype)
    if base in (pl.List, pl.Array):
        return pl.List(storage_dtype(dtype.inner, categories=categories))
    if base is pl.Struct:
        fields = dtype.fields
        return pl.Struct({f.name: storage_dtype(f.dtype, categories=categories) for f in fields})
    return pl.String() if base in (pl.Categorical, pl.Enum) and not categories else dtype


def finish(series: pl.Series, dtype: Any) -> pl.Series:
    """From `storage_dtype(dtype)` to `dtype`."""
    if series.dtype == dtype:
        return series
    try:
        # Lengths were checked, and a strict cast to nested Arrays trips over null rows.
        return series.cast(storage_dtype(dtype, categories=True)).cast(dtype, strict=False)
    except pl.exceptions.InvalidOperationError as error:
        raise ResultError(f"a result does not fit `return_dtype`: {error}") from None


def to_series(values: list[Any], dtype: Any, *, exact: bool) -> pl.Series:
    """A Series of `storage_dtype(dtype)`.

    With `exact`, the dtype was inferred, so no integer is rounded and no field is dropped. One
    that was given also takes whatever `map_elements` would make fit.
    """
    try:
        return _column(values, dtype, exact)
    except Misfit as misfit:
        is_number = hasattr(misfit.value, "__float__") and not isinstance(misfit.value, int | float)
        if exact and not (is_number and _inferred_by_polars(misfit.value) == misfit.dtype):
            raise  # unless it is such as a Fraction, from which Polars infers Float64 too
        if (series := as_polars_builds(values, dtype)) is None:
            raise
        return series


def _inferred_by_polars(value: Any) -> Any:
    series = as_polars_builds([value], None)
    return None if series is None else series.dtype


def if_plain(values: list[Any]) -> pl.Series | None:
    """The column of values that are all of one simple class, which is the usual case."""
    classes = set(map(type, values)) - {NoneType}
    with contextlib.suppress(*_BAD_VALUE):
        if classes == {pl.Series} and len({v.dtype for v in values if v is not None}) == 1:
            return cores.build(values, None)
        if len(classes) == 1 and (dtype := dtypes.SCALARS.get(classes.pop())) is not None:
            return cores.plain(values, type(dtype))
    return None


def as_polars_builds(values: list[Any], dtype: Any) -> pl.Series | None:
    """Its column, unless it has none or a value would be lost to a null."""
    with contextlib.suppress(*_BAD_VALUE, pl.exceptions.PanicException):
        series = cores.build(values, dtype)
        nulls = sum(value is None for value in values) if series.null_count() else 0
        if dtype is None and pl.Object in parts_of(series.dtype):
            return None
        if len(series) == len(values) and (series.null_count() == nulls or dtype == pl.Null):
            return series if dtype is None else series.cast(storage_dtype(dtype))
    return None


def is_array(cls: type) -> bool:
    return cls.__name__ == "ndarray" and cls.__module__ == "numpy"


def without_numpy(value: Any) -> Any:
    if type(value).__module__ != "numpy" or not hasattr(value, "dtype"):
        return value
    temporal = value.dtype.kind in "mM" and value.dtype.str.endswith("[ns]")
    return (value.astype(f"{value.dtype.kind}8[us]") if temporal else value).tolist()


def as_mapping(value: Any) -> Any:
    """The fields of a named tuple or a dataclass. Anything else stays as it is."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value


def _column(values: list[Any], dtype: Any, exact: bool) -> pl.Series:
    base = type(dtype)
    if base is pl.Object:
        return cores.objects(values)
    if pl.Object in parts_of(dtype):
        raise ResultError("Polars cannot hold an object, such as an enum's member, inside a value")
    if isinstance(dtype, pl.BaseExtension):
        storage = dtype.ext_storage()
        return finish(_column(values, storage, exact), storage).ext.to(dtype)
    if base not in (pl.Float64, pl.Binary):  # their constructors take too much
        with contextlib.suppress(*_BAD_VALUE):
            if (series := cores.plain(values, base)) is not None:
                return series
    classes = set(map(type, values)) - {NoneType}
    if base in (pl.List, pl.Array):
        return _lists(values, classes, dtype, exact)
    if any(cls.__module__ == "numpy" for cls in classes):
        values = _without_numpy(values, classes)
        classes = set(map(type, values)) - {NoneType}
    if base is pl.Struct:
        return _structs(values, classes, dtype, exact)
    if len(classes) == 1:
        with contextlib.suppress(*_BAD_VALUE):  # the slow way finds the culprit
            if (series := scalars.at_once(values, classes.pop(), dtype)) is not None:
                return series
    physical, convert = scalars.one_by_one(dtype, exact=exact)
    return pl.Series(_each(convert, values, dtype), dtype=physical).cast(storage_dtype(dtype))


def _without_numpy(values: list[Any], classes: set[type]) -> list[Any]:
    plain = {"float64": float, "float32": float, "int64": int, "int32": int, "bool": bool}
    if len(classes) == 1 and (convert := plain.get(next(iter(classes)).__name__)):
        return [None if value is None else convert(value) for value in values]
    return list(map(without_numpy, values))


def _each(convert: scalars.Convert, values: list[Any], dtype: Any) -> list[Any]:
    """`convert` gives None for a value that does not fit."""
    converted = []
    for index, value in enumerate(values):
        try:
            result = None if value is None else convert(value)
        except _BAD_VALUE:
            result = None
        if result is None and value is not None:
            raise Misfit(index, value, dtype)
        converted.append(result)
    return converted


def _structs(values: list[Any], classes: set[type], dtype: Any, exact: bool) -> pl.Series:
    names = [field.name for field in dtype.fields]
    known = set(names)

    def as_row(value: Any) -> Any:
        value = as_mapping(value)
        if isinstance(value, tuple) or (isinstance(value, list) and not exact):
            value = dict(zip(names, value, strict=True))
        fits = isinstance(value, Mapping) and (not exact or known.issuperset(value))
        return value if fits else None

    plain = classes <= {dict} and (
        not exact or known.issuperset(set().union(*filter(None, values)))
    )
    rows = values if plain else _each(as_row, values, dtype)
    if not names:
        return cores.build([row and {} for row in rows], dtype)
    present = [{} if row is None else row for row in rows] if (gaps := None in rows) else rows
    fields = [
        _column([row.get(name) for row in present], field.dtype, exact).alias(name)
        for name, field in zip(names, dtype.fields, strict=True)
    ]
    structs = pl.DataFrame(fields).to_struct()
    if not gaps:
        return structs
    indices = [None if row is None else index for index, row in enumerate(rows)]
    return structs.gather(pl.Series(indices, dtype=pl.UInt32))


def _lists(values: list[Any], classes: set[type], dtype: Any, exact: bool) -> pl.Series:
    size = getattr(dtype, "size", None)

    def as_list(value: Any) -> Any:
        items = value.to_list() if isinstance(value, pl.Series) else without_numpy(value)
        fits = isinstance(items, list | tuple | range) and size in (None, len(items))
        return items if fits else None

    if size is None and classes and _are_columns(values, classes, dtype.inner, exact):
        with contextlib.suppress(*_BAD_VALUE):
            return cores.build(values, dtype).cast(storage_dtype(dtype))
    rows = values if size is None and classes <= {list, tuple} else _each(as_list, values, dtype)
    offsets = [0, *itertools.accumulate([len(row) if row else 0 for row in rows])]
    try:
        items = _column(list(itertools.chain.from_iterable(filter(None, rows))), dtype.inner, exact)
    except Misfit as misfit:
        misfit.index = bisect.bisect_right(offsets, misfit.index) - 1
        raise
    import pyarrow as pa

    child = None
    with contextlib.suppress(pa.ArrowException, pl.exceptions.PolarsError):  # such as Int128
        child = items.to_arrow() if fits_arrow(items.dtype) else None
    if child is None:
        parts = [items[a:b] for a, b in itertools.pairwise(offsets)]
        rows = [None if row is None else part for row, part in zip(rows, parts, strict=True)]
        return cores.build(rows, storage_dtype(dtype))
    nulls = pl.Series([row is None for row in rows]).to_arrow() if None in rows else None
    bounds = pl.Series(offsets, dtype=pl.Int64).to_arrow()
    return pl.Series(pa.LargeListArray.from_arrays(bounds, child, mask=nulls))


def _are_columns(values: list[Any], classes: set[type], inner: Any, exact: bool) -> bool:
    """Whether they are Series or arrays that can be joined without a look at their items."""
    if classes == {pl.Series}:
        return not exact or all(series.dtype == inner for series in values if series is not None)
    if not all(map(is_array, classes)):
        return False
    samples = {(array.dtype, array.ndim): array for array in values if array is not None}.values()
    return all(array.ndim == 1 and pl.Series(array[:0]).dtype == inner for array in samples)
