"""Why a call's rows stay with Polars, in the report's words."""

from __future__ import annotations

from collections.abc import Iterable

from polars_gpu_udf.acceleration.guards import NoCheck
from polars_gpu_udf.errors import CompileError, DeviceError

OVERDUE = "translating it takes longer than this call could repay; `gu.compile` does it beforehand"
NO_FASTER = "compiled, it was no faster, as when each call must check a large table again"
VECTORISED = "it works on whole columns already, so compiling would gain nothing"


class MayHaveEffects(Exception):
    """These branches do not compile. They may have effects, and this call could repeat rows."""


class Inexact(Exception):
    """These operations may differ in the last bits, so answers would depend on the frame's size."""


class Vectorised(Exception):
    """The function has no work for each row that Python does."""


class BuildFailed(Exception):
    """A worker process could not make machine code of the kernel."""


def of_branches(branches: Iterable[object]) -> list[str]:
    return [f"{why}; the rows that reach it run in Python" for why in branches]


def describe(problem: Exception) -> list[str]:
    if isinstance(problem, CompileError) and problem.blockers:
        return [f"{blocker}; {blocker.hint}" for blocker in problem.blockers]
    if isinstance(problem, MayHaveEffects):
        return [f"{why}; `gpu_udf.map` would compile the rest" for why in problem.args]
    if isinstance(problem, Inexact):
        return [
            f"{what} may differ in its last bits; `gpu_udf.map` would compile it"
            for what in problem.args
        ]
    if isinstance(problem, Vectorised):
        return [VECTORISED]
    if isinstance(problem, NoCheck):
        return [f"Polars has rules of its own for {problem}"]
    if isinstance(problem, BuildFailed | DeviceError):
        return [f"its kernel could not be built or loaded: {problem}"]
    return [f"compiled, it raised where Polars does not: {type(problem).__name__}: {problem}"]
