"""The read-only bytes that travel with a kernel: strings and lookup tables."""

import datetime as dt
from collections.abc import Hashable
from typing import Any

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.signals import Unsupported
from polars_gpu_udf.ir.code import wrap

MAX_BYTES = 256 * 2**20
EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)


class Constants:
    """Grows during translation. Addresses inside are offsets until `placed_at` adds the base."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.pointers: list[Any] = []  # arrays of the indices of words that hold addresses
        self._offsets: dict[Hashable, int] = {}

    def append(self, data: bytes) -> int:
        """Add bytes at a multiple of eight, and return their offset."""
        offset = len(self.data)
        if offset + len(data) > MAX_BYTES:
            raise Unsupported(f"more than {MAX_BYTES >> 20} MiB of captured tables")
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


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Unsupported("a string with a lone surrogate") from None


def scalar_parts(value: Any, kind: kinds.Kind) -> tuple[Any, ...]:
    """The parts of a scalar other than a string."""
    match kind:
        case kinds.Int():
            return (wrap(int(value)), int(value) >> 64)[: len(kind.layout)]
        case kinds.Date():
            return (value.toordinal() - EPOCH.toordinal(),)
        case kinds.DateTime():
            return (value.replace(tzinfo=None) - EPOCH) // MICROSECOND, bool(value.fold)
        case kinds.Time():
            return ((dt.datetime.combine(EPOCH, value) - EPOCH) // MICROSECOND,)
        case kinds.Duration():
            if not kinds.MIN <= value // MICROSECOND <= kinds.MAX:
                raise Unsupported("a timedelta of over 290,000 years")
            return (value // MICROSECOND,)
    return (kind.cls(value),)
