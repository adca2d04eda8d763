"""Translations, each kept with the looks at the outside world that it depended on."""

from __future__ import annotations

import contextlib
import copy
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf import config
from polars_gpu_udf.cache import history
from polars_gpu_udf.cache.memory import Lru
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.guards.watch import Watch
from polars_gpu_udf.compiler.ir.program import Program, Signature
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES
from polars_gpu_udf.compiler.translation import translate

_MAX_ENTRIES, _MAX_BYTES, _MAX_PER_FUNCTION = 256, 512 * 2**20, 8
_MAX_RETRIES = 4
_OVERFLOWING = ROUTINES[numbers.power], ROUTINES[primitives.shift_left]


@dataclass(frozen=True, eq=False)
class _Entry:
    log: list[reads.Read]
    outcome: Program | Unsupported
    size: int


def _weight(group: Sequence[_Entry]) -> int:
    """Each entry counts for at least its share of the bytes, which bounds their number too."""
    return sum(max(entry.size, _MAX_BYTES // _MAX_ENTRIES) for entry in group)


_groups: Lru[list[_Entry]] = Lru(_MAX_BYTES, _weight)  # by code and signature, the newest first
_logs: weakref.WeakKeyDictionary[Program, list[reads.Read]] = weakref.WeakKeyDictionary()


def _store(key: Any, entry: _Entry) -> None:
    def with_entry(older: list[_Entry] | None) -> list[_Entry]:
        group = [entry, *(older or [])][:_MAX_PER_FUNCTION]
        while len(group) > 1 and _weight(group) > _MAX_BYTES:
            group.pop()
        return group

    _groups.update(key, with_entry)


def _find(key: Any, function: Any) -> tuple[_Entry, list[Any]] | None:
    for entry in _groups.get(key) or ():
        if (objects := reads.replay(entry.log, function)) is not None:
            return entry, objects
    return None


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
        attempt = reads.Reads(record.objects[0], names)
        with contextlib.suppress(Exception):  # whatever happens, `exact` is right
            general = translate(attempt, signature)
            is_alike = general.output.dtype == exact.output.dtype
            is_alike &= general.interpreted == exact.interpreted
            if is_alike and not _gives_up_sooner(general, exact, attempt):
                return general, attempt
    return exact, record


def _translate(function: Any, signature: Signature, *, cache: bool) -> tuple[_Entry, list[Any]]:
    record = reads.Reads(function)
    outcome: Program | Unsupported
    try:
        outcome = translate(record, signature)
    except Unsupported as problem:
        outcome = copy.copy(problem)  # without the traceback, which holds the user's objects
    if cache and isinstance(outcome, Program):
        changing = history.changing(record, config.current())
        outcome, record = _generalise(outcome, record, signature, changing)
    size = sum(found.size for found in record.objects if issubclass(type(found), reads.Facts))
    size += len(outcome.constants.data) if isinstance(outcome, Program) else 0
    if isinstance(outcome, Program):
        _logs[outcome] = record.log
    return _Entry(record.log, outcome, size), record.objects


def program_for(
    function: Any, signature: Signature, *, cache: bool
) -> tuple[Program, tuple[int, ...]]:
    """The program for `function` as it is now, and its parameters. Raises `Unsupported`."""
    key = reads.fingerprint(function), signature
    found = _find(key, function) if cache else None
    if found is None:
        found = _translate(function, signature, cache=cache)
        if cache:
            _store(key, found[0])
    entry, objects = found
    if isinstance(entry.outcome, Unsupported):
        raise copy.copy(entry.outcome)
    return entry.outcome, entry.outcome.parameter_words(objects)


def watch_over(program: Program, parameters: tuple[int, ...], function: Any) -> Watch | None:
    """None if the program, with these parameters, is no longer the function's."""
    objects = reads.replay(log := _logs[program], function)
    if objects is None or program.parameter_words(objects) != parameters:
        return None
    writes = any(blocker.reason is Reason.OUTSIDE_CHANGE for blocker in program.interpreted)
    return Watch(log, objects, expects_changes=writes)


def clear() -> None:
    history.clear()
    _groups.clear()
