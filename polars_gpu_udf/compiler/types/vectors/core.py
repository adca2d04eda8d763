"""The kind of a vector, and the two ways in which it has items: computed on demand, or stored.

Most operations only note a rule for their items, so that `((a - b) ** 2).sum()` is one loop over
the arguments where they lie. A pass that finds this will not do marks the place that made the
vector, and starts over. From then on that place stores its items in scratch space. That happens
when the vector is changed, meets one of another rule where paths join, can only be computed in
order and is read out of order, or would be computed again in each turn of a loop.
"""

from __future__ import annotations

import contextlib
import enum
import types
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Block, Operand, Part, Var, Word, type_of
from polars_gpu_udf.compiler.refusals import Dead, Unsupported
from polars_gpu_udf.compiler.types.vectors import elements
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import Inference
from polars_gpu_udf.compiler.values.kinds import Kind, Sites, Value, Words

Reader = Callable[[Operand], Item]  # from an index that is in range
MAX_LENGTH = 2**24  # of a vector that is made from nothing
_MAX_RULES = 32  # behind one vector, since each use repeats their code
STORED, CHANGED, SHARED = "stored", "changed", "shared"


class Adding(enum.IntEnum):
    """The order of the library's sums, which depends on how it has the items in memory."""

    USUAL = 0
    IN_TURN = 1  # a matrix's column; or a Series with a chunk of nulls, as long as it is short
    UNKNOWN = 2


@dataclass(frozen=True)
class Rule:
    """`start(t, in_order, *operands)` gives a reader. It has no other way to a kernel's values."""

    start: Callable[..., Reader] = field(compare=False)
    identity: Hashable
    operands: Kind
    size: int
    needs_order: bool  # it can only be read from first to last
    inference: Inference = field(compare=False)
    depth: int = field(compare=False)  # how many loops were open where it was made
    is_free: bool = False  # an item takes no more than loading a stored one would


@dataclass(frozen=True)
class Vector(Kind):
    """Its length, where it starts in its source and with what stride, and then the source.

    That is a rule's operands, or the addresses of the items and of a byte of validity for each.
    Only a Series has nulls; `aliasing.shared` uses an array's second address. A view has the
    `sites` of the vector that it looks into.
    """

    cls: type = field()
    dtype: Dtype
    rule: Rule | None = None
    sites: Sites = frozenset()
    read_only: bool = False
    maybe_sorted: bool = False  # Polars may have flagged it, and then breaks ties differently
    adding: Adding = Adding.USUAL
    name: str | None = None  # a Series', if it is known

    @property
    def layout(self) -> kinds.Layout:
        return (int, int, int, *(self.rule.operands.layout if self.rule else (int, int)))

    @property
    def family(self) -> Hashable:
        return Vector, self.cls, self.dtype, self.name or None

    def join(self, other: Vector) -> Kind:
        if self.rule != other.rule and (rule := self.rule or other.rule):
            sites = (site for kind in (self, other) if kind.rule for site in kind.sites)
            mark(rule.inference, [(STORED, site) for site in sites])
            raise Unsupported("a variable that holds these two arrays")
        return replace(
            self,
            sites=self.sites | other.sites,
            read_only=self.read_only or other.read_only,
            maybe_sorted=self.maybe_sorted or other.maybe_sorted,
            adding=self.adding if self.adding is other.adding else Adding.UNKNOWN,
            name=self.name if self.name == other.name else None,
        )


def kind_of(vector: Value) -> Vector:
    assert isinstance(vector.kind, Vector)
    return vector.kind


def is_vector(value: Value) -> bool:
    return isinstance(value.kind, Vector)


def dtype_of(vector: Value) -> Dtype:
    return kind_of(vector).dtype


def length(vector: Value) -> Word:
    return vector.parts[0]


def step_of(vector: Value) -> Operand:
    return vector.parts[2]


def address_of(vector: Value) -> Part:
    """Of the first item of a stored vector."""
    assert kind_of(vector).rule is None
    return vector.parts[3] + vector.parts[1] * dtype_of(vector).itemsize


def noting(vector: Value, **facts: Any) -> Value:
    return Value(replace(kind_of(vector), **facts), vector.parts)


def mark(inference: Inference, marks: Iterable[Hashable]) -> None:
    """Start over, unless there is nothing new."""
    if new := [each for each in marks if each not in inference.items]:
        inference.items.update(dict.fromkeys(new, kinds.NEVER))
        inference.start_over(new[0])


# Loops whose bodies leave the function's variables alone, and so need only one try


