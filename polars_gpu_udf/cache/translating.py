"""A new translation, with the captured scalars that are known to change as parameters."""

from __future__ import annotations

import contextlib
import copy
import time
from typing import Any

from polars_gpu_udf import config
from polars_gpu_udf.cache import history
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.ir.program import Program, Signature
from polars_gpu_udf.compiler.refusals import Overdue, Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES
from polars_gpu_udf.compiler.translation import translate

_MAX_RETRIES = 4
_OVERFLOWING = ROUTINES[numbers.power], ROUTINES[primitives.shift_left]


def _gives_up_sooner(general: Program, exact: Program, record: reads.Reads) -> bool:
    """Unlike a constant, a parameter cannot be a negative exponent or make a mask of 64 bits."""

    def risks(program: Program) -> int:
        return sum(action in _OVERFLOWING for action in program.kernel.actions())

    values = (record.objects[index] for index in list(record.scalars) if record.changes(index))
    is_unusual = any(type(value) is int and not 0 <= value <= 18 for value in values)
    return is_unusual and risks(general) > risks(exact)


def _generalise(
    exact: Program, record: reads.Reads, signature: Signature, changing: frozenset[str]
) -> tuple[Program, reads.Reads]:
    """The program with the scalars that change as parameters, but for those that it must know."""
    fewer = [changing - {name} for name in sorted(changing)[:_MAX_RETRIES]]
    for names in filter(None, [changing, *fewer]):
        attempt = reads.Reads(record.objects[0], names, record.deadline)
        with contextlib.suppress(Exception, Overdue):  # whatever happens, `exact` is right
            general = translate(attempt, signature)
            is_alike = general.output.dtype == exact.output.dtype
            is_alike &= general.interpreted == exact.interpreted
            if is_alike and not _gives_up_sooner(general, exact, attempt):
                return general, attempt
    return exact, record


def run(
    function: Any, signature: Signature, seconds: float, *, generalises: bool
) -> tuple[reads.Reads, Program | Unsupported]:
    """Raises `Overdue` after those seconds."""
    record = reads.Reads(function, deadline=time.thread_time() + seconds)
    try:
        program = translate(record, signature)
    except Unsupported as problem:
        return record, copy.copy(problem)  # without the traceback, which holds the user's objects
    if generalises:
        changing = history.changing(record, config.current())
        program, record = _generalise(program, record, signature, changing)
    return record, program
