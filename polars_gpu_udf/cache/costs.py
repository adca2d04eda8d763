"""What a function's calls cost in earlier runs of `accelerate`. Only speed depends on it."""

from __future__ import annotations

from typing import Any, NamedTuple

from polars_gpu_udf.cache import disk, lineage
from polars_gpu_udf.compiler.stand_ins import replacements
from polars_gpu_udf.config import Settings


class Cost(NamedTuple):
    rate: float  # the interpreter's seconds for a row
    seconds: float  # for all of a site's calls
    overdue: float  # after which its translation was last stopped, or 0


def _key(function: Any) -> str:
    """With other replacements, its translation may take far less time."""
    others = sorted(map(lineage.place_of, replacements.functions()))
    return disk.key_of("cost", lineage.place_of(function), *others)


def recall(function: Any, settings: Settings) -> Cost | None:
    found = disk.load_note(settings.cache_folder, _key(function))
    return None if found is None else Cost(*found)


def note(function: Any, cost: Cost, settings: Settings) -> None:
    disk.store_note(settings.cache_folder, _key(function), cost, settings.cache_limit)
