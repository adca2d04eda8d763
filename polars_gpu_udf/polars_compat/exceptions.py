"""Exceptions from a user's function, in a form that survives the trip through Polars."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def _can_be_rebuilt(error: Exception) -> bool:
    """Polars raises `type(error)(text)`, which only the plain built-in constructor is fit for.

    A KeyError would also show the text as a literal, with escapes for its quotes and lines.
    """
    cls = type(error)
    own = (getattr(cls, name) for name in ("__init__", "__new__", "__str__"))
    if any(isinstance(method, types.FunctionType) for method in own):
        return False
    try:
        return cls("text").args == ("text",) and str(cls("text")) == "text"
    except Exception:
        return False


def _stand_in(error: Exception) -> type[Exception]:
    """A subclass that takes just a message. Class attributes survive, so it has the error's."""
    cls, extra = type(error), {}
    for name in dir(error):
        with contextlib.suppress(Exception):
            if not name.startswith("__") and not hasattr(Exception, name):
                extra[name] = staticmethod(getattr(error, name))

    def new(subclass: Any, message: str) -> Any:
        if isinstance(error, ExceptionGroup):
            return ExceptionGroup.__new__(subclass, message, error.exceptions)
        native = next(base for base in cls.__mro__ if base.__module__ == "builtins")
        return native.__new__(subclass, message)

    methods = {
        "__new__": new,
        "__init__": lambda self, message: setattr(self, "args", (message,)),
        "__str__": lambda self: self.args[0],
        "__reduce__": lambda self: (explained, (error, self.args[0])),
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
    }
    return type(cls.__name__, (cls,), extra | methods)


def without_context(callback: Callable[..., T]) -> Callable[..., T]:
    """Polars would add to its errors an expression that the user never wrote."""

    def call(*args: Any, **keywords: Any) -> T:
        try:
            return callback(*args, **keywords)
        except Exception as error:
            raise _carrier(error) from None

    return call


def _carrier(error: Exception) -> Exception:
    """What Polars rebuilds as `error` itself."""

    def rebuilt(_: type, message: str) -> Exception:
        return type(error)(str(error))

    try:
        carrier = _stand_in(error)(str(error))
    except Exception:  # its class forbids subclasses
        return error
    type(carrier).__new__ = staticmethod(rebuilt)  # type: ignore[method-assign, assignment]
    return carrier.with_traceback(error.__traceback__)


def explained(error: Exception, message: str) -> Exception:
    """An instance of the error's own type, with another message."""
    try:
        cls = type(error) if _can_be_rebuilt(error) else _stand_in(error)
        return cls(message).with_traceback(error.__traceback__)
    except Exception:  # its class forbids subclasses
        return error
