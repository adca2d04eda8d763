"""`urllib.parse`, which only reads and writes text."""

from polars_gpu_udf.compiler.libraries.python.addresses.urllib import queries, urls

__all__ = ["queries", "urls"]
