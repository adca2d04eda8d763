"""A bounded cache whose values are made once, however many threads ask."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class _Slot(Generic[T]):
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.content: list[T] = []


class Memo(Generic[T]):
    """Keeps the `capacity` values that were used last."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot[T]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            if len(self._slots) > self.capacity:
                self._slots.popitem(last=False)
        with slot.lock:
            if not slot.content:
                slot.content.append(make())
            return slot.content[0]

    def peek(self, key: Hashable) -> T | None:
        """The value if it is made already. It does not count as a use."""
        slot = self._slots.get(key)
        return slot.content[0] if slot and slot.content else None

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()

    def __len__(self) -> int:
        return len(self._slots)
