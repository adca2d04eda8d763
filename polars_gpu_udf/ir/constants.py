"""The read-only bytes that travel with a kernel: strings and lookup tables."""

from typing import Any


class Constants:
    """Grows during translation. Addresses inside are offsets until `placed_at` adds the base."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.pointers: list[Any] = []  # arrays of the indices of words that hold addresses
        self._offsets: dict[bytes, int] = {}

    def append(self, data: bytes) -> int:
        """Add bytes at a multiple of eight, and return their offset."""
        offset = len(self.data)
        self.data += data + bytes(-len(data) % 8)
        return offset

    def intern(self, data: bytes) -> int:
        if data not in self._offsets:
            self._offsets[data] = self.append(data)
        return self._offsets[data]

    def placed_at(self, address: int) -> bytearray:
        if not self.pointers:
            return self.data
        import numpy as np

        data = self.data.copy()
        np.frombuffer(data, np.int64)[np.concatenate(self.pointers)] += address
        return data
