"""The read-only bytes that travel with a kernel: strings, lookup tables and changing scalars."""

from __future__ import annotations

import itertools
import struct
from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Any

_SIZES = struct.Struct("4q")
_MANY_POINTERS = 20_000  # for which it pays to import NumPy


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
        self._local: list[tuple[int, int, int]] = []  # the offset, words and read of such cells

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

    def take_tables(self, other: Constants) -> int:
        """Add the tables of another, and return the offset at which they start."""
        import numpy as np

        data, start = bytearray().join(other._tables), self.table_size
        for indices in other.pointers:
            np.frombuffer(data, np.int64)[indices] += start
            self.pointers.append(indices + start // 8)
        return self.append_table(data)

    def local_cell(self, words: Sequence[int], read: int) -> int:
        """A cell for what that read found, an `OfThisProcess`. Another process puts in its own."""
        self._local.append((offset := self.cell(words), len(words), read))
        return offset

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
        if sum(map(len, self.pointers)) < _MANY_POINTERS:
            with memoryview(data)[start:].cast("q") as cells:
                for index in itertools.chain.from_iterable(each.tolist() for each in self.pointers):
                    cells[index] += address + start
        else:
            import numpy as np

            words = np.frombuffer(data, np.int64, offset=start)
            for indices in self.pointers:
                words[np.asarray(indices)] += address + start
        return data

    def packed(self) -> bytes:
        """For the disk, without the local cells' words."""
        data = bytearray(self.data)
        for offset, count, _ in self._local:
            data[offset : offset + 8 * count] = bytes(8 * count)
        local = itertools.chain.from_iterable(self._local)
        lists = [array("q", self._roots).tobytes(), array("q", local).tobytes()]
        lists.append(b"".join(each.astype("q").tobytes() for each in self.pointers))
        return b"".join([_SIZES.pack(len(self._fixed), *map(len, lists)), *lists, data])

    @classmethod
    def unpacked(cls, packed: bytes, objects: Sequence[Any]) -> Constants:
        """`objects` are what the reads find in this process."""
        fixed, *sizes = _SIZES.unpack_from(packed)
        ends = list(itertools.accumulate(sizes, initial=_SIZES.size))
        roots, local, pointers = (array("q", packed[a:b]) for a, b in itertools.pairwise(ends))
        data = bytearray(packed[ends[-1] :])
        for offset, count, read in zip(local[::3], local[1::3], local[2::3], strict=True):
            struct.pack_into(f"{count}q", data, offset, *objects[read].facts)
        constants = cls()
        constants._fixed, constants._roots = data[:fixed], roots.tolist()
        constants.pointers, constants.data = [pointers], bytes(data)
        return constants
