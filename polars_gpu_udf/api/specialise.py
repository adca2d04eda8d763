"""From a function and its input dtypes to a program, or to the reasons why there is none."""

from __future__ import annotations

import contextlib
import dataclasses
import linecache
import re
import time
import types
from collections.abc import Sequence
from typing import Any

from polars_gpu_udf import counters
from polars_gpu_udf.api import seen
from polars_gpu_udf.api.options import Options
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import CompileError, DeviceError, GpuUdfError
from polars_gpu_udf.execute.interpreter import inference
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.execute.interpreter.rows import is_list
from polars_gpu_udf.frontend.stops import NeedsDtype, Unsupported
from polars_gpu_udf.ir import externals
from polars_gpu_udf.ir.dtypes import is_complete
from polars_gpu_udf.ir.program import Program, Signature

_WITH_LISTS = 'pass lists="list", with which it compiles'


class DoesNotCompile(CompileError):
    """The interpreter could still run it. `dtype` is its results', if that is known even so."""

    dtype: Any = None
    needs_dtype = False  # it would compile with a `return_dtype`

    def public(self, advice: str = "") -> CompileError:
        return CompileError(f"{self}{advice}", blockers=self.blockers)


def _refusal(function: Any, problem: Unsupported) -> DoesNotCompile:
    code = getattr(function, "__code__", None)
    if not problem.places and isinstance(code, types.CodeType):
        problem.places.append((code.co_filename, code.co_firstlineno))
    blockers = problem.blockers
    more = f" (and {len(blockers) - 1} more; `explain` lists all)" if len(blockers) > 1 else ""
    message = f"`{name_of(function)}` does not compile: {problem}{more}"
    if problem.hint == _WITH_LISTS:
        message += ' (it does with lists="list")'
    error = DoesNotCompile(message, blockers=blockers)
    error.dtype, error.needs_dtype = problem.return_dtype, isinstance(problem, NeedsDtype)
    return error


def _works_on_lists(function: Any, signature: Signature, settings: Settings) -> bool:
    from polars_gpu_udf.cache import programs

    if getattr(function, "__globals__", {}).get("__name__", "").startswith("polars_gpu_udf."):
        return False  # it wraps the user's, for a call that has no `lists`
    with contextlib.suppress(Exception):
        on_lists = dataclasses.replace(signature, series=False)
        return not programs.program_for(function, on_lists, cache=settings.cache)[0].always_raises
    return False


def specialise(
    function: Any,
    dtypes: Sequence[Any],
    dtype: Any,
    options: Options,
    settings: Settings,
    *,
    gpu: bool,
    assumed: bool = False,
) -> tuple[Program, tuple[int, ...]]:
    """The function's program and parameters. Raises `DoesNotCompile` if it has none."""
    if dtype is None and isinstance(function, externals.External):
        dtype = function.return_dtype
    null_on_error, series = options.on_error == "null", options.as_series(settings)
    series &= any(map(is_list, dtypes))
    signature = Signature(
        tuple(dtypes), dtype, options.skip_nulls, null_on_error, gpu, series, assumed
    )
    start = time.perf_counter()
    try:
        from polars_gpu_udf.cache import programs  # the front end takes a while to import

        if series and options.pass_name:
            raise Unsupported("`pass_name=True`", "capture the name, or pass it as a literal")
        program, parameters = programs.program_for(function, signature, cache=settings.cache)
        if series and program.always_raises and _works_on_lists(function, signature, settings):
            raise Unsupported("using a Series as if it were a list")
    except Unsupported as problem:
        if series and _works_on_lists(function, signature, settings):
            problem.hint, problem.others = _WITH_LISTS, []
        raise _refusal(function, problem) from None
    except GpuUdfError:
        raise
    except Exception as bug:
        failure = Unsupported(f"code on which the front end fails with {bug!r}", "please report it")
        raise _refusal(function, failure) from bug
    finally:
        counters.add(None, translate_seconds=time.perf_counter() - start)
    if program.needs_device and not gpu:
        raise DeviceError(externals.needs_gpu(program.needs_device))
    seen.note(function)
    return program, parameters


def ahead_of_data(
    function: Any, inputs: Sequence[Any], dtype: Any, *details: Any, gpu: bool
) -> Program:
    """What an expression would run. Where only the data can tell the dtype, its annotation does."""
    try:
        return specialise(function, inputs, dtype, *details, gpu=gpu)[0]
    except DoesNotCompile as refusal:
        dtype = inference.annotated(function) if refusal.needs_dtype else None
        if dtype is None or not is_complete(dtype):
            raise
    return specialise(function, inputs, dtype, *details, gpu=gpu, assumed=True)[0]


def only_raises(function: Any, error: str) -> str:
    """The warning for a function that has no result for any row."""
    place = re.search(r" at (.+):(\d+)$", error)
    source = linecache.getline(place[1], int(place[2])).strip() if place else ""
    return f"`{name_of(function)}` can only raise: {error}" + (f" (`{source}`)" if source else "")
