"""Run your own Python functions over Polars columns on the GPU, with Python's answers.

Importing this package adds `.gpu_udf` to expressions and Series. It loads neither numba nor CUDA.
"""

from polars_gpu_udf.api.accelerate import accelerate
from polars_gpu_udf.api.accelerate import load_ipython_extension as load_ipython_extension
from polars_gpu_udf.api.accelerate import unload_ipython_extension as unload_ipython_extension
from polars_gpu_udf.api.ahead import Compiled, clear_cache, compile, reset
from polars_gpu_udf.api.explain import explain
from polars_gpu_udf.api.expr import map
from polars_gpu_udf.api.external import external
from polars_gpu_udf.config import Config
from polars_gpu_udf.counters import Stats, reset_stats, stats
from polars_gpu_udf.errors import (
    AmbiguityWarning,
    CompileError,
    DeviceError,
    FallbackWarning,
    GpuUdfError,
)

__version__ = "0.1.0"

__all__ = [
    "AmbiguityWarning",
    "CompileError",
    "Compiled",
    "Config",
    "DeviceError",
    "FallbackWarning",
    "GpuUdfError",
    "Stats",
    "accelerate",
    "clear_cache",
    "compile",
    "explain",
    "external",
    "map",
    "reset",
    "reset_stats",
    "stats",
]
