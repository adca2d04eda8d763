"""What the compiler knows about a Python value: its kind, and the machine scalars it consists of.

Kinds and values never change. A value's parts follow its kind's `layout`, which is also how lists
and tables keep it in memory, a word for each part. Here are the machine's own scalars and the ways
of holding items. A type that needs another kind defines it in its own module.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, ClassVar

from polars_gpu_udf.compiler.ir.code import Operand, Part, Var, wrap
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins

MIN, MAX = -(2**63), 2**63 - 1
MAX_UNSIGNED = 2**64 - 1
WIDE_MIN, WIDE_MAX = -(2**127), 2**127 - 1

MAX_VARIANTS = 24

Layout = tuple[type, ...]
Sites = frozenset[Hashable]  # the places in the code that may have made a container


class Kind:
    """`cls` is the Python type that the values behave as."""

    cls: type = object
    state: ClassVar[Hashable] = None  # its key for `EffectLog`, if it changes and has no sites

    @property
    def stands_for(self) -> type | None:
        """The class that the function sees, if `cls` is only there to have other stand-ins."""
        return None

    @property
    def actual(self) -> type:
        """What `type` gives. It differs from `cls` for a library's lookalikes of the scalars."""
        return self.cls

    @property
    def layout(self) -> Layout:
        return (int,)

    @property
    def family(self) -> Hashable:
        """Kinds of one family have one layout, and `join` without a union."""
        return self

    def join(self, other: Any) -> Kind:
        return self

    def among(self, places: Iterable[Hashable]) -> Kind:
        """The kind of scalars that are constants, or from these places in captured tables."""
        return self

    def narrowed(self, parts: Any) -> Kind:
        """The kind of just these scalars of a table. `parts` has an array for each of theirs."""
        return self

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        """The parts of a scalar of this kind, as a table holds them."""
        return (self.cls(scalar),)

    def constant(self, builder: Any, scalar: Any) -> tuple[Operand, ...]:
        """The same within a kernel, where they may point into its constants."""
        return self.parts_of(scalar)


@dataclass(frozen=True)
class Static(Kind):
    """One object, known now."""

    value: Any = field(compare=False)
    key: Hashable = field(repr=False)
    cls: type = field(compare=False)
    layout = ()

    @property
    def actual(self) -> type:
        return type(self.value)


@dataclass(frozen=True)
class Captured(Kind):
    """An object from outside that could change, so that every look at it must be recorded."""

    index: int  # in `Reads.objects`
    cls: type
    layout = ()


@dataclass(frozen=True)
class Picked(Kind):
    """An object from outside that the data has picked, as its row. See `types.objects.rows`."""

    cls: type = field()
    places: frozenset[Hashable] = frozenset()  # in tables, that it is from; or else any
    group: Hashable = None  # of a function whose code is known

    @property
    def family(self) -> Hashable:
        return Picked, self.cls

    def join(self, other: Any) -> Kind:
        places = self.places | other.places if self.places and other.places else frozenset()
        return Picked(self.cls, places, self.group if self.group == other.group else None)


Outside = Captured | Picked


@dataclass(frozen=True, kw_only=True)
class Number(Kind):
    """With a `lookalike` it is a library's scalar of that class, such as NumPy's `int32`."""

    lookalike: type | None = None

    @property
    def actual(self) -> type:
        return self.lookalike or self.cls


@dataclass(frozen=True)
class Bool(Number):
    cls = bool
    layout = (bool,)


