"""pandas, as it is used on single values."""

from polars_gpu_udf.compiler.libraries.others.pandas import (
    lookups,
    making,
    scalars,
    timedeltas,
    timestamps,
)

__all__ = ["lookups", "making", "scalars", "timedeltas", "timestamps"]
