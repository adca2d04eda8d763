"""`math`. On the CPU it has the interpreter's bits."""

from polars_gpu_udf.compiler.libraries.python.numbers.math import functions, gamma

__all__ = ["functions", "gamma"]
