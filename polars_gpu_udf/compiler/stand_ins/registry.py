"""Which stand-in serves each function, method, attribute and slot.

A slot is a special method, or something that the compiler asks of a class. After the translator,
each takes a value of that class and:

    __add__, __lt__, ...  the other operand; see `binary` and `comparisons`
    __bool__, __len__, __neg__, __str__, __getitem__, ...   what Python passes
    __call__              a list of arguments and a dict of keywords
    __iter__              the loop's body, which it calls for each item
    __get__               the instance or None, and its class
    __getattr__           the name, which nothing else serves; it throws, or gives a value or None
    __setattr__           the name and the value
    adopt                 nothing; gives a subclass's instance as one that the stand-ins can serve
    captured              nothing; gives what an object from outside becomes
    unroll                nothing; gives a list of its items, if their number is known
    is_sequence           nothing; says that it has a length and an item at each index
    truth                 nothing; gives its truth, where that is cheaper than its length
    lacks                 an operation that Python would refuse; it may raise `Unsupported`
    counts                nothing; gives the numbers of arguments that calling it usually takes
    comparison            nothing; gives the function of a key that `cmp_to_key` made
    extended, keywords    see `instructions`
    dtype, write          see `results`

These take no value: `read` (see `arguments`), `display` (see `instructions`), `construct` (a
subclass, arguments and keywords), `usual_counts` (`counts` for a class), and without a translator,
`snapshot` (see `contents`), `host_hash` (see `types.hashing`), `parameter` (the kind that holds a
captured scalar that changes), `spread` (Python for `cls(*items)`) and `from_keywords` (Python for
`cls(**mapping)`).
"""

from __future__ import annotations

import inspect
import operator as op
import sys
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from polars_gpu_udf.compiler.stand_ins import origins, patches

F = TypeVar("F", bound=Callable[..., Any])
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
    def checks(self) -> dict[str, str]:
        """For each parameter annotated as in `types.accepted`, its function of `KERNEL`."""
        names = getattr(self.implementation, "__globals__", {})
        declared = {p.name: names.get(p.annotation) for p in self.signature.parameters.values()}
        return {n: get_args(a)[1] for n, a in declared.items() if get_origin(a) is Annotated}


Table = dict[tuple[type, str], Entry]

FUNCTIONS: dict[Hashable, Entry] = {}
METHODS: Table = {}
ATTRIBUTES: Table = {}
SLOTS: Table = {}
CALLERS: dict[str, Callable[..., Any]] = {}  # `__call__` for a library that must not be imported
GENERATED: dict[types.CodeType, Callable[..., Any]] = {}
FAITHFUL: set[types.CodeType] = set()
SERVED: set[type] = set()  # the classes whose own instances have stand-ins
KERNEL: Any = types.ModuleType("kernel")  # what only inlined stand-ins may call
_LIKE: dict[type, tuple[type, frozenset[str]]] = {}


def _importer() -> dict[str, Any]:
    """The globals of the module of stand-ins that is being loaded."""
    frame = sys._getframe()
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    return frame.f_globals


def function(*targets: Hashable, **options: bool) -> Callable[[F], F]:
    """Register a stand-in for functions. Without targets it joins `KERNEL`."""

    def register(implementation: F) -> F:
        entry = Entry(implementation, **({"folds": bool(targets)} | options))
        genuine = [target for target in targets if not patches.is_intruder(target, _importer())]
        FUNCTIONS.update(dict.fromkeys(genuine if targets else [implementation], entry))
        if not targets:
            assert not hasattr(KERNEL, implementation.__name__), implementation
            setattr(KERNEL, implementation.__name__, implementation)
        return implementation

    return register


def _each(classes: Classes) -> Sequence[type]:
    return [classes] if isinstance(classes, type) else classes


def _adder(table: Table, classes: Classes, *names: str, **options: bool) -> Callable[[F], F]:
    def register(implementation: F) -> F:
        for cls in _each(classes):
            SERVED.add(cls)
            for name in names or (implementation.__name__.rstrip("_"),):
                table[cls, name] = Entry(implementation, **options)
        return implementation

    return register


def method(classes: Classes, *names: str, **options: bool) -> Callable[[F], F]:
    return _adder(METHODS, classes, *names, **options)


