"""The decorators that make a function the stand-in for something of Python's or a library's.

A stand-in takes the translator and symbolic values, and emits code. One that is `inlined` is
ordinary Python instead, which is translated like a user's function.
"""

# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Concatenate, Literal, Protocol, TypedDict, TypeVar, Unpack, overload

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.stand_ins import patches, registry
from polars_gpu_udf.compiler.stand_ins.registry import Classes, Entry, Operator
from polars_gpu_udf.compiler.values.kinds import Value
from polars_gpu_udf.compiler.values.objects import Body

T = TypeVar("T")
Decorator = Callable[[T], T]
Emitting = TypeVar("Emitting", bound="Callable[Concatenate[Translator, ...], Value]")
InPython = TypeVar("InPython", bound=Callable[..., object])
Special = TypeVar("Special", bound="Callable[Concatenate[Translator, Value, ...], Value | None]")
Binary = TypeVar("Binary", bound=Callable[[Translator, Operator, Value, Value], Value | None])

# A result of None stands for `NotImplemented`, or for a call that the stand-in does not serve.
OfOne = Callable[[Translator, Value], Value]
OfTwo = Callable[[Translator, Value, Value], Value]
OfThree = Callable[[Translator, Value, Value, Value], Value]
Iterate = Callable[[Translator, Value, Body], object]  # it calls the loop's body for each item
Call = Callable[[Translator, Value, list[Value], Keywords], Value | None]
Unary = Callable[[Translator, Callable[..., Any], Value], Value]

_NameOfOne = Literal[
    "__bool__", "__len__", "__hash__", "__str__", "__repr__", "__int__", "__float__", "__fspath__"
]
_NameOfTwo = Literal["__getitem__", "__contains__", "__missing__", "__format__"]

LIBRARY_CALLS: dict[str, Call] = {}
GENERATED: dict[types.CodeType, Call] = {}


class ForEmitting(Protocol):
    def __call__(self, stand_in: Emitting, /) -> Emitting: ...


class ForInlined(Protocol):
    def __call__(self, stand_in: InPython, /) -> InPython: ...


class ForSpecial(Protocol):
    def __call__(self, stand_in: Special, /) -> Special: ...


class ForBinary(Protocol):
    def __call__(self, stand_in: Binary, /) -> Binary: ...


class Flags(TypedDict, total=False):
    """`registry.Entry` explains them."""

    splits: bool
    folds: bool
    grows: bool
    adopts: bool


def _importer() -> dict[str, Any]:
    """The globals of the module of stand-ins that is being loaded."""
    frame = sys._getframe()
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    return frame.f_globals


@overload
def function(*targets: Hashable, inlined: Literal[True], **flags: Unpack[Flags]) -> ForInlined: ...
@overload
def function(*targets: Hashable, **flags: Unpack[Flags]) -> ForEmitting: ...
def function(*targets: Hashable, **flags: Any) -> Any:
    """For functions, and for calling classes."""

    def register(implementation: Any) -> Any:
        genuine = [target for target in targets if not patches.is_intruder(target, _importer())]
        registry.FUNCTIONS.update(dict.fromkeys(genuine, Entry(implementation, **flags)))
        return implementation

    return register


def _members(
    table: registry.Table, classes: Classes, names: Iterable[str], **flags: bool
) -> Decorator[Any]:
    def register(implementation: Any) -> Any:
        for cls in registry.each_of(classes):
            registry.SERVED.add(cls)
            for name in names or [implementation.__name__.rstrip("_")]:
                table[cls, name] = Entry(implementation, **flags)
        return implementation

    return register


@overload
def method(
    classes: Classes, *names: str, inlined: Literal[True], **flags: Unpack[Flags]
) -> ForInlined: ...
@overload
def method(classes: Classes, *names: str, **flags: Unpack[Flags]) -> ForEmitting: ...
def method(classes: Classes, *names: str, **flags: Any) -> Any:
    """Without names, it is for the method that the stand-in is named after."""
    return _members(registry.METHODS, classes, names, **flags)


