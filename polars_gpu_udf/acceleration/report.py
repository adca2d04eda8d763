"""What `accelerate` did at each call site, and where the time went."""

from __future__ import annotations

import collections
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_gpu_udf import display
from polars_gpu_udf.acceleration import obstacles
from polars_gpu_udf.acceleration.policy import SitePolicy

_SCHEMA: dict[str, Any] = {
    **{"site": pl.String, "function": pl.String, "calls": pl.Int64, "rows": pl.Int64},
    **{"seconds": pl.Float64, "engine": pl.String, "blockers": pl.List(pl.String)},
}
_DETAILS: dict[str, Any] = {"rows_python": pl.Int64, "compile_seconds": pl.Float64}
_HEADINGS = ["site", "function", "calls", "rows", "in Python", "engine", "seconds", "compiling"]
_EXAMINING = 0.2  # the seconds after which a report translates no further function
_NOTABLE_ROWS = 0.05  # the share of a site's
_NOTABLE_SHARE, _NOTABLE_SECONDS = 0.01, 0.01  # of the whole time, and at the least
_NO_CALLS = (
    "There has been no call of Polars' `map_elements`, `map_rows`, `map_batches`, `map_groups` "
    "or `rolling_map`."
)


@dataclass
class Site:
    """`examine` finds the blockers of one whose calls were too brief to be translated."""

    filename: str
    lineno: int
    function: str
    examine: Callable[[], list[str]] | None
    policies: dict[SitePolicy, None] = field(default_factory=dict)  # one for each set of dtypes
    found: list[str] = field(default_factory=list)  # by `examine`
    calls: int = 0
    seconds: float = 0.0
    compile_seconds: float = 0.0
    rows: collections.Counter[str] = field(default_factory=collections.Counter)  # by engine
    rerun: int = 0  # of the rows in Python, those that a kernel handed back

    @property
    def is_unknown(self) -> bool:
        return self.examine is not None and not any(each.prospects for each in self.policies)

    @property
    def engine(self) -> str:
        return max(self.rows, key=self.rows.__getitem__, default="python")

    @property
    def blockers(self) -> list[str]:
        known = (each.prospects.obstacles for each in tuple(self.policies) if each.prospects)
        return list(dict.fromkeys(why for reasons in known for why in reasons)) or self.found

    @property
    def needs_fixing(self) -> bool:
        """Whether many rows will be in Python in a later run too, and need not be."""
        if self.blockers:
            return self.blockers != [obstacles.VECTORISED] and self._is_many(self.rows["python"])
        return self._is_many(self.rerun)

    @property
    def notes(self) -> list[str]:
        """Why its rows ran in Python, unless they were just too few to compile for."""
        if blockers := self.blockers:
            return blockers
        notes, early = [], self.rows["python"] - self.rerun
        if self._is_many(self.rerun):
            notes.append(
                f"it compiles, but {self.rerun:,} rows ran again in Python; "
                'see "Rows that run again" in the manual'
            )
        if self._is_many(early) and any(each.builds for each in tuple(self.policies)):
            notes.append(
                f"it compiles, but {early:,} rows ran in Python before its kernel was ready; "
                "once built, that is kept for later runs"
            )
        return notes

    def _is_many(self, rows: int) -> bool:
        return rows > _NOTABLE_ROWS * self.rows.total()

    @property
    def label(self) -> str:
        return f"{os.path.basename(self.filename)}:{self.lineno}"


