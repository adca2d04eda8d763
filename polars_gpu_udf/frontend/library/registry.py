"""Which stand-in serves each function, method and attribute."""

from __future__ import annotations

import inspect
import sys
import types
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeVar

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import Value
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    implementation: Callable[..., Any]
    inlined: bool = False  # it is ordinary Python, from `prelude`
    splits: bool = True  # it is called for each variant of a union
    folds: bool = True  # the real function may be called now if its arguments are known

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.implementation)


FUNCTIONS: dict[Hashable, Entry] = {}  # by the function, or by a name such as "numpy.sin"
METHODS: dict[tuple[type, str], Entry] = {}
ATTRIBUTES: dict[tuple[type, str], Callable[..., Any]] = {}
KERNEL: Any = types.ModuleType("kernel")  # what only the prelude may call


def function(*targets: Hashable, **options: bool) -> Callable[[F], F]:
    """Register a stand-in. Without targets it joins `KERNEL`, for the prelude to call."""

    def register(implementation: F) -> F:
        entry = Entry(implementation, **({"folds": bool(targets)} | options))
        FUNCTIONS.update(dict.fromkeys(targets or (implementation,), entry))
        if not targets:
            setattr(KERNEL, implementation.__name__, implementation)
        return implementation

    return register


def method(classes: type | Sequence[type], *names: str, **options: bool) -> Callable[[F], F]:
    def register(implementation: F) -> F:
        for cls in [classes] if isinstance(classes, type) else classes:
            for name in names or (implementation.__name__.rstrip("_"),):
                METHODS[cls, name] = Entry(implementation, **options)
        return implementation

    return register


def attribute(classes: Sequence[type], name: str, reader: Callable[..., Value]) -> None:
    ATTRIBUTES.update({(cls, name): reader for cls in classes})


def function_entry(target: Any) -> Entry | None:
    """NumPy's functions go by name, so that nothing here has to import it."""
    if not callable(target):
        return None
    name, numpy = getattr(target, "__name__", ""), sys.modules.get("numpy")
    return FUNCTIONS.get(f"numpy.{name}" if numpy and vars(numpy).get(name) is target else target)


def is_prelude(code: types.CodeType) -> bool:
    return code.co_filename.startswith(__file__.removesuffix("registry.py"))


def fold(
    t: Translator, real: Callable[..., Any], args: Sequence[Value], keywords: dict[str, Value]
) -> Value | None:
    """Call `real` now. None if its result is not a constant that a kernel can hold."""
    named = {name: kinds.known(value) for name, value in keywords.items()}
    positional = list(map(kinds.known, args))
    try:
        result = kinds.const(real(*positional, **named))
    except Exception as error:
        t.throw(type(error))
    return result if kinds.is_known(result) else None


def wrong_type(t: Translator, value: Value, wanted: str) -> NoReturn:
    """An argument is not of the type that a built-in takes."""
    if value.cls is types.NoneType:
        t.throw(TypeError)
    raise Unsupported(f"{kinds.describe(value)} in place of {wanted}")
