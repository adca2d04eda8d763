"""The open blocks of `accelerate`, and what happens to a call while there is one."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

import polars as pl

from polars_gpu_udf import config, counters
from polars_gpu_udf.acceleration import clock, policy
from polars_gpu_udf.acceleration.calls import Call
from polars_gpu_udf.acceleration.report import Report, Site
from polars_gpu_udf.execute.interpreter.failures import name_of

CallSite = tuple[str, int]

reports: list[Report] = []
policies: dict[Any, policy.SitePolicy] = {}


def caller(function: Any) -> CallSite:
    """The user's line that called the replaced method, or in Polars' threads, the function's."""
    frame, code = sys._getframe(2), getattr(function, "__code__", None)
    while frame.f_globals.get("__name__", "").startswith(("polars.", "polars_gpu_udf.")):
        if frame.f_back is None:
            return (code.co_filename, code.co_firstlineno) if code else ("<Polars>", 0)
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def run(call: Call, place: CallSite) -> Any:
    if not reports:  # an expression has outlived its block
        return call.interpreted()
    function = getattr(call.function, "func", call.function)
    name, code = name_of(function), getattr(function, "__code__", None)
    site = place, code if isinstance(code, types.CodeType) else name
    key = site, *call.inputs, str(call.return_dtype)
    site_policy = policies.get(key) or policies.setdefault(key, policy.SitePolicy())
    engine, start = "python", clock.start()
    try:
        result, engine = site_policy.run(call)
        return result
    finally:
        seconds = clock.stop(start)
        if engine == "python":
            counters.add(None, name, rows_python=call.rows, run_seconds=seconds)

        def describe() -> Site:
            return Site(
                *place, name, functools.partial(_blockers, site_policy, call.without_data())
            )

        for report in tuple(reports):
            report._add(site, describe, engine, call.rows, seconds)


def _blockers(site_policy: policy.SitePolicy, call: Call) -> list[str]:
    from polars_gpu_udf.acceleration import compiled

    try:
        kernel = call.unchecked() if call.return_dtype is None else call.kernel(pl.Null)
        compiled.translate(call, kernel, config.current())
    except Exception as problem:
        return policy.describe(problem)
    return site_policy.obstacles