def attribute(classes: Classes, name: str, reader: Callable[..., Any]) -> None:
    _adder(ATTRIBUTES, classes, name)(reader)


def slot(classes: Classes, *names: str, **options: bool) -> Callable[[F], F]:
    return _adder(SLOTS, classes, *names, **options)


def plain_slot(name: str) -> Callable[[F], F]:
    """One of the compiler's own slots, for every class that has no other."""

    def register(implementation: F) -> F:
        SLOTS[object, name] = Entry(implementation)
        return implementation

    return register


def generated(sample: Any) -> Callable[[F], F]:
    """Register a `__call__` for the functions that a library makes with the code of `sample`."""

    def register(implementation: F) -> F:
        GENERATED[sample.__code__] = implementation
        return implementation

    return register


def faithful(stand_in: F) -> F:
    """Let an inlined stand-in call users' special methods: it calls those that Python would."""
    FAITHFUL.add(stand_in.__code__)
    return stand_in


def special_name(operator: Callable[..., Any], prefix: str = "") -> str:
    """Such as `__add__`, or with a prefix `__radd__` and `__iadd__`."""
    return f"__{prefix}{operator.__name__.rstrip('_')}__"


def _with_operator(
    classes: Classes, operators: Iterable[Any], *, reflects: bool = False
) -> Callable[[F], F]:
    def register(serve: F) -> F:
        for each in operators:
            slot(classes, special_name(each))(lambda t, *ab, each=each: serve(t, each, *ab))
            if reflects:
                slot(classes, special_name(each, "r"))(
                    lambda t, b, a, each=each: serve(t, each, a, b)
                )
        return serve

    return register


def binary(classes: Classes, *operators: Operator) -> Callable[[F], F]:
    """Register `serve(t, operator, left, right)` for either side of these operators, or arithmetic.

    It returns None exactly where Python's method returns `NotImplemented`.
    """
    return _with_operator(classes, operators or ARITHMETIC, reflects=True)


def comparisons(classes: Classes) -> Callable[[F], F]:
    """Register `serve(t, relation, value, other)`, which returns None as for `binary`."""
    return _with_operator(classes, RELATIONS.values())


def unary(classes: Classes, *operators: Any) -> Callable[[F], F]:
    """Register `serve(t, operator, value)` for these operators, or for `-`, `+`, `~` and `abs`."""
    return _with_operator(classes, operators or UNARY)


def reads_like(cls: type, model: type, *, apart_from: Iterable[str] = ()) -> None:
    """Let the stand-ins of `model` serve `cls`, for the names that it has too."""
    _LIKE[cls] = model, frozenset(apart_from)
    SERVED.add(cls)


def model_of(cls: type) -> type:
    origins.load_for(cls)
    return _LIKE[cls][0] if cls in _LIKE else cls


class Found(NamedTuple):
    """The class that defines a name, and its stand-in if there is one."""

    owner: type
    entry: Entry | None


def find(table: Table, cls: type, name: str) -> Found | None:
    """Look through the bases as Python does, so that an override hides an inherited stand-in."""
    for base in cls.__mro__:
        origins.load_for(base)
        if entry := table.get((base, name)):
            return Found(base, entry)
        if base in _LIKE:
            model, differences = _LIKE[base]
            has_it = (table is SLOTS and not name.startswith("__")) or defines(base, name)
            if has_it and name not in differences and (entry := table.get((model, name))):
                return Found(base, entry)
        if name in vars(base) and (table is not SLOTS or name.startswith("__")):
            return Found(base, None)
    return None


def defines(cls: type, name: str) -> bool:
    """Whether instances get the name from their class. `hasattr` would look at the metaclass."""
    return any(name in vars(base) for base in cls.__mro__)


def own_slot(cls: type, name: str) -> Callable[..., Any] | None:
    """The stand-in for exactly this class."""
    origins.load_for(cls)
    entry = SLOTS.get((cls, name))
    return entry.implementation if entry else None


def function_entry(target: Any) -> Entry | None:
    cls = type(target)
    if not callable(target) or not isinstance(cls.__hash__, types.WrapperDescriptorType):
        return None
    # What a user has patched into a library is from elsewhere, so is not taken for the real thing.
    plain = cls in (type, types.BuiltinFunctionType)
    genuine = origins.load_for(target) or plain or origins.of(target) == origins.of(find)
    return FUNCTIONS.get(target) if genuine else None
