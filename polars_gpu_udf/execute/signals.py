"""Letting what a program's signal handler raises, such as a timeout, reach that program.

Python raises it wherever the main thread happens to be. Much of our code takes an `Exception` for a
reason to try another way, so in there it travels as Ctrl-C does.
"""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_NAMES = "SIGALRM", "SIGVTALRM", "SIGXCPU", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


class _Carrier(BaseException):
    """Its argument is the handler's own exception."""


@dataclass(frozen=True)
class _Carrying:
    handler: Callable[..., Any]

    def __call__(self, *args: Any) -> None:
        try:
            self.handler(*args)
        except Exception as error:
            raise _Carrier(error) from None


@contextlib.contextmanager
def never_caught() -> Iterator[None]:
    """The outermost of these blocks raises the handler's exception."""
    ours: dict[int, _Carrying] = {}
    try:
        try:
            for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
                if callable(handler := signal.getsignal(number)) and type(handler) is not _Carrying:
                    ours[number] = _Carrying(handler)
                    signal.signal(number, ours[number])
            yield
        finally:
            for number, carrying in ours.items():
                own = carrying.handler
                if signal.getsignal(number) is carrying:  # a handler may set another
                    signal.signal(number, own)
    except _Carrier as carrier:
        if not ours:
            raise
        raise carrier.args[0] from carrier.args[0].__cause__
