"""NumPy's scalars, and its arrays of one or two dimensions.

The dtype of a result comes from NumPy's own rules. A row on which NumPy would raise is left to it.
"""

from polars_gpu_udf.compiler.libraries.numpy import (
    algebra,
    arrays,
    business_days,
    convolutions,
    durations,
    editing,
    fitting,
    joining,
    machine,
    making,
    reductions,
    scalars,
    searching,
    shapes,
    statistics,
    transforms,
    ufuncs,
)

__all__ = [
    "algebra",
    "arrays",
    "business_days",
    "convolutions",
    "durations",
    "editing",
    "fitting",
    "joining",
    "machine",
    "making",
    "reductions",
    "scalars",
    "searching",
    "shapes",
    "statistics",
    "transforms",
    "ufuncs",
]