@dataclass(frozen=True)
class Int(Number):
    """An integer with known bounds. It is one signed word if they allow, else (low, high)."""

    low: int = MIN
    high: int = MAX
    cls = int

    def within(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high

    @property
    def layout(self) -> Layout:
        return (int,) if self.within(MIN, MAX) else (int, int)

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        return (wrap(int(scalar)), int(scalar) >> 64)[: len(self.layout)]


@dataclass(frozen=True)
class Float(Number):
    cls = float
    layout = (float,)


@dataclass(frozen=True)
class Unrolled(Kind):
    """A known number of items, each of its own kind.

    Tuples, ranges and slices are this. So are dicts with known `keys` and list displays, until
    the function is seen to change one: then its `sites` are made to build a `Heap` instead.
    """

    cls: type
    items: tuple[Kind, ...] = ()
    keys: tuple[Static, ...] = ()
    sites: Sites = frozenset()

    @property
    def layout(self) -> Layout:
        return tuple(type_ for item in self.items for type_ in item.layout)


@dataclass(frozen=True)
class Heap(Kind):
    """The address of a container's items in memory. A dict's items are pairs.

    With `sites` it is the function's own, in scratch space, and `Inference.item_of` knows what it
    holds, which may be containers from the same sites. Without, it is a captured table of `item`.
    One of a trie holds its like, so it has the `trie` for which `Inference` knows that instead.
    """

    cls: type
    item: Kind | None = None
    sites: Sites = frozenset()
    trie: Hashable = None


@dataclass(frozen=True)
class Local(Kind):
    """An instance whose attributes are variables. See `instances`."""

    cls: type = field()
    site: Hashable = field()
    layout = ()


@dataclass(frozen=True)
class Stored(Kind):
    """The address of an instance's attributes."""

    cls: type = field()


@dataclass(frozen=True)
class Foreign(Kind):
    """Something that kernels can pass along but not look at, such as a struct's Decimal field."""

    description: str
    reason: Reason = Reason.OTHER  # for refusing to use it
    layout = ()


@dataclass(frozen=True)
class Unknown(Foreign):
    """The result of something that does not compile, while translation looks for more of those."""

    description: str = "an unknown value"


@dataclass(frozen=True)
class Words(Kind):
    """Scalars on their way to an output column."""

    types: Layout

    @property
    def layout(self) -> Layout:
        return self.types


@dataclass(frozen=True)
class Union(Kind):
    """One of several kinds: a tag (see `Inference.tag`), then the parts of every variant."""

    variants: tuple[Kind, ...]

    @property
    def layout(self) -> Layout:
        return (int, *(type_ for variant in self.variants for type_ in variant.layout))


NEVER: Kind = Union(())  # the items of a list that has never had any
SIZE = Int(0, 2**40)  # of a string or container


@dataclass(frozen=True, eq=False)
class Value:
    """`origin` may say how it was computed, for those who can make use of that."""

    kind: Kind
    parts: tuple[Part, ...] = ()
    origin: Any = None

    @property
    def cls(self) -> type:
        return self.kind.cls

    @property
    def actual(self) -> type:
        return self.kind.actual

    @property
    def operand(self) -> Part:
        return self.parts[0]

    @property
    def items(self) -> list[Value]:
        """The items of a `Unrolled`."""
        assert isinstance(self.kind, Unrolled)
        return list(_split(self.kind.items, self.parts))

    @property
    def variants(self) -> list[Value]:
        """What it may be. Only one of them is real."""
        if isinstance(self.kind, Union):
            return list(_split(self.kind.variants, self.parts[1:]))
        return [self]

    def is_(self, known: Value) -> bool:
        """Whether it is certain to be the same value."""
        return self is known or (self.kind == known.kind and _same(self.parts, known.parts))


def _split(kinds: Iterable[Kind], parts: Sequence[Operand]) -> Iterator[Value]:
    start = 0
    for kind in kinds:
        end = start + len(kind.layout)
        yield Value(kind, tuple(parts[start:end]))
        start = end


def _same(these: Sequence[Operand], those: Sequence[Operand]) -> bool:
    return all(
        a is b or (not isinstance(a, Var) and repr(a) == repr(b))
        for a, b in zip(these, those, strict=True)
    )


def narrowed(value: Value, left: Sequence[Value]) -> Value:
    """A value that is known to be one of these of its variants."""
    if len(left) == 1:
        return left[0]
    return Value(Union(tuple(v.kind for v in left)), (value.operand, *pack(*left).parts))


def variants_of(kind: Kind) -> tuple[Kind, ...]:
    return kind.variants if isinstance(kind, Union) else (kind,)


# By exact class: the kind that holds an object which cannot change, or None if no kind does
SCALARS: dict[type, Callable[[Any], Kind | None]] = {
    bool: lambda _: Bool(),
    int: lambda number: Int(number, number) if WIDE_MIN <= number <= WIDE_MAX else None,
    float: lambda _: Float(),
}
DERIVED: dict[type | None, Callable[[Any], Kind | None]] = {}  # the same, by a class's base
CONSTANTS: set[type] = {NoneType, int}  # classes whose objects are scalars even without a kind


def _base_of(cls: type) -> Any:
    return type.__getattribute__(cls, "__base__")  # no code of a metaclass runs


def scalar_kind(value: Any) -> Kind | None:
    """The kind that holds this object while a kernel runs, if it is a scalar that has one."""
    cls = type(value)
    if cls not in SCALARS:
        origins.load_for(cls)
    find = SCALARS.get(cls) or DERIVED.get(_base_of(cls))
    return find(value) if find else None


def is_scalar(value: Any) -> bool:
    """Whether it is data that cannot change, so that computing with it now is safe."""
    return scalar_kind(value) is not None or type(value) in CONSTANTS


def is_scalar_class(cls: type) -> bool:
    return cls in SCALARS or cls is NoneType or _base_of(cls) in DERIVED


def identify(value: Any) -> Any:
    """Equal for scalars of one type and the same bits, and otherwise only for one object."""
    cls = type(value)
    if cls in (int, str):
        return cls, value
    return (cls, repr(value)) if is_scalar(value) else id(value)


def const(value: Any) -> Value:
    """A value that is known now. It must be an object that cannot change."""
    if type(value) is tuple:
        return unrolled(tuple, map(const, value))
    kind = scalar_kind(value)
    return Value(Static(value, identify(value), kind.cls if kind else type(value)))


def unrolled(
    cls: type, items: Iterable[Value], keys: Iterable[Value] = (), sites: Sites = frozenset()
) -> Value:
    items = list(items)
    names = tuple(key.kind for key in keys if isinstance(key.kind, Static))
    kind = Unrolled(cls, tuple(item.kind for item in items), names, sites)
    return Value(kind, tuple(part for item in items for part in item.parts))


def pack(*items: Value) -> Value:
    return unrolled(tuple, items)


def boolean(operand: Operand) -> Value:
    return Value(Bool(), (operand,)) if isinstance(operand, Var) else const(operand)


def integer(operand: Operand, low: int = MIN, high: int = MAX) -> Value:
    return Value(Int(low, high), (operand,)) if isinstance(operand, Var) else const(operand)


def size(operand: Operand) -> Value:
    return integer(operand, SIZE.low, SIZE.high)


def real(operand: Operand) -> Value:
    return Value(Float(), (operand,))


def is_known(value: Value) -> bool:
    """Whether it is a scalar, or a tuple of them, that is known now."""
    if isinstance(value.kind, Unrolled):
        return value.cls is tuple and all(map(is_known, value.items))
    return isinstance(value.kind, Static) and is_scalar(value.kind.value)


def known(value: Value, role: str = "this argument") -> Any:
    """The object that a constant stands for."""
    if isinstance(value.kind, Static):
        return value.kind.value
    if value.cls is tuple and isinstance(value.kind, Unrolled):
        return tuple(known(item, role) for item in value.items)
    raise Unsupported(f"a value for {role} that is not a constant", Reason.NOT_CONSTANT)


def runtime_kind(kind: Kind) -> Kind:
    """The same, except that a known scalar gives the kind that would hold it."""
    return (scalar_kind(kind.value) or kind) if isinstance(kind, Static) else kind


def is_lookalike(value: Value) -> bool:
    """Whether it is a library's number, which has operators of its own."""
    return value.actual is not value.cls and isinstance(runtime_kind(value.kind), Number)


def describe(value: Value) -> str:
    """For a refusal's message. An unknown value is refused here, as no fault of its user."""
    if isinstance(value.kind, Unknown):
        raise Unsupported(value.kind.description, Reason.UNKNOWN_VALUE)
    if isinstance(value.kind, Foreign):
        return value.kind.description
    cls = value.kind.stands_for or value.actual
    return "None" if value.cls is NoneType else f"`{cls.__name__}`"


def reason_for(value: Value) -> Reason:
    """For refusing to use a value."""
    return value.kind.reason if isinstance(value.kind, Foreign) else Reason.OTHER


class Unbound:
    """The content of a variable that has none."""


NONE, TRUE, FALSE, UNBOUND = const(None), const(True), const(False), const(Unbound())
NOT_IMPLEMENTED, UNKNOWN = const(NotImplemented), Value(Unknown())
