"""Translations, each kept with the looks at the outside world that it depended on."""

from __future__ import annotations

import contextlib
import copy
import threading
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf import config
from polars_gpu_udf.cache import history
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.ir.program import Program, Signature
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES
from polars_gpu_udf.compiler.translation import translate

_MAX_ENTRIES, _MAX_BYTES, _MAX_PER_FUNCTION = 256, 512 * 2**20, 8
_MAX_RETRIES = 4
_OVERFLOWING = ROUTINES[numbers.power], ROUTINES[primitives.shift_left]


@dataclass(frozen=True, eq=False)
class _Entry:
    key: Any
    log: list[reads.Read]
    outcome: Program | Unsupported
    size: int


_lock = threading.Lock()
_entries: dict[Any, list[_Entry]] = {}  # the most recently used last


def _store(entry: _Entry) -> None:
    with _lock:
        _entries[entry.key] = [entry, *_entries.pop(entry.key, [])][:_MAX_PER_FUNCTION]
        kept = [other for group in _entries.values() for other in reversed(group)]
        size = sum(other.size for other in kept)
        for count, oldest in enumerate(kept[:-1]):
            if len(kept) - count <= _MAX_ENTRIES and size <= _MAX_BYTES:
                break
            size -= oldest.size
            if rest := _entries[oldest.key][:-1]:
                _entries[oldest.key] = rest
            else:
                del _entries[oldest.key]


def _find(key: Any, function: Any) -> tuple[_Entry, list[Any]] | None:
    with _lock:
        if group := _entries.pop(key, []):
            _entries[key] = group
    for entry in group:
        if (objects := reads.replay(entry.log, function)) is not None:
            return entry, objects
    return None


def _gives_up_sooner(general: Program, exact: Program, record: reads.Reads) -> bool:
    """Unlike a constant, a parameter cannot be a negative exponent or make a mask of 64 bits."""

    def risks(program: Program) -> int:
        return sum(action in _OVERFLOWING for action in program.kernel.actions())

    values = (record.objects[index] for index in list(record.settings) if record.changes(index))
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


def _translate(
    key: Any, function: Any, signature: Signature, *, cache: bool
) -> tuple[_Entry, list[Any]]:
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
    return _Entry(key, record.log, outcome, size), record.objects


def program_for(
    function: Any, signature: Signature, *, cache: bool
) -> tuple[Program, tuple[int, ...]]:
    """The program for `function` as it is now, and its parameters. Raises `Unsupported`."""
    key = reads.signature(function), signature
    found = _find(key, function) if cache else None
    if found is None:
        found = _translate(key, function, signature, cache=cache)
        if cache:
            _store(found[0])
    entry, objects = found
    if isinstance(entry.outcome, Unsupported):
        raise copy.copy(entry.outcome)
    return entry.outcome, entry.outcome.parameter_words(objects)


def clear() -> None:
    history.clear()
    with _lock:
        _entries.clear()
