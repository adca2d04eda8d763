"""Polars' DataFrame, as `map_groups` passes a group, and the expressions that its methods take.

A frame's columns are Series, and an expression is worked out with their stand-ins. Names and dtypes
are settled during translation, by asking Polars. Only the number of rows varies.
"""

from polars_gpu_udf.compiler.libraries.polars.frames import (
    expressions,
    groups,
    making,
    ordering,
    partitions,
    projections,
    reading,
    sampling,
    selections,
    shorthands,
    stacking,
)

__all__ = [
    "expressions",
    "groups",
    "making",
    "ordering",
    "partitions",
    "projections",
    "reading",
    "sampling",
    "selections",
    "shorthands",
    "stacking",
]
