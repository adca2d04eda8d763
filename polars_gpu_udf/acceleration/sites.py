"""The open blocks of `accelerate`, and what happens to a call while there is one."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

import polars as pl

from polars_gpu_udf import config, counters
from polars_gpu_udf.acceleration import chunks, clock, obstacles, policy
from polars_gpu_udf.acceleration.accounts import everyone
from polars_gpu_udf.acceleration.calls import Call
from polars_gpu_udf.acceleration.report import Report, Site
from polars_gpu_udf.compiler.refusals import Overdue
from polars_gpu_udf.execute.interpreter.failures import name_of

CallSite = tuple[str, int]

_EXAMINING = 1.0  # the seconds for which a report may translate one function

reports: list[Report] = []
policies: dict[Any, policy.SitePolicy] = {}
_UNASKED = policy.SitePolicy()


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
    name, site = _site_of(call, place)
    key = site, *call.inputs, str(call.return_dtype)
    site_policy = policies.get(key) or policies.setdefault(key, policy.SitePolicy())
    tally, span = policy.Tally(), clock.Span()
    try:
        with span:
            return site_policy.run(call, tally)
    finally:
        _record(call, (name, site), site_policy, tally.rows, span.seconds, tally.compiling.seconds)


def run_in_polars(call: Call, place: CallSite, span: clock.Span) -> Any:
    """For a call that is known to be too brief to compile, and so costs less than deciding."""
    try:
        with span:
            return call.interpreted()
    finally:
        if reports:
            _record(call, _site_of(call, place), _UNASKED, {}, span.seconds, 0.0)


def _site_of(call: Call, place: CallSite) -> tuple[str, tuple[CallSite, Any]]:
    """The function's name, and what tells its row of a report from the others."""
    function = getattr(call.function, "func", call.function)
    name, code = name_of(function), getattr(function, "__code__", None)
    return name, (place, code if isinstance(code, types.CodeType) else name)


def _record(
    call: Call,
    named: tuple[str, tuple[CallSite, Any]],
    site_policy: policy.SitePolicy,
    rows: dict[str, int],
    seconds: float,
    compiling: float,
) -> None:
    name, site = named
    if in_python := call.rows - sum(rows.values()):
        running = 0 if rows else seconds
        counters.add(None, name, rows_python=in_python - call.rerun, run_seconds=running)
        rows["python"] = in_python

    def describe() -> Site:
        return Site(*site[0], name, functools.partial(_blockers, call.without_data()))

    for report in tuple(reports):
        report._add(site, describe, site_policy, rows, call.rerun, seconds, compiling)


def forget() -> None:
    """The last block has ended. Builds that are under way go on, for the next."""
    for site_policy in tuple(policies.values()):
        site_policy.release()
    policies.clear()
    chunks.forget()
    everyone.seconds = everyone.wasted = everyone.saved = 0.0
    if (background := sys.modules.get("polars_gpu_udf.cache.background")) is not None:
        background.dismiss()


def _blockers(call: Call) -> list[str]:
    from polars_gpu_udf.acceleration import compiled, runners
    from polars_gpu_udf.cache import programs

    hook = programs.on_translating.set(lambda: _EXAMINING)
    try:
        kernel = call.unchecked() if call.return_dtype is None else call.kernel(pl.Null)
        request = runners.request_for(kernel, call.inputs, config.current())
        program = compiled.plan_for(call, request, gpu=False).program
        if program.inexact and not compiled.find_gpu(request.settings):
            raise obstacles.Inexact(*program.inexact)
    except Overdue:
        return [obstacles.OVERDUE]
    except Exception as problem:
        return obstacles.describe(problem)
    finally:
        programs.on_translating.reset(hook)
    return obstacles.of_branches(program.interpreted)
