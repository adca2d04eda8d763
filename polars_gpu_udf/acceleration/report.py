"""What `accelerate` did at each call site."""

from __future__ import annotations

import collections
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_gpu_udf import display

_SCHEMA: dict[str, Any] = {
    **{"site": pl.String, "function": pl.String, "calls": pl.Int64, "rows": pl.Int64},
    **{"seconds": pl.Float64, "engine": pl.String, "blockers": pl.List(pl.String)},
}


@dataclass
class Site:
    """Its blockers are found when the report is read, since a small call has no time for that."""

    filename: str
    lineno: int
    function: str
    blockers: Callable[[], list[str]]
    calls: int = 0
    seconds: float = 0.0
    rows: collections.Counter[str] = field(default_factory=collections.Counter)  # by engine


class Report:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sites: dict[Any, Site] = {}

    def _add(self, key: Any, make: Callable[[], Site], engine: str, rows: int, time: float) -> None:
        with self._lock:
            site = self._sites.get(key) or self._sites.setdefault(key, make())
            site.calls += 1
            site.seconds += time
            site.rows[engine] += rows

    def to_frame(self) -> pl.DataFrame:
        """A row for each call site, slowest first. `engine` is the one that ran most rows."""
        with self._lock:
            sites = sorted(self._sites.values(), key=lambda site: -site.seconds)
        rows = [
            (
                *(f"{site.filename}:{site.lineno}", site.function, site.calls, site.rows.total()),
                *(site.seconds, site.rows.most_common(1)[0][0], site.blockers()),
            )
            for site in sites
        ]
        return pl.DataFrame(rows, schema=_SCHEMA, orient="row")

    def _tables(self) -> tuple[list[list[str]], list[str]]:
        table, notes = [list(_SCHEMA)[:-1]], []
        for path, function, calls, rows, seconds, engine, blockers in self.to_frame().rows():
            site = os.path.basename(path)
            table.append([site, function, f"{calls:,}", f"{rows:,}", f"{seconds:.3f}", engine])
            notes += [f"{site}: {blocker}." for blocker in blockers]
        return table, notes

    def __repr__(self) -> str:
        table, notes = self._tables()
        return "\n\n".join([display.as_text(table, align=">"), *map(display.printable, notes)])

    def _repr_html_(self) -> str:
        table, notes = self._tables()
        return "".join([display.as_html(table, align="right"), *map(display.paragraph, notes)])
