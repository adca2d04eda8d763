"""`functools`."""

from polars_gpu_udf.compiler.libraries.python.language.functools import caches, calls

__all__ = ["caches", "calls"]
