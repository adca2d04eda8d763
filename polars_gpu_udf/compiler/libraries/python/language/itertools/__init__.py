"""`itertools`. Those that check their arguments do so before the first item."""

from polars_gpu_udf.compiler.libraries.python.language.itertools import choices, endless, streams

__all__ = ["choices", "endless", "streams"]
