"""`json.loads` and `json.dumps`."""

from polars_gpu_udf.compiler.libraries.python.formats.json import containers, dumps, loads

__all__ = ["containers", "dumps", "loads"]
