"""Which stand-in serves each function, method and attribute. `interface` fills the tables."""

from __future__ import annotations

import inspect
import operator as op
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from polars_gpu_udf.compiler.stand_ins import origins

Operator = Callable[[Any, Any], Any]
Classes = type | Sequence[type]

SYMBOLS: dict[str, Operator] = {
    **{"+": op.add, "-": op.sub, "*": op.mul, "/": op.truediv, "//": op.floordiv, "%": op.mod},
    **{"**": op.pow, "<<": op.lshift, ">>": op.rshift, "&": op.and_, "|": op.or_, "^": op.xor},
}
ARITHMETIC = tuple(SYMBOLS.values())  # the operators that numbers have
SYMBOLS["@"] = op.matmul
RELATIONS: dict[str, Operator] = {
    **{"<": op.lt, "<=": op.le, ">": op.gt, ">=": op.ge, "==": op.eq, "!=": op.ne},
}
_CACHED = type(cache(abs))
UNARY = (op.neg, op.pos, op.invert, abs)


@dataclass(frozen=True)
class Entry:
    implementation: Callable[..., Any]
    inlined: bool = False  # it is ordinary Python, which is translated like a user's function
    splits: bool = True  # it is called for each variant of a union
    folds: bool = True  # the real function may be called now if its arguments are known
    grows: bool = False  # but not with large numbers, since its time or result grows with them
    adopts: bool = True  # an operator's other operand comes as the built-in that it inherits from

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.implementation)

    @cached_property
    def checks(self) -> dict[str, Callable[..., Any]]:
        """For each parameter annotated as in `interface.accepted`, its operation of `kernel`."""
        names = getattr(self.implementation, "__globals__", {})
        declared = {p.name: names.get(p.annotation) for p in self.signature.parameters.values()}
        return {n: get_args(a)[1] for n, a in declared.items() if get_origin(a) is Annotated}


Table = dict[tuple[type, str], Entry]

FUNCTIONS: dict[Hashable, Entry] = {}
METHODS: Table = {}
ATTRIBUTES: Table = {}
SPECIAL_METHODS: Table = {}
FAITHFUL: set[types.CodeType] = set()
SERVED: set[type] = set()  # the classes whose own instances have stand-ins
_LIKE: dict[type, tuple[type, frozenset[Hashable]]] = {}


def each_of(classes: Classes) -> Sequence[type]:
    return [classes] if isinstance(classes, type) else classes


def special_name(operator: Callable[..., Any], prefix: str = "") -> str:
    """Such as `__add__`, or with a prefix `__radd__` and `__iadd__`."""
    return f"__{prefix}{operator.__name__.rstrip('_')}__"


def reads_like(cls: type, model: type, *, apart_from: Iterable[Hashable] = ()) -> None:
    """Let the stand-ins of `model` serve `cls`, for its hooks and the names that both have."""
    _LIKE[cls] = model, frozenset(apart_from)
    SERVED.add(cls)


def model_of(cls: type) -> type:
    origins.load_for(cls)
    return _LIKE[cls][0] if cls in _LIKE else cls


class Found(NamedTuple):
    """The class that defines a name, and its stand-in if there is one."""

    owner: type
    entry: Entry | None


def model_for(cls: type, member: Hashable) -> type | None:
    """The class whose stand-in for a name, or whose hook, serves this one too."""
    model, differences = _LIKE.get(cls, (None, ()))
    return None if member in differences else model


def find(table: Table, cls: type, name: str) -> Found | None:
    """Look through the bases as Python does, so that an override hides an inherited stand-in."""
    for base in cls.__mro__:
        origins.load_for(base)
        if entry := table.get((base, name)):
            return Found(base, entry)
        model = model_for(base, name) if base in _LIKE and defines(base, name) else None
        if model and (entry := table.get((model, name))):
            return Found(base, entry)
        if name in vars(base):
            return Found(base, None)
    return None


def defines(cls: type, name: str) -> bool:
    """Whether instances get the name from their class. `hasattr` would look at the metaclass."""
    return any(name in vars(base) for base in cls.__mro__)


def function_entry(target: Any) -> Entry | None:
    cls = type(target)
    if not callable(target) or not isinstance(cls.__hash__, types.WrapperDescriptorType):
        return None
    if cls is _CACHED:  # such as `urlsplit`
        origins.load_for(getattr(target, "__wrapped__", None))
    # What a user has patched into a library is from elsewhere, so is not taken for the real thing.
    plain = cls in (type, types.BuiltinFunctionType)
    genuine = origins.load_for(target) or plain or origins.of(target) == origins.of(find)
    return FUNCTIONS.get(target) if genuine else None
