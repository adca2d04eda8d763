"""`decimal.Decimal`, for coefficients of up to 38 digits."""

from polars_gpu_udf.compiler.libraries.python.numbers.decimal import (
    arithmetic,
    conversions,
    local_contexts,
    methods,
)

__all__ = ["arithmetic", "conversions", "local_contexts", "methods"]
