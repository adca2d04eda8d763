"""Which of a function's captured scalars have been seen to change, in this process or an earlier.

A scalar is a constant of the kernel's code until it changes, since that is faster. From then on it
travels beside the code. Only speed depends on what is noted here, and never an answer.
"""

from __future__ import annotations

from polars_gpu_udf.cache import disk, lineage
from polars_gpu_udf.cache.memory import Lru
from polars_gpu_udf.compiler.guards.reads import Reads
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.config import Settings

_MAX_FUNCTIONS, _MAX_NOTES = 1024, 4096
_CHANGES = ""  # in place of a value's digest

_notes: Lru[dict[str, str]] = Lru(_MAX_FUNCTIONS)  # by function, and then by a read's name


def changing(record: Reads, settings: Settings) -> frozenset[str]:
    """Note the values that a translation took for constants. Names those that change."""
    if not record.scalars:
        return frozenset()
    key, seen = disk.key_of("history", lineage.place_of(record.objects[0])), {}
    for index in record.scalars:
        value = kinds.identify(record.objects[index])[1]
        seen[record.name(index)] = disk.key_of(ascii(value))[:16]
    before = _notes.get(key) or disk.load_note(settings.cache_folder, key) or {}

    def with_seen(latest: dict[str, str] | None) -> dict[str, str]:
        known = latest or before
        news = {name: v if known.get(name, v) == v else _CHANGES for name, v in seen.items()}
        return (known if len(known) < _MAX_NOTES else {}) | news

    if (notes := _notes.update(key, with_seen)) != before:
        disk.store_note(settings.cache_folder, key, notes, settings.cache_limit)
    return frozenset(name for name in seen if notes[name] == _CHANGES)


def clear() -> None:
    _notes.clear()
