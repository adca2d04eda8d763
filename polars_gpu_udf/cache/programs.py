"""Translations, each kept with the looks at the outside world that it depended on."""

from __future__ import annotations

import contextlib
import copy
import math
import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from polars_gpu_udf import config
from polars_gpu_udf.cache import lineage, stored
from polars_gpu_udf.cache.descriptions import Indescribable
from polars_gpu_udf.cache.memory import Lru
from polars_gpu_udf.compiler.guards.checks import Facts, Log
from polars_gpu_udf.compiler.ir.program import Program, Signature
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.guards.watch import Watch

_MAX_ENTRIES, _MAX_BYTES, _MAX_PER_FUNCTION = 256, 512 * 2**20, 8

# Called when no cache has the answer. It gives the seconds after which to raise `Overdue`.
on_translating: ContextVar[Callable[[], float]] = ContextVar("on", default=lambda: math.inf)


class _Entry(NamedTuple):
    log: Log
    outcome: Program | Unsupported
    size: int


def _weight(group: Sequence[_Entry]) -> int:
    """Each entry counts for at least its share of the bytes, which bounds their number too."""
    return sum(max(entry.size, _MAX_BYTES // _MAX_ENTRIES) for entry in group)


_groups: Lru[list[_Entry]] = Lru(_MAX_BYTES, _weight)  # by code and signature, the newest first
_logs: weakref.WeakKeyDictionary[Program, Log] = weakref.WeakKeyDictionary()
_kept: weakref.WeakSet[Program] = weakref.WeakSet()  # since the caches were last cleared


def _keep(key: Any, log: Log, objects: list[Any], outcome: Program | Unsupported) -> None:
    size = sum(found.size for found in objects if issubclass(type(found), Facts))
    if isinstance(outcome, Program):
        size, _logs[outcome] = size + len(outcome.constants.data), log
        _kept.add(outcome)

    def with_entry(older: list[_Entry] | None) -> list[_Entry]:
        group = [_Entry(log, outcome, size), *(older or [])][:_MAX_PER_FUNCTION]
        while len(group) > 1 and _weight(group) > _MAX_BYTES:
            group.pop()
        return group

    _groups.update(key, with_entry)


def _translated(function: Any, signature: Signature, *, cache: bool) -> tuple[Any, stored.Outcome]:
    seconds = on_translating.get()()
    origins.load_compiler()
    from polars_gpu_udf.cache import translating

    return translating.run(function, signature, seconds, generalises=cache)


def _outcome(function: Any, signature: Signature) -> tuple[stored.Outcome, list[Any]]:
    key = (marks := lineage.of(function)), signature
    group = _groups.get(key) or []
    for entry in group:
        if (objects := entry.log.replay(function)) is not None:
            return entry.outcome, objects
    settings, on_disk = config.current(), None
    # One that keeps changing within a process would only fill the disk, and be slow to look for.
    if len(group) < _MAX_PER_FUNCTION:
        with contextlib.suppress(Indescribable):
            on_disk = stored.key_of(marks, signature)
    if on_disk and (found := stored.load(on_disk, function, signature, settings)):
        _keep(key, *found)
        return found[2], found[1]
    record, outcome = _translated(function, signature, cache=True)
    _keep(key, record.whole, record.objects, outcome)
    if on_disk:
        stored.store(on_disk, record, outcome, signature, settings)
    return outcome, record.objects


def program_for(
    function: Any, signature: Signature, *, cache: bool
) -> tuple[Program, tuple[int, ...]]:
    """The program for `function` as it is now, and its parameters. Raises `Unsupported`."""
    if cache:
        outcome, objects = _outcome(function, signature)
    else:
        record, outcome = _translated(function, signature, cache=False)
        objects = record.objects
        if isinstance(outcome, Program):
            _logs[outcome] = record.whole
    if isinstance(outcome, Unsupported):
        raise copy.copy(outcome)
    return outcome, outcome.parameter_words(objects)


def _found_again(program: Program, parameters: tuple[int, ...], function: Any) -> list[Any] | None:
    objects = _logs[program].replay(function)
    return objects if objects and program.parameter_words(objects) == parameters else None


def holds(program: Program, parameters: tuple[int, ...], function: Any) -> bool:
    """Whether `program_for` could give these again. It is cheaper, and translates nothing."""
    return program in _kept and _found_again(program, parameters, function) is not None


def watch_over(program: Program, parameters: tuple[int, ...], function: Any) -> Watch | None:
    """None if the program, with these parameters, is no longer the function's."""
    from polars_gpu_udf.compiler.guards.watch import Watch

    if (objects := _found_again(program, parameters, function)) is None:
        return None
    writes = any(blocker.reason is Reason.OUTSIDE_CHANGE for blocker in program.interpreted)
    return Watch(_logs[program], objects, expects_changes=writes)


def clear() -> None:
    from polars_gpu_udf.cache import history

    history.clear()
    _groups.clear()
    _kept.clear()