def attribute(classes: Classes, name: str, reader: OfOne) -> None:
    _members(registry.ATTRIBUTES, classes, [name])(reader)


# mypy takes the first that fits, so that each name has the signature with which it is called.
@overload
def special_method(classes: Classes, name: Literal["__iter__"], /) -> Decorator[Iterate]: ...
@overload
def special_method(classes: Classes, name: Literal["__call__"], /) -> Decorator[Call]: ...
@overload
def special_method(
    classes: Classes, name: Literal["__get__", "__set__"], /
) -> Decorator[OfThree]: ...
@overload
def special_method(classes: Classes, /, *names: _NameOfOne) -> Decorator[OfOne]: ...
@overload
def special_method(classes: Classes, /, *names: _NameOfTwo) -> Decorator[OfTwo]: ...
@overload
def special_method(classes: Classes, /, *names: str, **flags: Unpack[Flags]) -> ForSpecial: ...
@overload
def special_method(classes: Classes, /, *names: str, inlined: Literal[True]) -> ForInlined: ...
def special_method(classes: Classes, /, *names: str, **flags: Any) -> Any:
    """For such as `__len__`. See also `binary`, `comparisons` and `unary`."""
    assert names and all(name.startswith("__") for name in names), names
    return _members(registry.SPECIAL_METHODS, classes, names, **flags)


def _operators(
    classes: Classes, operators: Iterable[Any], *, reflects: bool = False
) -> Decorator[Any]:
    def register(serve: Any) -> Any:
        for each in operators:
            forward, reflected = (registry.special_name(each, prefix) for prefix in ("", "r"))
            special_method(classes, forward)(lambda t, *ab, each=each: serve(t, each, *ab))
            if reflects:
                special_method(classes, reflected)(lambda t, b, a, each=each: serve(t, each, a, b))
        return serve

    return register


def binary(classes: Classes, *operators: Operator) -> ForBinary:
    """For either side of these operators, or of arithmetic. It takes the left operand first.

    It returns None exactly where Python's method returns `NotImplemented`.
    """
    return _operators(classes, operators or registry.ARITHMETIC, reflects=True)


def comparisons(classes: Classes) -> ForBinary:
    """For `<`, `==` and the rest. It returns None as for `binary`."""
    return _operators(classes, registry.RELATIONS.values())


def unary(classes: Classes, *operators: Callable[..., Any]) -> Decorator[Unary]:
    """For these operators, or for `-`, `+`, `~` and `abs`."""
    return _operators(classes, operators or registry.UNARY)


def generated(sample: Any) -> Decorator[Call]:
    """For calling the functions that a library makes with the code of `sample`."""

    def register(implementation: Call) -> Call:
        GENERATED[sample.__code__] = implementation
        return implementation

    return register


def library_call(*libraries: str) -> Decorator[Call]:
    """For calling any object of these libraries, if their classes must not be imported."""

    def register(implementation: Call) -> Call:
        LIBRARY_CALLS.update(dict.fromkeys(libraries, implementation))
        return implementation

    return register


class Operation(Protocol):
    """Code that emits calls it with the translator, and inlined code without."""

    @overload
    def __call__(self, t: Translator, /, *args: Value) -> Value: ...
    @overload
    def __call__(self, *args: Any) -> Any: ...


@overload
def operation(
    *, splits: bool = True
) -> Callable[[Callable[Concatenate[Translator, ...], Value]], Operation]: ...
@overload
def operation(declared: Hashable, *, splits: bool = True) -> ForEmitting: ...
def operation(declared: Hashable = None, *, splits: bool = True) -> Any:
    """Let inlined stand-ins call it: by its own name, or as a function of `kernel`."""

    def register(implementation: Any) -> Any:
        entry = Entry(implementation, splits=splits, folds=False)
        registry.FUNCTIONS.update(dict.fromkeys(filter(None, [implementation, declared]), entry))
        return implementation

    return register


def faithful(stand_in: InPython) -> InPython:
    """Let an inlined stand-in call users' special methods: it calls those that Python would."""
    registry.FAITHFUL.add(stand_in.__code__)
    return stand_in
