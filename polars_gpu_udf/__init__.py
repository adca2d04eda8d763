"""Run your own Python functions over Polars columns on the GPU, with Python's answers.

Importing this package adds `.gpu_udf` to expressions and Series. The compiler and the runner are
imported when they are first needed.
"""

import importlib
from typing import TYPE_CHECKING

from polars_gpu_udf.api.accelerate import accelerate
from polars_gpu_udf.api.accelerate import load_ipython_extension as load_ipython_extension
from polars_gpu_udf.api.accelerate import unload_ipython_extension as unload_ipython_extension
from polars_gpu_udf.api.expr import map
from polars_gpu_udf.config import Config
from polars_gpu_udf.counters import Stats, reset_stats, stats
from polars_gpu_udf.errors import (
    CompileError,
    DeviceError,
    FallbackWarning,
    GpuUdfError,
)

if TYPE_CHECKING:
    from polars_gpu_udf.api.ahead import Compiled, clear_cache, compile, reset
    from polars_gpu_udf.api.explain import explain
    from polars_gpu_udf.api.external import external
    from polars_gpu_udf.api.persist import persist

__version__ = "0.1.0"

__all__ = [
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
    "persist",
    "reset",
    "reset_stats",
    "stats",
]

_LATER = dict.fromkeys(("Compiled", "clear_cache", "compile", "reset"), "ahead")
_LATER |= {"explain": "explain", "external": "external", "persist": "persist"}

if not TYPE_CHECKING:  # or type checkers would take any name

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.api.{_LATER[name]}"), name)

    def __dir__():
        return __all__
