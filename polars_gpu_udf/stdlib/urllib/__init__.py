"""`urllib.parse`, which only reads and writes text."""

from polars_gpu_udf.stdlib.urllib import queries, urls

__all__ = ["queries", "urls"]
