"""Run your own Python functions over Polars columns on the GPU, with Python's answers.

Importing this package adds `.gpu_udf` to expressions and Series. It loads neither numba nor CUDA.
"""

from polars_gpu_udf.api.ahead import clear_cache, compile, reset
from polars_gpu_udf.api.expr import map
from polars_gpu_udf.api.external import external
from polars_gpu_udf.config import Config
from polars_gpu_udf.counters import reset_stats, stats
from polars_gpu_udf.errors import CompileError, DeviceError, FallbackWarning, GpuUdfError

__version__ = "0.1.0"

__all__ = [
    "CompileError",
    "Config",
    "DeviceError",
    "FallbackWarning",
    "GpuUdfError",
    "clear_cache",
    "compile",
    "external",
    "map",
    "reset",
    "reset_stats",
    "stats",
]
