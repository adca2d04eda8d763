"""The dtype of an interpreted function's results: from the results, or from its annotation."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime as dt
import inspect
import itertools
import typing
from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.errors import ResultError
from polars_gpu_udf.execute.interpreter import scalars, values
from polars_gpu_udf.polars_compat import series as cores


def annotated(function: Any) -> Any:
    """The dtype that the return annotation names in full, or None."""
    with contextlib.suppress(Exception):  # an annotation is only a hint
        function = getattr(function, "func", function)
        if inspect.isfunction(function) and "return" not in function.__annotations__:
            return None
        annotation = inspect.signature(function).return_annotation
        if isinstance(annotation, str):
            annotation = typing.get_type_hints(function)["return"]
        if (dtype := _of_annotation(annotation)) is not None and dtypes.is_complete(dtype):
            return dtype
    return None


def _of_annotation(annotation: Any) -> Any:
    if not isinstance(annotation, type) or not dataclasses.is_dataclass(annotation):
        return dtypes.of_annotation(annotation)
    hints = typing.get_type_hints(annotation)
    fields = {f.name: _of_annotation(hints[f.name]) for f in dataclasses.fields(annotation)}
    return None if None in fields.values() else pl.Struct(fields)


def widest(found: Iterable[Any]) -> Any:
    """The one dtype that might hold values of all these. Building the column is the proof."""
    distinct = list(dict.fromkeys(found))
    if pl.Object in distinct[:1]:
        return pl.Object()
    try:
        return dtypes.common(distinct)
    except ResultError as error:
        with contextlib.suppress(pl.exceptions.PolarsError):
            frames = [pl.DataFrame(schema={"result": dtype}) for dtype in distinct]
            return pl.concat(frames, how="vertical_relaxed").dtypes[0]
        raise error


def of_results(results: list[Any]) -> Any:
    """It takes a column at a time, so that no Python code runs for each plain value."""
    if len(set(map(type, results))) == 1:
        return _of_class(type(results[0]), results)
    classes = dict.fromkeys(map(type, results))
    classes.pop(NoneType, None)
    return widest(_of_class(cls, [r for r in results if type(r) is cls]) for cls in classes)


def _fit_int64(numbers: list[int]) -> bool:
    with contextlib.suppress(TypeError, OverflowError):
        return cores.plain(numbers, pl.Int64) is not None
    return False


def _of_class(cls: type, results: list[Any]) -> Any:
    first = results[0]
    if issubclass(cls, dt.datetime):
        return dtypes.of_datetime(first.tzinfo)
    if cls is int and not _fit_int64(results):
        return pl.Int128()
    if scalar := next((base for base in cls.__mro__ if base in dtypes.SCALARS), None):
        return dtypes.SCALARS[scalar]
    if scalars.is_decimal(cls):
        return pl.Decimal(38, min(38, scalars.scale_of(scalars.decimal_texts(results))))
    if issubclass(cls, pl.Series):
        return pl.List(widest(series.dtype for series in results))
    if values.is_array(cls) and all(array.ndim == 1 for array in results):
        samples = {array.dtype: array for array in results}.values()
        return pl.List(widest(pl.Series(array).dtype for array in samples))
    if cls.__module__ == "numpy" and hasattr(cls, "dtype"):
        return of_results(list(map(values.without_numpy, results)))
    if dataclasses.is_dataclass(cls) or (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return _of_class(dict, list(map(values.as_mapping, results)))
    if issubclass(cls, Mapping):
        names = dict.fromkeys(itertools.chain.from_iterable(results))
        if not all(isinstance(name, str) for name in names):
            raise ResultError("a dict becomes a Struct only if its keys are strings")
        return pl.Struct({name: of_results([row.get(name) for row in results]) for name in names})
    if issubclass(cls, tuple) and len(set(map(len, results))) == 1:
        return dtypes.of_tuple([of_results(list(items)) for items in zip(*results, strict=True)])
    if issubclass(cls, list | tuple | range):
        return pl.List(of_results(list(itertools.chain.from_iterable(results))))
    return cores.build([first], None).dtype
