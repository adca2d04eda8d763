"""Compiling ahead of time, and forgetting what was compiled."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf import config, counters, display
from polars_gpu_udf.api import engines
from polars_gpu_udf.api.options import OnError, Options
from polars_gpu_udf.api.specialise import DoesNotCompile, ahead_of_data, only_raises
from polars_gpu_udf.cache import disk as disk_cache
from polars_gpu_udf.cache import kernels, programs
from polars_gpu_udf.config import Engine, Lists
from polars_gpu_udf.errors import UsageError, warn
from polars_gpu_udf.execute import loading
from polars_gpu_udf.execute.device import context
from polars_gpu_udf.execute.device.devices import host
from polars_gpu_udf.execute.interpreter.failures import name_of

if TYPE_CHECKING:
    from polars_gpu_udf.api.expr import ReturnDtype


@dataclass(frozen=True, repr=False)
class Compiled:
    """What `compile` made. `ptx` and `cubin` are None if it was made for the CPU."""

    return_dtype: pl.DataType
    ptx: str | None
    cubin: bytes | None
    _report: tuple[tuple[str, str], ...]

    def __repr__(self) -> str:
        return display.as_text(self._report)

    def _repr_html_(self) -> str:
        return display.as_html(self._report)


def compile(
    function: Callable[..., Any],
    *dtypes: Any,
    arch: str | None = None,
    return_dtype: ReturnDtype = None,
    skip_nulls: bool = True,
    engine: Engine | None = None,
    on_error: OnError = "raise",
    lists: Lists | None = None,
) -> Compiled:
    """Compile a function for some input dtypes now, so that queries find it in the caches.

    It takes the options of `map`. A function that does not compile raises `CompileError`.

    Parameters
    ----------
    arch
        A GPU architecture, such as "sm_90". With it, no GPU is needed.

    Examples
    --------
    >>> gu.compile(lambda a, b: a / b, pl.Int64, pl.Int64).return_dtype
    Float64
    """
    options = Options.parse(function, return_dtype, skip_nulls, engine, on_error, lists)
    (inputs, dtype), settings = options.for_dtypes(dtypes, "compile"), config.current()
    if arch is not None and not re.fullmatch(r"sm_\d{2,3}[af]?", str(arch)):
        raise UsageError(f'`arch` must name a GPU architecture, such as "sm_90", not {arch!r}')
    if arch is not None and engine in ("cpu", "python"):
        raise UsageError(f"`arch` is for the GPU, so it cannot go with engine={engine!r}")
    device = host() if arch else engines.choose_device(engine or settings.engine, settings)
    gpu, start = bool(arch) or device.engine == "gpu", time.perf_counter()
    token = counters.planning.set(name_of(function))
    try:
        program = ahead_of_data(function, inputs, dtype, options, settings, gpu=gpu)
        if (error := program.always_raises) is not None:
            warn(UserWarning(only_raises(function, error)))
        binary = kernels.binary_for(program, arch or device.target, settings, device.id)
    except DoesNotCompile as refusal:
        raise refusal.public() from refusal.__cause__
    finally:
        counters.planning.reset(token)
    report = (
        ("compiled", name_of(function)),
        ("takes", ", ".join(map(str, inputs))),
        ("returns", str(program.output.dtype)),
        ("target", (arch or device.target) if gpu else "this CPU"),
        ("code", f"{len(binary.code):,} bytes"),
        ("tables", f"{len(program.constants.data):,} bytes"),
        *(("interpreted", why) for why in program.interpreted),
        ("took", f"{time.perf_counter() - start:.3f} s"),
    )
    return Compiled(program.output.dtype, binary.ptx or None, binary.code if gpu else None, report)


def clear_cache(disk: bool = False) -> None:
    """Forget compiled and loaded kernels, for expressions that were built earlier too.

    With `disk`, also remove those in the disk cache. Queries that are running are not disturbed.
    """
    programs.clear()
    kernels.clear()
    loading.clear()
    if disk:
        disk_cache.shrink(config.current().cache_folder, 0)


def reset(disk: bool = False) -> None:
    """`clear_cache` and `reset_stats`, and free pooled memory. Earlier results stay valid."""
    clear_cache(disk)
    for device in (host(), *context.living()):
        device.release_idle()
    counters.reset_stats()
