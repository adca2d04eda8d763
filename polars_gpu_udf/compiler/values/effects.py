"""Noticing when work that the compiler does early could be told from Python's lazy order.

The keys are the sites of the function's own containers, and those of its closure cells.
"""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from polars_gpu_udf.compiler.refusals import Reason, Unsupported


def _too_late() -> Unsupported:
    construct = "changing something while an iterator depends on it"
    return Unsupported(construct, Reason.CHANGE, advice=Reason.ITERATOR.advice)


@dataclass(frozen=True)
class Effects:
    """The keys that some code makes, reads and writes."""

    made: frozenset[Hashable] = frozenset()
    read: frozenset[Hashable] = frozenset()
    written: frozenset[Hashable] = frozenset()

    def __or__(self, other: "Effects") -> "Effects":
        return Effects(self.made | other.made, self.read | other.read, self.written | other.written)


class EffectLog:
    def __init__(self, on_write: Callable[[Hashable], object]) -> None:
        self._on_write = on_write
        self._made: list[Hashable] = []
        self._read: list[Hashable] = []
        self._written: list[Hashable] = []
        self._frozen: set[Hashable] = set()
        self._watchers: dict[Hashable, Callable[[], object]] = {}
        self._pins: dict[Hashable, list[Callable[[], bool]]] = {}

    def make(self, key: Hashable) -> None:
        self._made.append(key)

    def read(self, keys: Iterable[Hashable]) -> None:
        self._read += keys

    def write(self, keys: Iterable[Hashable]) -> None:
        for key in keys:
            if key in self._frozen or any(holds() for holds in self._pins.get(key, ())):
                raise _too_late()
            if key in self._watchers:
                self._watchers[key]()
            self._on_write(key)
            self._written.append(key)

    def watch(self, key: Hashable, on_write: Callable[[], object]) -> None:
        self._watchers[key] = on_write

    def pin(self, keys: Iterable[Hashable], holds: Callable[[], bool]) -> None:
        """Refuse a change on the paths where `holds()`."""
        for key in keys:
            self._pins.setdefault(key, []).append(holds)

    def mark(self) -> tuple[int, ...]:
        return len(self._made), len(self._read), len(self._written)

    def since(self, mark: tuple[int, ...]) -> Effects:
        logs = zip((self._made, self._read, self._written), mark, strict=True)
        return Effects(*(frozenset(log[start:]) for log, start in logs))

    def repeat(self, effects: Effects) -> None:
        """For a call of code that was translated elsewhere. What it makes, it makes anew."""
        self._made += effects.made
        self.read(effects.read)
        self.write(effects.written - effects.made)
        self._written += effects.written & effects.made

    @contextlib.contextmanager
    def scope(self, frozen: Iterable[Hashable] = ()) -> Iterator[None]:
        """Whatever is frozen inside thaws at the end."""
        outer = self._frozen
        self._frozen = outer.union(frozen)
        try:
            yield
        finally:
            self._frozen = outer

    @contextlib.contextmanager
    def early(self) -> Iterator[None]:
        """The work inside must change nothing older than itself, and what it reads is frozen."""
        mark = self.mark()
        yield
        effects = self.since(mark)
        if effects.written - effects.made:
            raise _too_late()
        self._frozen = self._frozen | effects.read - effects.made
