"""Polars' Series, as `map_elements` passes a List or Array value, and its DataFrame.

The dtype of a result comes from Polars itself, by trying the operation on a sample. Its values
follow Polars' kernels, roundings included. A row on which Polars would raise is left to it.
"""

from polars_gpu_udf.compiler.libraries.polars import (
    arithmetic,
    dtypes,
    elementwise,
    frames,
    making,
    moments,
    ordering,
    reductions,
    repeats,
    results,
    rolling,
    series,
    smoothing,
    structs,
    temporals,
    texts,
    unordered,
    windows,
)

__all__ = [
    "arithmetic",
    "dtypes",
    "elementwise",
    "frames",
    "making",
    "moments",
    "ordering",
    "reductions",
    "repeats",
    "results",
    "rolling",
    "series",
    "smoothing",
    "structs",
    "temporals",
    "texts",
    "unordered",
    "windows",
]
