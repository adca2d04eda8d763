"""`functools`."""

from polars_gpu_udf.compiler.libraries.python.language.functools import caches, calls

__all__ = ["caches", "calls"]

_RELATIONS = "lt", "le", "gt", "ge"  # of which `total_ordering` works out each from another
FROM_BYTECODE = tuple(f"functools:_{a}_from_{b}" for a in _RELATIONS for b in _RELATIONS)
