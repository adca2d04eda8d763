"""NumPy's scalars, its arrays of one dimension, and matrices as far as rows of those.

The dtype of a result comes from NumPy's own rules. A row on which NumPy would raise is left to it.
"""

from polars_gpu_udf.stdlib.numpy import (
    algebra,
    arrays,
    editing,
    making,
    reductions,
    scalars,
    searching,
    statistics,
    transforms,
    ufuncs,
)

__all__ = [
    "algebra",
    "arrays",
    "editing",
    "making",
    "reductions",
    "scalars",
    "searching",
    "statistics",
    "transforms",
    "ufuncs",
]
