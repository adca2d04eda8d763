"""What the library has done so far: the counters, and `Stats`, their snapshot."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from polars_gpu_udf import display


class _Frozen(dict[int, "Stats"]):
    """A dict that cannot be changed and, unlike a mapping proxy, can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a snapshot cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return _Frozen, (dict(self),)


@dataclass(frozen=True, repr=False)
class Stats:
    """A snapshot of the counters. Subtract one from another to see what happened in between.

    `contexts` has the same counters for each CUDA context, by the driver's number for it.
    """

    compiles: int = 0
    memory_hits: int = 0
    disk_hits: int = 0
    loads: int = 0
    compile_seconds: float = 0.0
    load_seconds: float = 0.0
    run_seconds: float = 0.0
    rows_gpu: int = 0
    rows_cpu: int = 0
    rows_python: int = 0
    bytes_to_device: int = 0
    bytes_from_device: int = 0
    contexts: Mapping[int, Stats] = field(default_factory=_Frozen, hash=False)

    def __sub__(self, other: Stats) -> Stats:
        if not isinstance(other, Stats):
            return NotImplemented
        contexts = {
            key: self.contexts.get(key, Stats()) - other.contexts.get(key, Stats())
            for key in sorted({*self.contexts, *other.contexts})
        }
        changed = _Frozen({key: stats for key, stats in contexts.items() if stats != Stats()})
        differences = {name: getattr(self, name) - getattr(other, name) for name in NAMES}
        return Stats(**differences, contexts=changed)

    def _scopes(self) -> dict[str, Stats]:
        return {"total": self} | {f"context {key}": stats for key, stats in self.contexts.items()}

    def to_frame(self) -> pl.DataFrame:
        """A row for the total, then one for each CUDA context, with a column for each counter."""
        scopes = self._scopes()
        columns = {name: [getattr(stats, name) for stats in scopes.values()] for name in NAMES}
        return pl.DataFrame({"scope": list(scopes), **columns})

    def _rows(self) -> list[list[str]]:
        scopes = self._scopes()
        rows = [["counter", *scopes]]
        for name in NAMES:
            spec = ".4f" if name.endswith("seconds") else ","
            rows.append([name, *(format(getattr(stats, name), spec) for stats in scopes.values())])
        return rows

    def __repr__(self) -> str:
        return display.as_text(self._rows(), align=">")

    def _repr_html_(self) -> str:
        return display.as_html(self._rows(), align="right")


NAMES = tuple(item.name for item in fields(Stats) if item.name != "contexts")

_lock = threading.RLock()
_counts: dict[int | None, dict[str, Any]] = defaultdict(lambda: dict.fromkeys(NAMES, 0))
_sources: list[Callable[[], None]] = []


def add(context: int | None, **amounts: float) -> None:
    """Count for a CUDA context, or with None for none."""
    with _lock:
        for name, amount in amounts.items():
            _counts[context][name] += amount


@contextlib.contextmanager
def timing(context: int | None, name: str) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    finally:
        add(context, **{name: time.perf_counter() - start})


def add_source(flush: Callable[[], None]) -> None:
    """Have `flush` hand in what it has counted elsewhere, whenever the counters are wanted."""
    _sources.append(flush)


def _total(parts: list[dict[str, Any]], contexts: Mapping[int, Stats]) -> Stats:
    sums = {name: sum((part[name] for part in parts), getattr(Stats, name)) for name in NAMES}
    return Stats(**sums, contexts=_Frozen(contexts))


def stats() -> Stats:
    """A snapshot of the counters, which count from import or from `reset_stats`.

    Examples
    --------
    >>> before = gu.stats()
    >>> _ = pl.Series([1, 2, 3]).gpu_udf.map(lambda x: x + 1, engine="cpu")
    >>> (gu.stats() - before).rows_cpu
    3
    """
    with _lock:
        for flush in _sources:
            flush()
        contexts = {key: _total([part], {}) for key, part in _counts.items() if key is not None}
        return _total(list(_counts.values()), contexts)


def reset_stats() -> None:
    """Zero the counters."""
    with _lock:
        stats()
        _counts.clear()
