"""Compiling ahead of time."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf import config, counters, display
from polars_gpu_udf.cache import kernels
from polars_gpu_udf.config import Engine, Lists
from polars_gpu_udf.errors import UsageError, warn
from polars_gpu_udf.execute.device.devices import host
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.planning import engines
from polars_gpu_udf.planning.options import OnError, Options
from polars_gpu_udf.planning.plans import DoesNotCompile, only_raises, plan_call
from polars_gpu_udf.planning.requests import NO_STATE, describe

if TYPE_CHECKING:
    from polars_gpu_udf.polars_compat.annotations import ReturnDtype


@dataclass(frozen=True, repr=False)
class Compiled:
    """What `compile` made. It prints as a short report.

    Attributes
    ----------
    return_dtype
        The result's dtype.
    ptx
        The kernel in NVIDIA's assembly language, or None if it was made for the CPU.
    cubin
        The kernel's machine code, or None if it was made for the CPU.
    """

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
    initial: Any = NO_STATE,
) -> Compiled:
    """Compile a function for some input dtypes now, so that queries find it in the caches.

    Parameters
    ----------
    function
        The function that you will pass to `map`.
    *dtypes
        The dtype of each argument. For an integer literal, give `pl.Int64`.
        A Series of `map_batches` is a List. For `map_groups`, give the frame or its schema.
    arch
        A GPU architecture, such as "sm_90". With it, no GPU is needed.
    return_dtype, skip_nulls, engine, on_error, lists
        As for `map`. Give those that your queries will have.
    initial
        The first state, if the function is the step of a `scan`.

    Returns
    -------
    Compiled

    Raises
    ------
    CompileError
        If the function does not compile.

    Examples
    --------
    >>> gu.compile(lambda a, b: a / b, pl.Int64, pl.Int64).return_dtype
    Float64
    """
    options = Options.parse(function, return_dtype, skip_nulls, engine, on_error, lists)
    call, settings = describe(function, dtypes, initial, options, "compile"), config.current()
    if arch is not None and not re.fullmatch(r"sm_\d{2,3}[af]?", str(arch)):
        raise UsageError(f'`arch` must name a GPU architecture, such as "sm_90", not {arch!r}')
    if arch is not None and engine in ("cpu", "python"):
        raise UsageError(f"`arch` is for the GPU, so it cannot go with engine={engine!r}")
    device = host() if arch else engines.choose_device(engine or settings.engine, settings)
    gpu, start = bool(arch) or device.engine == "gpu", time.perf_counter()
    token = counters.planning.set(name_of(function))
    try:
        program = plan_call(call.request, gpu=gpu).program
        if (error := program.always_raises) is not None:
            warn(UserWarning(only_raises(function, error)))
        binary = kernels.binary_for(program, arch or device.target, settings, device.id)
    except DoesNotCompile as refusal:
        raise refusal.public() from refusal.__cause__
    finally:
        counters.planning.reset(token)
    dtype = call.returns(program.output.dtype)
    report = (
        ("compiled", name_of(function)),
        ("takes", call.takes),
        ("returns", str(dtype)),
        ("target", (arch or device.target) if gpu else "this CPU"),
        ("code", f"{len(binary.code):,} bytes"),
        ("tables", f"{len(program.constants.data):,} bytes"),
        *(("interpreted", str(why)) for why in program.interpreted),
        ("took", f"{time.perf_counter() - start:.3f} s"),
    )
    return Compiled(dtype, binary.ptx or None, binary.code if gpu else None, report)
