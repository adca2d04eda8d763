"""Translations, each kept with the looks at the outside world that it depended on."""

from __future__ import annotations

import copy
import threading
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.frontend import reads
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.program import Program, Signature
from polars_gpu_udf.translation import translate

_MAX_ENTRIES, _MAX_BYTES, _MAX_PER_FUNCTION = 256, 512 * 2**20, 8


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


def _translate(key: Any, function: Any, signature: Signature) -> tuple[_Entry, list[Any]]:
    record = reads.Reads(function)
    outcome: Program | Unsupported
    try:
        outcome = translate(record, signature)
    except Unsupported as problem:
        outcome = copy.copy(problem)  # without the traceback, which holds the user's objects
    size = sum(len(o.pickled or b"") for o in record.objects if isinstance(o, reads.Content))
    size += len(outcome.constants.data) if isinstance(outcome, Program) else 0
    return _Entry(key, record.log, outcome, size), record.objects


def program_for(
    function: Any, signature: Signature, *, cache: bool
) -> tuple[Program, tuple[int, ...]]:
    """The program for `function` as it is now, and its parameters. Raises `Unsupported`."""
    key = reads.signature(function), signature
    found = _find(key, function) if cache else None
    if found is None:
        found = _translate(key, function, signature)
        if cache:
            _store(found[0])
    entry, objects = found
    if isinstance(entry.outcome, Unsupported):
        raise copy.copy(entry.outcome)
    return entry.outcome, entry.outcome.parameter_words(objects)


def clear() -> None:
    with _lock:
        _entries.clear()
