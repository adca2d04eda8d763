"""Noticing when a row in the interpreter changes something that a running kernel has read.

A *glance* repeats the reads of variables, attributes and sizes, and is cheap enough to follow each
such row. `holds` repeats all of them, with the contents of tables.
"""

from __future__ import annotations

import functools
import math
import operator as op
import types
from collections.abc import Callable, Iterable
from itertools import accumulate, islice
from typing import Any

from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.guards.checks import MISSING, Facts, Log, Read
from polars_gpu_udf.compiler.stand_ins import origins

_MOST_GROWING = 256
_MOST_COMPARED = 2000  # the items of tables in a glance, unless a row is known to change some table
_CODE = type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, property
_OF_VARIABLES = readers.global_of, readers.cell_of, readers.in_dict
COSTLY: set[Callable[..., Any]] = set()  # the readers that no glance repeats
# By their class, for caches that only ever save work: what one holds, as a dict
CACHES: dict[type, Callable[[Any], dict[Any, Any]]] = {}
_growing: dict[int, Any] = {}  # by identity, the tables that rows have added to


def grows(table: Any) -> bool:
    return id(table) in _growing


def growing_among(tables: Iterable[Any]) -> Iterable[int]:
    """By identity."""
    return _growing.keys() & map(id, tables) if _growing else ()


def hits(table: Any) -> Any:
    """A reader for a growing table. A running kernel needs only that it loses none of these."""
    if type(table) in CACHES:
        return CACHES[type(table)](table)
    return dict(dict.items(table)) if isinstance(table, dict) else frozenset(set.__iter__(table))


def clear() -> None:
    _growing.clear()


def _kept(earlier: Any, table: Any) -> Any:
    if type(table) in CACHES:
        table = CACHES[type(table)](table)
    if isinstance(table, dict):
        now = map(dict.get, [table] * len(earlier), earlier, [MISSING] * len(earlier))
        return earlier if all(map(op.is_, earlier.values(), now)) else None
    return earlier if set.issuperset(table, earlier) else None


def _loss_test(table: Any, earlier: Any) -> Callable[[], bool]:
    """A quick one for a growing table. A cache drops its oldest key first, or all of them."""
    if type(table) in CACHES:
        return lambda: bool(earlier) and is_full(table)
    base: Any = dict if isinstance(table, dict) else set
    oldest = [*islice(earlier, 1)]
    return lambda: (
        base.__len__(table) < len(earlier)
        or not all(base.__contains__(table, key) for key in oldest)
    )


def is_full(cache: Any) -> bool:
    """What it drops next depends on the order of its hits, which a kernel does not keep."""
    _, _, most, size = cache.cache_info()
    return most is not None and size >= most


def _is_state(read: Read, found: Any) -> bool:
    """Whether it is data or a variable, rather than code or a fact about code."""
    if read.reader in _OF_VARIABLES and type(found) is types.FunctionType:
        return True  # a function may put another in its place once it has set things up
    is_of_code = str(getattr(read.reader, "__module__", None)).startswith(str(origins.__package__))
    return not is_of_code and not issubclass(type(found), (Facts, *_CODE))


def _sizer(table: Any) -> Callable[[], int] | None:
    base: Any = next((base for base in (dict, set, list) if issubclass(type(table), base)), None)
    return base and functools.partial(base.__len__, table)


class _Glance:
    def __init__(self, log: list[Read], objects: list[Any], most: float) -> None:
        self._looks: list[Callable[[], Any]] = []
        self._loss_tests: list[Callable[[], bool]] = []
        self._found = []
        lasting = {0}  # the others are copies, which nothing can change
        for index, (read, found) in enumerate(zip(log, objects[1:], strict=True), 1):
            if read.reader is hits:
                self._loss_tests.append(_loss_test(read.arguments(objects)[0], found))
            if read.reader is hits or read.reader in COSTLY or issubclass(type(found), Facts):
                continue
            if all(earlier in lasting for _, earlier in read.earlier):
                if not _is_state(read, found):
                    lasting.add(index)
                elif read.reader(*(args := read.arguments(objects))) is found:
                    lasting.add(index)
                    self._looks.append(functools.partial(read.reader, *args))
                    self._found.append(found)
        tables = [x for x in self._found if _sizer(x) and not grows(x)]
        self._sizers: list[Any] = list(map(_sizer, tables))
        self._sizes = list(map(op.call, self._sizers))
        plain = sorted((x for x in tables if type(x) in (dict, set, list)), key=len)
        self._small = plain[: sum(total <= most for total in accumulate(map(len, plain)))]
        self._copies = [table.copy() for table in self._small]

    def is_same(self) -> bool:
        try:
            return (
                all(map(op.is_, map(op.call, self._looks), self._found))
                and list(map(op.call, self._sizers)) == self._sizes
                and self._small == self._copies
                and not any(map(op.call, self._loss_tests))
            )
        except Exception:  # so much has changed that a look makes no sense
            return False


class Watch:
    """`objects` are what the reads of `log` find now."""

    def __init__(self, log: Log, objects: list[Any], *, expects_changes: bool) -> None:
        self._log, self._objects = log, objects
        self._most = math.inf if expects_changes else _MOST_COMPARED
        self._glance: _Glance | None = None
        sizers = ((x, _sizer(x)) for x in objects if issubclass(type(x), dict | set))
        self._tables = [(table, size, size()) for table, size in sizers if size]
        cached = (read.arguments(objects)[0] for read in log.reads if read.reader is hits)
        self._caches = [(x, x.cache_info().misses) for x in cached if type(x) in CACHES]

    def begin(self) -> None:
        """Before a row in the interpreter."""
        self._glance = self._glance or _Glance(self._log.reads, self._objects, self._most)

    def glance(self) -> bool:
        """After it. If something seems to differ, only `holds` can tell whether that matters."""
        if self._glance is None or not self._glance.is_same():
            self._glance = None
        return self._glance is not None

    def holds(self) -> bool:
        """Whether the kernel is still right."""
        reads = [
            read._replace(reader=functools.partial(_kept, found)) if read.reader is hits else read
            for read, found in zip(self._log.reads, self._objects[1:], strict=True)
        ]
        if (objects := self._log._replace(reads=reads).replay(self._objects[0])) is None:
            return False
        pairs = zip(self._objects, objects, strict=True)
        if any(float.hex(a) != float.hex(b) for a, b in pairs if issubclass(type(a), float)):
            return False
        self._objects = objects
        return True

    def still_holds(self) -> bool:
        """Between two batches, which may be on different threads."""
        if not (self.glance() or self.holds()):
            return False
        self.begin()
        return True

    def has_grown(self) -> bool:
        has_missed = any(cache.cache_info().misses > earlier for cache, earlier in self._caches)
        return has_missed or any(size() > earlier for _, size, earlier in self._tables)

    def note_growth(self) -> None:
        """Have later translations allow for it."""
        for table, size, earlier in self._tables:
            if size() > earlier and len(_growing) < _MOST_GROWING:
                _growing[id(table)] = table

    def forget_growth(self) -> bool:
        """Misses no longer add to the tables, so they may be answers. Whether there were any."""
        return bool([_growing.pop(id(table)) for table, *_ in self._tables if grows(table)])
