"""Run your own Python functions over Polars columns on the GPU, with Python's answers.

Importing this package adds `.gpu_udf` to expressions, Series and frames. The compiler and the
runner are imported when they are first needed.
"""

import importlib
from typing import TYPE_CHECKING

from polars_gpu_udf.acceleration import accelerate
from polars_gpu_udf.acceleration import load_ipython_extension as load_ipython_extension
from polars_gpu_udf.acceleration import unload_ipython_extension as unload_ipython_extension
from polars_gpu_udf.acceleration.report import Report
from polars_gpu_udf.api.expressions import map
from polars_gpu_udf.api.groups import fold, map_batches, scan
from polars_gpu_udf.config import Config
from polars_gpu_udf.counters import Stats, reset_stats, stats
from polars_gpu_udf.errors import CompileError, DeviceError, FallbackWarning, GpuUdfError

if TYPE_CHECKING:
    from polars_gpu_udf.api.compile import Compiled, compile
    from polars_gpu_udf.api.device_columns import DeviceColumn, map_to_device
    from polars_gpu_udf.api.explain import Explanation, explain
    from polars_gpu_udf.api.external import external
    from polars_gpu_udf.api.persist import persist
    from polars_gpu_udf.api.register import register, unregister
    from polars_gpu_udf.api.reset import clear_cache, reset
    from polars_gpu_udf.api.verify import verify
    from polars_gpu_udf.compiler.refusals import Blocker

__version__ = "0.1.0"

__all__ = [
    "Blocker",
    "CompileError",
    "Compiled",
    "Config",
    "DeviceColumn",
    "DeviceError",
    "Explanation",
    "FallbackWarning",
    "GpuUdfError",
    "Report",
    "Stats",
    "accelerate",
    "clear_cache",
    "compile",
    "explain",
    "external",
    "fold",
    "map",
    "map_batches",
    "map_to_device",
    "persist",
    "register",
    "reset",
    "reset_stats",
    "scan",
    "stats",
    "unregister",
    "verify",
]

# The module of each name that is imported when it is first used
_LATER = {name: f"api.{name}" for name in ("compile", "explain", "external", "persist", "reset")}
_LATER |= {"Compiled": "api.compile", "Explanation": "api.explain", "clear_cache": "api.reset"}
_LATER |= dict.fromkeys(("DeviceColumn", "map_to_device"), "api.device_columns")
_LATER |= {"register": "api.register", "unregister": "api.register", "verify": "api.verify"}
_LATER |= {"Blocker": "compiler.refusals"}

if not TYPE_CHECKING:  # or type checkers would take any name

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LATER[name]}"), name)

    def __dir__():
        return __all__
