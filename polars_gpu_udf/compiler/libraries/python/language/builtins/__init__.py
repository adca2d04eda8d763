"""The built-in functions that work on any type."""

from polars_gpu_udf.compiler.libraries.python.language.builtins import iterables, objects, sorting

__all__ = ["iterables", "objects", "sorting"]
