"""The open blocks of `accelerate`, and what happens to a call while there is one."""

from __future__ import annotations

import functools
import sys
import time
import types
from typing import Any

from polars_gpu_udf import config, counters
from polars_gpu_udf.api.accelerate import policy
from polars_gpu_udf.api.accelerate.calls import Call
from polars_gpu_udf.api.accelerate.report import Report, Site
from polars_gpu_udf.execute.interpreter.failures import name_of

Place = tuple[str, int]

reports: list[Report] = []
accounts: dict[Any, policy.Account] = {}


def caller(function: Any) -> Place:
    """The user's line that called the replaced method, or in Polars' threads, the function's."""
    frame, code = sys._getframe(2), getattr(function, "__code__", None)
    while frame.f_globals.get("__name__", "").startswith(("polars.", "polars_gpu_udf.")):
        if frame.f_back is None:
            return (code.co_filename, code.co_firstlineno) if code else ("<Polars>", 0)
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def run(call: Call, place: Place) -> Any:
    if not reports:  # an expression has outlived its block
        return call.interpreted()
    function, start = getattr(call.function, "func", call.function), time.perf_counter()
    name, code = name_of(function), getattr(function, "__code__", None)
    site = place, code if isinstance(code, types.CodeType) else name
    key = site, *call.inputs, str(call.return_dtype)
    account = accounts.get(key) or accounts.setdefault(key, policy.Account())
    engine = "python"
    try:
        result, engine = account.run(call)
        return result
    finally:
        seconds = time.perf_counter() - start
        if engine == "python":
            counters.add(None, name, rows_python=call.rows, run_seconds=seconds)

        def describe() -> Site:
            return Site(*place, name, functools.partial(_blockers, account, call.without_data()))

        for report in tuple(reports):
            report._add(site, describe, engine, call.rows, seconds)


def _blockers(account: policy.Account, call: Call) -> list[str]:
    from polars_gpu_udf.api.accelerate import compiled

    try:
        compiled.translate(call, call.unchecked(), config.current())
    except Exception as problem:
        return policy.describe(problem)
    return account.obstacles
