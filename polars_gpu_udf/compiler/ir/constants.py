"""The read-only bytes that travel with a kernel: strings, lookup tables and changing scalars."""

import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Any


class Constants:
    """Grows during translation. Addresses inside are offsets until `placed_at` adds the base.

    The kernel's code has offsets into the first part only. What may differ in size from query to
    query comes after, as tables, and is reached through cells of the first part.
    """

    def __init__(self) -> None:
        self.table_size = 0
        self.pointers: list[Any] = []  # arrays of the indices of the tables' words with addresses
        self._fixed = bytearray()
        self._tables: list[bytes | bytearray] = []
        self._offsets: dict[bytes, int] = {}
        self._roots: list[int] = []  # the offsets of cells that begin with an address

    def append(self, data: bytes) -> int:
        """Add bytes at a multiple of eight, and return their offset."""
        offset = len(self._fixed)
        self._fixed += data + bytes(-len(data) % 8)
        return offset

    def intern(self, data: bytes) -> int:
        if data not in self._offsets:
            self._offsets[data] = self.append(data)
        return self._offsets[data]

    def append_table(self, data: bytes | bytearray) -> int:
        """As `append`, but the offset counts from the first table."""
        offset = self.table_size
        self._tables += data, bytes(-len(data) % 8)
        self.table_size += len(data) + -len(data) % 8
        return offset

    def cell(self, words: Sequence[int], *, is_root: bool = False) -> int:
        """Add words that no other use shares. A root's first is an offset among the tables."""
        offset = self.append(struct.pack(f"{len(words)}q", *words))
        self._roots += [offset] * is_root
        return offset

    def fill(self, cell: int, word: int) -> None:
        struct.pack_into("q", self._fixed, cell, word)

    def take_tables(self, other: "Constants") -> int:
        """Add the tables of another, and return the offset at which they start."""
        import numpy as np

        data, start = bytearray().join(other._tables), self.table_size
        for indices in other.pointers:
            np.frombuffer(data, np.int64)[indices] += start
            self.pointers.append(indices + start // 8)
        return self.append_table(data)

    @cached_property
    def data(self) -> bytes:
        """All of it, once translation has ended."""
        data = b"".join([self._fixed, *self._tables])
        self._tables.clear()
        return data

    def placed_at(self, address: int) -> bytearray:
        data, start = bytearray(self.data), len(self._fixed)
        for root in self._roots:
            (offset,) = struct.unpack_from("q", data, root)
            struct.pack_into("q", data, root, address + start + offset)
        if self.pointers:
            import numpy as np

            words = np.frombuffer(data, np.int64, offset=start)
            for indices in self.pointers:
                words[indices] += address + start
        return data
