"""The register of routines, with the signatures and effects that the compiler relies on."""

import enum
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Effect(enum.IntEnum):
    """What running a routine can do besides giving its result."""

    NONE = 0  # harmless whatever the arguments are
    READS = 1  # may be dropped when unused, but needs valid arguments
    WRITES = 2  # must always run


@dataclass(frozen=True)
class Routine:
    """Something a kernel can call. Without a `body`, the compiler supplies the code."""

    name: str
    parameters: tuple[type, ...]
    results: tuple[type, ...]
    effect: Effect
    body: Callable[..., Any] | None = None


ROUTINES: dict[Callable[..., Any], Routine] = {}


def _register(effect: Effect, *, has_body: bool) -> Callable[[F], F]:
    def register(function: F) -> F:
        *parameters, result = function.__annotations__.values()
        results = () if result is None else typing.get_args(result) or (result,)
        body = function if has_body else None
        ROUTINES[function] = Routine(function.__name__, tuple(parameters), results, effect, body)
        return function

    return register


def primitive(effect: Effect = Effect.NONE) -> Callable[[F], F]:
    """Declare a machine operation that `compiler.intrinsics` implements."""
    return _register(effect, has_body=False)


def pure(function: F) -> F:
    """Register a routine that writes no memory."""
    return _register(Effect.READS, has_body=True)(function)


def writes(function: F) -> F:
    """Register a routine that writes memory."""
    return _register(Effect.WRITES, has_body=True)(function)