def repeat_while(t: Translator, condition: Callable[[], Var], body: Callable[[], object]) -> None:
    head, env = Block(), dict(t.env)
    t.jump(head)
    t.block = head
    t.block, done = t.branch(condition())
    with contextlib.suppress(Dead):
        body()
        t.jump(head)
    t.block, t.env = done, env


def repeat(t: Translator, start: Operand, stop: Operand, body: Callable[[Operand], object]) -> None:
    index = t.variable(start)

    def step() -> None:
        body(index)
        t.assign(index, index + 1)

    repeat_while(t, lambda: index < stop, step)


def each(t: Translator, vector: Value, body: Callable[[Operand, Item], object]) -> None:
    read = reader(t, vector, in_order=True)
    t.count_iteration(length(vector))
    repeat(t, 0, length(vector), lambda index: body(index, read(index)))


# Reading


def reader(t: Translator, vector: Value, *, in_order: bool = False) -> Reader:
    """With `in_order` the caller will ask for each index once, from zero up."""
    kind, (_, first, stride, *source) = kind_of(vector), vector.parts
    if kind.rule is None:
        t.effects.read(kind.sites)

        def read(index: Operand) -> Item:
            valid = kind.cls is not pl.Series or elements.load(t, source[1], index, BOOL)
            return Item(elements.load(t, source[0], index, kind.dtype), valid)

    else:
        if in_order:
            _compute_once(t, kind)
        in_order &= all(not isinstance(a, Var) and a == b for a, b in ((first, 0), (stride, 1)))
        if kind.rule.needs_order and not in_order:
            mark(t.inference, [(STORED, site) for site in kind.sites])
        operands = Value(kind.rule.operands, tuple(source)).items
        read = kind.rule.start(  # type: ignore[assignment]
            t, in_order, *(v.operand if isinstance(v.kind, Words) else v for v in operands)
        )
    return lambda index: read(first + index * stride)


def _compute_once(t: Translator, kind: Vector) -> None:
    """Each turn of a loop that began since it was made would work all its items out again."""
    if kind.rule and not kind.rule.is_free and len(t.scratch.loops) > kind.rule.depth:
        mark(t.inference, [(STORED, site) for site in kind.sites])


def item_at(t: Translator, vector: Value, index: Operand) -> Item:
    return reader(t, vector)(index)


def view(vector: Value, start: Operand, count: Operand, step: Operand = 1) -> Value:
    _, first, stride, *source = vector.parts
    return Value(vector.kind, (count, first + start * stride, stride * step, *source))


def backwards(vector: Value) -> Value:
    return view(vector, length(vector) - 1, length(vector), -1)


# Making


def identity(thing: Any) -> Hashable:
    """Equal for closures that do the same, from one pass to the next."""
    assert not isinstance(thing, Var | Value | Translator), "a rule must get this as an operand"
    if not isinstance(thing, types.FunctionType):
        return repr(thing)
    return thing.__code__, *(identity(cell.cell_contents) for cell in thing.__closure__ or ())


def computed(
    t: Translator,
    cls: type,
    dtype: Dtype,
    count: Operand,
    start: Callable[..., Reader],
    *operands: Any,
    needs_order: bool = False,
) -> Value:
    """A vector with a `Rule`, whose operands are machine scalars and vectors.

    Its items may never be read, so the rule must not be relied on to find errors.
    """
    site = t.site("vector")
    values = [v if isinstance(v, Value) else Value(Words((type_of(v),)), (v,)) for v in operands]
    inputs = [v.kind for v in values if isinstance(v.kind, Vector)]
    for kind in inputs:
        _compute_once(t, kind)
    # What made the operands no longer matters, unless they have yet to be stored.
    packed = kinds.pack(*(_anonymous(v) if isinstance(v.kind, Vector) else v for v in values))
    size = 1 + sum(kind.rule.size for kind in inputs if kind.rule)
    rule = Rule(
        start, identity(start), packed.kind, size, needs_order, t.inference, len(t.scratch.loops)
    )
    flagged = any(kind.maybe_sorted for kind in inputs)
    adding = max((kind.adding for kind in inputs if kind.cls is cls), default=Adding.USUAL)
    kind = Vector(cls, dtype, rule, frozenset([site]), maybe_sorted=flagged, adding=adding)
    vector = Value(kind, (count, 0, 1, *packed.parts))
    t.effects.read(site for kind in inputs for site in kind.sites)
    may_change = any(is_vector(value) and changes(t, value) for value in values)
    if may_change or size > _MAX_RULES or (STORED, site) in t.inference.items:
        return stored(t, vector, site)
    return vector


def _anonymous(vector: Value) -> Value:
    rule = kind_of(vector).rule
    sites = kind_of(vector).sites if rule and rule.needs_order else frozenset()
    return noting(vector, sites=sites, name=None)


