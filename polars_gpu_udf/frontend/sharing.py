"""Noticing when work that the front end does early could be told from Python's lazy order.

The keys are the sites of the function's own containers, and those of its closure cells.
"""

import contextlib
from collections.abc import Hashable, Iterable, Iterator

from polars_gpu_udf.frontend.stops import Unsupported

_CONSTRUCT = "changing something while an iterator depends on it"


class Sharing:
    def __init__(self) -> None:
        self._made: list[Hashable] = []
        self._read: list[Hashable] = []
        self._written: list[Hashable] = []
        self._frozen: set[Hashable] = set()

    def make(self, key: Hashable) -> None:
        self._made.append(key)

    def read(self, keys: Iterable[Hashable]) -> None:
        self._read += keys

    def write(self, keys: Iterable[Hashable]) -> None:
        for key in keys:
            if key in self._frozen:
                raise Unsupported(_CONSTRUCT)
            self._written.append(key)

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
        made, read, written = len(self._made), len(self._read), len(self._written)
        yield
        own = set(self._made[made:])
        if set(self._written[written:]) - own:
            raise Unsupported(_CONSTRUCT)
        self._frozen = self._frozen | set(self._read[read:]) - own
