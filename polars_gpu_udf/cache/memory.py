"""Bounded caches in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lru(Generic[T]):
    """Keeps the values that were used last, while their weights add up to at most `capacity`.

    The very last stays whatever it weighs. Threads may share it.
    """

    def __init__(self, capacity: int, weigh: Callable[[T], int] = lambda _: 1) -> None:
        self._capacity, self._weigh, self._weight = capacity, weigh, 0
        self._lock = threading.Lock()
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if (value := self._values.get(key)) is not None:
                self._values.move_to_end(key)
            return value

    def peek(self, key: Hashable) -> T | None:
        """As `get`, but it does not count as a use."""
        return self._values.get(key)

    def update(self, key: Hashable, change: Callable[[T | None], T]) -> T:
        """Store and return what `change` makes of the present value, or of None, as one step."""
        with self._lock:
            old = self._values.get(key)
            new = self._values[key] = change(old)
            self._values.move_to_end(key)
            self._weight += self._weigh(new) - (0 if old is None else self._weigh(old))
            while self._weight > self._capacity and len(self._values) > 1:
                self._weight -= self._weigh(self._values.popitem(last=False)[1])
            return new

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._weight = 0

    def __len__(self) -> int:
        return len(self._values)


class _Once(Generic[T]):
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.content: list[T] = []


class Memo(Generic[T]):
    """Keeps the `capacity` values that were used last. Each is made once, however many ask."""

    def __init__(self, capacity: int) -> None:
        self._entries: Lru[_Once[T]] = Lru(capacity)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        entry = self._entries.get(key) or self._entries.update(key, lambda found: found or _Once())
        with entry.lock:
            if not entry.content:
                entry.content.append(make())
            return entry.content[0]

    def peek(self, key: Hashable) -> T | None:
        """The value if it is made already. It does not count as a use."""
        entry = self._entries.peek(key)
        return entry.content[0] if entry and entry.content else None

    def clear(self) -> None:
        self._entries.clear()

    def __len__(self) -> int:
        return len(self._entries)
