"""The register of routines, with the signatures and effects that the compiler relies on.

A routine in any module of this package needs only its decorator. It may call other routines, and
read numbers and tuples, by their global names.
"""

import enum
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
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
    inline: bool = True  # whether the compiler may copy the body into its callers
    unroll: bool = False  # whether it must copy the body of each loop, once for each turn

    def scope(self) -> dict[str, Any]:
        """The globals that the body reads, with a `Routine` for each routine among them."""
        if self.body is None:
            return {}
        names = self.body.__globals__
        used = {name: names[name] for name in self.body.__code__.co_names if name in names}
        return {name: ROUTINES.get(v, v) if callable(v) else v for name, v in used.items()}


ROUTINES: dict[Callable[..., Any], Routine] = {}


def reachable(roots: Iterable[Routine]) -> list[Routine]:
    """Those with a body, and all such that they call. Each comes after one of its callers."""
    pending: list[Any] = list(roots)
    found: dict[Routine, None] = {}
    for routine in pending:
        if isinstance(routine, Routine) and routine.body is not None and routine not in found:
            found[routine] = None
            pending += routine.scope().values()
    return list(found)


def _register(effect: Effect, *, has_body: bool) -> Callable[[F], F]:
    def register(function: F) -> F:
        *parameters, result = function.__annotations__.values()
        results = () if result is None else typing.get_args(result) or (result,)
        name, body = function.__name__, None
        if has_body:  # two modules may each have a `decode`
            name, body = f"{function.__module__.rpartition('runtime.')[2]}.{name}", function
        ROUTINES[function] = Routine(name, tuple(parameters), results, effect, body)
        return function

    return register


def primitive(effect: Effect = Effect.NONE) -> Callable[[F], F]:
    """Declare a machine operation that `backend.intrinsics` implements."""
    return _register(effect, has_body=False)


def pure(function: F) -> F:
    """Register a routine that writes no memory."""
    return _register(Effect.READS, has_body=True)(function)


def writes(function: F) -> F:
    """Register a routine that writes memory."""
    return _register(Effect.WRITES, has_body=True)(function)


def noinline(function: F) -> F:
    """Keep one copy of a large routine in a kernel, and call it. Put it above `pure` or `writes`.

    A routine that loops needs this only if one copy is slow to compile: see `backend.inlining`.
    """
    ROUTINES[function] = replace(ROUTINES[function], inline=False)
    return function


def unrolled(function: F) -> F:
    """Unroll every loop of a routine. Each must make a constant number of turns."""
    ROUTINES[function] = replace(ROUTINES[function], unroll=True)
    return function
