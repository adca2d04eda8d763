"""`math`. On the CPU it has the interpreter's bits."""

from polars_gpu_udf.stdlib.math import functions, gamma

__all__ = ["functions", "gamma"]