def free(vector: Value) -> Value:
    """A vector whose own rule only passes items on, so that storing them would save nothing."""
    if (rule := kind_of(vector).rule) is None:
        return vector
    assert isinstance(rule.operands, kinds.Unrolled)
    inputs = (kind.rule for kind in rule.operands.items if isinstance(kind, Vector))
    is_free = all(each is None or each.is_free for each in inputs)
    return noting(vector, rule=replace(rule, is_free=is_free))


def indexed(
    t: Translator,
    cls: type,
    dtype: Dtype,
    count: Operand,
    item: Callable[..., Item],
    *operands: Any,
) -> Value:
    """The vector of `item(t, index, *operands)`."""

    def start(t: Translator, in_order: bool, *operands: Any) -> Reader:
        return lambda index: item(t, index, *operands)

    return computed(t, cls, dtype, count, start, *operands)


def combined(
    t: Translator, dtype: Dtype, item: Callable[..., Item], *vectors: Value, cls: type | None = None
) -> Value:
    """The vector of `item(t, *items)`, for vectors of one length."""

    def start(t: Translator, in_order: bool, *vectors: Value) -> Reader:
        readers = [reader(t, vector, in_order=in_order) for vector in vectors]
        return lambda index: item(t, *(read(index) for read in readers))

    count = length(vectors[0])
    for other in vectors[1:]:
        t.give_up_if(length(other) is not count and t.ne(length(other), count))
        count = count if isinstance(length(other), Var) else length(other)
    return computed(t, cls or vectors[0].cls, dtype, count, start, *vectors)


def mapped(
    t: Translator,
    dtype: Dtype,
    function: Callable[..., Operand],
    *vectors: Value,
    cls: type | None = None,
) -> Value:
    """The vector of `function(t, *parts)`, which is null where any of them is."""

    def item(t: Translator, *items: Item) -> Item:
        valid: Word = True
        for each in items:
            valid &= each.valid
        return Item(function(t, *(each.operand for each in items)), valid)

    return combined(t, dtype, item, *vectors, cls=cls)


def repeated(t: Translator, cls: type, dtype: Dtype, count: Operand, item: Item) -> Value:
    return free(indexed(t, cls, dtype, count, lambda t, index, *item: Item(*item), *item))


def copied(t: Translator, vector: Value) -> Value:
    return free(combined(t, dtype_of(vector), lambda t, item: item, vector))


def converted(t: Translator, vector: Value, dtype: Dtype) -> Value:
    source = dtype_of(vector)
    if source == dtype:
        return vector
    if "O" in (source.kind, dtype.kind):
        raise Unsupported("computing with items that are not numbers")
    return free(mapped(t, dtype, lambda t, x: elements.cast(t, x, source, dtype), vector))


# Storing


def allocate(t: Translator, cls: type, dtype: Dtype, count: Word, site: Hashable = None) -> Value:
    """A stored vector, whose items have yet to be `put`."""
    return placed(t, cls, dtype, count, t.allocate(count * dtype.itemsize, aligned=True), site)


def placed(
    t: Translator, cls: type, dtype: Dtype, count: Word, items: Operand, site: Hashable = None
) -> Value:
    """The same, in scratch space that is set aside already."""
    site = site or t.site("vector")
    t.effects.make(site)
    validity = t.allocate(count) if cls is pl.Series else 0
    if (SHARED, site) in t.inference.items:
        elements.store(t, validity := t.allocate(1), 0, BOOL, False)
    return Value(Vector(cls, dtype, sites=frozenset([site])), (count, 0, 1, items, validity))


def put(t: Translator, vector: Value, index: Operand, item: Item) -> None:
    _, first, stride, items, validity = vector.parts
    elements.store(t, items, first + index * stride, dtype_of(vector), item.operand)
    if vector.cls is pl.Series:
        elements.store(t, validity, first + index * stride, BOOL, item.valid)


def fill(t: Translator, target: Value, source: Value) -> None:
    each(t, source, lambda index, item: put(t, target, index, item))


def stored(t: Translator, vector: Value, site: Hashable = None) -> Value:
    """A copy in scratch space."""
    copy = allocate(t, vector.cls, dtype_of(vector), length(vector), site)
    fill(t, copy, vector)
    return like(copy, vector)


def like(vector: Value, source: Value) -> Value:
    """A vector that the library would know the same things of as of the one that it came from."""
    return noting(vector, maybe_sorted=kind_of(source).maybe_sorted, adding=kind_of(source).adding)


def changes(t: Translator, vector: Value) -> bool:
    """Whether the function changes it anywhere, as far as the passes so far have seen."""
    return any((CHANGED, site) in t.inference.items for site in kind_of(vector).sites)