class Report:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sites: dict[Any, Site] = {}
        self._elapsed = 0.0
        self._since: float | None = None

    def _resume(self) -> None:
        self._since = time.perf_counter()

    def _pause(self) -> None:
        self._elapsed, self._since = self._seconds(), None

    def _seconds(self) -> float:
        return self._elapsed + (0 if self._since is None else time.perf_counter() - self._since)

    def _add(
        self,
        key: Any,
        make: Callable[[], Site],
        policy: SitePolicy,
        rows: dict[str, int],
        rerun: int,
        seconds: float,
        compile_seconds: float,
    ) -> None:
        with self._lock:
            site = self._sites.get(key) or self._sites.setdefault(key, make())
            site.policies[policy] = None
            site.calls += 1
            site.rerun += rerun
            site.seconds += seconds
            site.compile_seconds += compile_seconds
            for engine, count in rows.items():
                site.rows[engine] += count

    def _slowest_first(self) -> list[Site]:
        with self._lock:
            sites = sorted(self._sites.values(), key=lambda site: -site.seconds)
        deadline = None
        for site in sites:
            if deadline is not None and time.thread_time() > deadline:
                break
            if site.is_unknown and site.examine is not None:
                site.found, site.examine = site.examine(), None
                # From here, since the first has imported the compiler
                deadline = deadline or time.thread_time() + _EXAMINING
        return sites

    def to_frame(self, *, details: bool = False) -> pl.DataFrame:
        """A row for each call site, slowest first. `engine` is the one that ran most rows.

        `details` adds `rows_python`, and `compile_seconds`, which are no part of `seconds`.
        """
        rows = [
            (
                *(f"{site.filename}:{site.lineno}", site.function, site.calls, site.rows.total()),
                *(site.seconds, site.engine, site.blockers),
                *(site.rows["python"], site.compile_seconds),
            )
            for site in self._slowest_first()
        ]
        frame = pl.DataFrame(rows, schema=_SCHEMA | _DETAILS, orient="row")
        return frame if details else frame.drop(*_DETAILS)

    def _parts(self) -> tuple[list[list[str]], list[str]]:
        whole = self._seconds()
        sites, table = self._slowest_first(), [_HEADINGS]
        for site in sites:
            counts = (f"{n:,}" for n in (site.calls, site.rows.total(), site.rows["python"]))
            times = (f"{seconds:.3f}" for seconds in (site.seconds, site.compile_seconds))
            table.append([site.label, site.function, *counts, site.engine, *times])
        notes = [_summary(sites, whole), *_advice(sites, whole)]
        notes += [f"{site.label}: {note}." for site in sites for note in site.notes]
        return table, notes

    def __repr__(self) -> str:
        if not self._sites:
            return _NO_CALLS
        table, notes = self._parts()
        return "\n\n".join([display.as_text(table, align=">"), *map(display.one_line, notes)])

    def _repr_html_(self) -> str:
        if not self._sites:
            return display.paragraph(_NO_CALLS)
        table, notes = self._parts()
        return "".join([display.as_html(table, align="right"), *map(display.paragraph, notes)])


def _summary(sites: list[Site], whole: float) -> str:
    in_python = sum(site.seconds for site in sites if site.engine == "python")
    compiled = sum(site.seconds for site in sites) - in_python
    compiling = sum(site.compile_seconds for site in sites)
    rest = max(whole - in_python - compiled - compiling, 0)
    builds = {build for site in sites for policy in site.policies for build in policy.builds}
    background = sum(build.seconds for build in builds)
    return (
        f"Of {whole:.2f} s, calls in Python took {in_python:.2f}, compiled calls {compiled:.2f}, "
        f"compiling {compiling:.2f}, and Polars and the rest of the program {rest:.2f}."
        + (f" Builds took another {background:.2f} s in the background." if background else "")
    )


def _advice(sites: list[Site], whole: float) -> list[str]:
    """`sites` are slowest first."""
    worst = next((site for site in sites if site.needs_fixing), None)
    if worst is not None and worst.seconds >= max(_NOTABLE_SHARE * whole, _NOTABLE_SECONDS):
        advice = [f"Fix `{worst.function}` at {worst.label} first: {worst.seconds:.2f} s."]
    else:
        advice = ["No function is known to be worth fixing."]
    if count := sum(site.is_unknown for site in sites):
        advice.append(f"Of the briefest sites, {count} were not examined; `explain` does that.")
    return advice
