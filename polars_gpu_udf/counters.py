"""What the library has done so far: the counters, and `Stats`, their snapshot."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from polars_gpu_udf import display


class _Frozen(dict[Any, "Stats"]):
    """A dict that cannot be changed and, unlike a mapping proxy, can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a snapshot cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return _Frozen, (dict(self),)


@dataclass(frozen=True, repr=False)
class Stats:
    """A snapshot of the counters. Subtract one from another to see what happened in between.

    It prints as a table. The four times add up to a call's time, less Polars' own work. A compiled
    function of one Categorical or Enum gets each category once a batch. Those count as its rows.

    Attributes
    ----------
    compiles
        Kernels that were compiled.
    memory_hits
        Kernels that were found in memory.
    disk_hits
        Kernels that were found in the disk cache.
    loads
        Kernels that were loaded into a CUDA context, or into the process for the CPU.
    translate_seconds
        Time for reading functions, checking the values that they use, and planning calls.
    compile_seconds
        Time for making machine code.
    load_seconds
        Time for starting CUDA, and for reading and loading kernels and tables.
    run_seconds
        Time during which a call had at least one batch running.
    rows_gpu
        Rows that were given to a kernel on the GPU.
    rows_cpu
        Rows that were given to a kernel on the CPU.
    rows_python
        Rows that were given to the interpreter, including those that ran again.
    rows_failed
        Rows that `on_error="null"` made null.
    bytes_to_device
        Column data that was sent to the GPU.
    bytes_from_device
        Column data that came back.
    bytes_resident
        Column data that is on the GPU now, for `persist` and in device columns.
    contexts
        The same counters for each CUDA context, by the driver's number for it.
    functions
        The same counters for each function, by its `__qualname__`. After 1,000 names, new ones
        share the name "(others)".
    """

    compiles: int = 0
    memory_hits: int = 0
    disk_hits: int = 0
    loads: int = 0
    translate_seconds: float = 0.0
    compile_seconds: float = 0.0
    load_seconds: float = 0.0
    run_seconds: float = 0.0
    rows_gpu: int = 0
    rows_cpu: int = 0
    rows_python: int = 0
    rows_failed: int = 0
    bytes_to_device: int = 0
    bytes_from_device: int = 0
    bytes_resident: int = 0
    contexts: Mapping[int, Stats] = field(default_factory=_Frozen, hash=False)
    functions: Mapping[str, Stats] = field(default_factory=_Frozen, hash=False)

    def __sub__(self, other: Stats) -> Stats:
        if not isinstance(other, Stats):
            return NotImplemented
        return Stats(
            **{name: getattr(self, name) - getattr(other, name) for name in NAMES},
            contexts=_changes(self.contexts, other.contexts),
            functions=_changes(self.functions, other.functions),
        )

    def _scopes(self) -> dict[str, Stats]:
        return {"total": self} | {f"context {key}": stats for key, stats in self.contexts.items()}

    def to_frame(self, *, functions: bool = False) -> pl.DataFrame:
        """The counters as a DataFrame, with a row for the total and for each CUDA context.

        Parameters
        ----------
        functions
            Whether to give a row for each function instead.
        """
        scopes = self.functions if functions else self._scopes()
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


def _changes(after: Mapping[Any, Stats], before: Mapping[Any, Stats]) -> _Frozen:
    zero = Stats()
    keys = (key for key in sorted({*after, *before}) if after.get(key) != before.get(key))
    changes = {key: after.get(key, zero) - before.get(key, zero) for key in keys}
    return _Frozen({key: stats for key, stats in changes.items() if stats != zero})


NAMES = tuple(item.name for item in fields(Stats) if item.name not in ("contexts", "functions"))
MAX_FUNCTIONS, OTHERS = 1000, "(others)"  # later names are counted together

# The function that this thread is planning for. What is counted meanwhile goes to its name.
planning: ContextVar[str | None] = ContextVar("planning", default=None)

_lock = threading.RLock()
_contexts: dict[int | None, dict[str, Any]] = {}
_functions: dict[str, dict[str, Any]] = {}
_snapshots: dict[str, Stats] = {}  # of the functions that have not been counted for since
_sources: list[Callable[[], None]] = []


def add(context: int | None, function: str | None = None, /, **amounts: float) -> None:
    """Count for a CUDA context, or with None for none, and for a function's qualified name.

    `bytes_resident` is a level: add to it and take from it, and `reset_stats` leaves it be.
    """
    function = function or planning.get()
    with _lock:
        scopes = [_contexts.setdefault(context, {})]
        if function is not None:
            if function not in _functions and len(_functions) >= MAX_FUNCTIONS:
                function = OTHERS
            scopes.append(_functions.setdefault(function, {}))
            _snapshots.pop(function, None)
        for counts in scopes:
            for name, amount in amounts.items():
                counts[name] = counts.get(name, 0) + amount


@contextlib.contextmanager
def timing(context: int | None, name: str, function: str | None = None) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    finally:
        add(context, function, **{name: time.perf_counter() - start})


def add_source(flush: Callable[[], None]) -> None:
    """Have `flush` hand in what it has counted elsewhere, whenever the counters are wanted."""
    _sources.append(flush)


def totals(*names: str) -> dict[str, Any]:
    """Some of the counters as they are now, for less than a snapshot costs."""
    with _lock:
        for flush in _sources:
            flush()
        parts = list(_contexts.values())
        return {name: sum((p.get(name, 0) for p in parts), getattr(Stats, name)) for name in names}


def stats() -> Stats:
    """Take a snapshot of the counters, which count from import or from `reset_stats`.

    Returns
    -------
    Stats

    Examples
    --------
    >>> before = gu.stats()
    >>> _ = pl.Series([1, 2, 3]).gpu_udf.map(lambda x: x + 1, engine="cpu")
    >>> (gu.stats() - before).rows_cpu
    3
    """
    with _lock:
        sums = totals(*NAMES)
        contexts = {key: Stats(**part) for key, part in list(_contexts.items()) if key is not None}
        for name in _functions.keys() - _snapshots.keys():
            _snapshots[name] = Stats(**_functions[name])
        functions = _Frozen(sorted(_snapshots.items()))
        return Stats(**sums, contexts=_Frozen(contexts), functions=functions)


def reset_stats() -> None:
    """Set the counters to zero, except `bytes_resident`, which tells what is on the GPU now."""
    with _lock:
        totals()
        levels = {key: part.get("bytes_resident") for key, part in list(_contexts.items())}
        for kept in (_contexts, _functions, _snapshots):
            kept.clear()
        _contexts.update({key: {"bytes_resident": size} for key, size in levels.items() if size})
