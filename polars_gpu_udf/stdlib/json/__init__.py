"""`json.loads` and `json.dumps`."""

from polars_gpu_udf.stdlib.json import containers, dumps, loads

__all__ = ["containers", "dumps", "loads"]
