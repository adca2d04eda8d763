"""pandas, as it is used on single values."""

from polars_gpu_udf.compiler.libraries.others.pandas import making, scalars, timedeltas, timestamps

__all__ = ["making", "scalars", "timedeltas", "timestamps"]
