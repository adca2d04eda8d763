"""`functools`."""

from polars_gpu_udf.stdlib.functools import caches, calls

__all__ = ["caches", "calls"]
