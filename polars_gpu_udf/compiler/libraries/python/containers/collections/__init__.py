"""`collections`. Named tuples are with the tuples."""

from polars_gpu_udf.compiler.libraries.python.containers.collections import (
    counters,
    deques,
    mappings,
)

__all__ = ["counters", "deques", "mappings"]

FROM_BYTECODE = ("collections.abc", "collections:ChainMap", "collections:UserDict")
