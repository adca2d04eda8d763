"""The kind of a vector, and the two ways in which it has items: computed on demand, or stored.

Most operations only note a rule for their items, so that `((a - b) ** 2).sum()` is one loop over
the arguments where they lie. A pass that finds this will not do marks the place that made the
vector, and starts over. From then on that place stores its items in scratch space. That happens
when the vector is changed, meets one of another rule where paths join, or can only be computed in
order and is read out of order.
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
from polars_gpu_udf.compiler.refusals import Dead, Reason, Unsupported
from polars_gpu_udf.compiler.types.vectors import elements
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import Inference
from polars_gpu_udf.compiler.values.kinds import Kind, Sites, Value, Words

Reader = Callable[[Operand], Item]  # from an index that is in range
MAX_LENGTH = 2**24  # of a vector that is made from nothing
_MAX_RULES = 32  # behind one vector, since each use repeats their code
_STORED, _CHANGED = "stored", "changed"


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


@dataclass(frozen=True)
class Vector(Kind):
    """Its length, where it starts in its source and with what stride, and then the source.

    That is a rule's operands, or the addresses of the items and of a byte of validity for each.
    Only a Series has nulls. A view has the `sites` of the vector that it looks into.
    """

    cls: type = field()
    dtype: Dtype
    rule: Rule | None = None
    sites: Sites = frozenset()
    read_only: bool = False
    maybe_sorted: bool = False  # Polars may have flagged it, and then breaks ties differently
    adding: Adding = Adding.USUAL

    @property
    def layout(self) -> kinds.Layout:
        return (int, int, int, *(self.rule.operands.layout if self.rule else (int, int)))

    @property
    def family(self) -> Hashable:
        return Vector, self.cls, self.dtype

    def join(self, other: Vector) -> Kind:
        if self.rule != other.rule and (rule := self.rule or other.rule):
            sites = (site for kind in (self, other) if kind.rule for site in kind.sites)
            _mark(rule.inference, [(_STORED, site) for site in sites])
            raise Unsupported("a variable that holds these two arrays")
        return replace(
            self,
            sites=self.sites | other.sites,
            read_only=self.read_only or other.read_only,
            maybe_sorted=self.maybe_sorted or other.maybe_sorted,
            adding=self.adding if self.adding is other.adding else Adding.UNKNOWN,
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


def _mark(inference: Inference, marks: Iterable[Hashable]) -> None:
    """Start over, unless there is nothing new."""
    if new := [mark for mark in marks if mark not in inference.items]:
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
        in_order &= all(not isinstance(a, Var) and a == b for a, b in ((first, 0), (stride, 1)))
        if kind.rule.needs_order and not in_order:
            _mark(t.inference, [(_STORED, site) for site in kind.sites])
        operands = Value(kind.rule.operands, tuple(source)).items
        read = kind.rule.start(  # type: ignore[assignment]
            t, in_order, *(v.operand if isinstance(v.kind, Words) else v for v in operands)
        )
    return lambda index: read(first + index * stride)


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
    # What made the operands no longer matters, unless they have yet to be stored.
    packed = kinds.pack(*(_anonymous(v) if isinstance(v.kind, Vector) else v for v in values))
    size = 1 + sum(kind.rule.size for kind in inputs if kind.rule)
    rule = Rule(start, identity(start), packed.kind, size, needs_order, t.inference)
    flagged = any(kind.maybe_sorted for kind in inputs)
    adding = max((kind.adding for kind in inputs if kind.cls is cls), default=Adding.USUAL)
    kind = Vector(cls, dtype, rule, frozenset([site]), maybe_sorted=flagged, adding=adding)
    vector = Value(kind, (count, 0, 1, *packed.parts))
    t.effects.read(site for kind in inputs for site in kind.sites)
    may_change = any(is_vector(value) and changes(t, value) for value in values)
    if may_change or size > _MAX_RULES or (_STORED, site) in t.inference.items:
        return stored(t, vector, site)
    return vector


def _anonymous(vector: Value) -> Value:
    rule = kind_of(vector).rule
    return vector if rule and rule.needs_order else noting(vector, sites=frozenset())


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
    return indexed(t, cls, dtype, count, lambda t, index, *item: Item(*item), *item)


def copied(t: Translator, vector: Value) -> Value:
    return combined(t, dtype_of(vector), lambda t, item: item, vector)


def converted(t: Translator, vector: Value, dtype: Dtype) -> Value:
    source = dtype_of(vector)
    if source == dtype:
        return vector
    if "O" in (source.kind, dtype.kind):
        raise Unsupported("computing with items that are not numbers")
    return mapped(t, dtype, lambda t, part: elements.cast(t, part, source, dtype), vector)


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


def changing(t: Translator, vector: Value) -> Value:
    """A vector that is about to be `put` into. No rule will read it later than it should."""
    kind = vector.kind
    if not isinstance(kind, Vector) or kind.read_only:
        raise Unsupported(
            "changing an array that the function did not make",
            Reason.OUTSIDE_CHANGE,
            advice="copy it first",
        )
    _mark(t.inference, [(mark, site) for site in kind.sites for mark in (_STORED, _CHANGED)])
    t.effects.write(kind.sites)
    if kind.dtype.kind != "O":  # numbers keep nothing in scratch space alive
        t.scratch.watched.update(kind.sites)
    return vector


def changes(t: Translator, vector: Value) -> bool:
    """Whether the function changes it anywhere, as far as the passes so far have seen."""
    return any((_CHANGED, site) in t.inference.items for site in kind_of(vector).sites)


def unchanged(t: Translator, vector: Value) -> Value:
    """For a call that shares its argument's memory in some rows, and copies it in others."""
    if changes(t, vector):
        raise Unsupported(
            "changing an array whose memory another may share",
            Reason.CHANGE,
            advice="copy it first",
        )
    return vector


def _may_share(value: Value, target: Value) -> bool:
    return is_vector(value) and bool(kind_of(value).sites & kind_of(target).sites)


def apart_from(t: Translator, value: Value, target: Value) -> Value:
    """An operand that stays as it is while `target` changes."""
    return stored(t, value) if _may_share(value, target) else value


def overlap(t: Translator, value: Value, target: Value) -> Word:
    """Whether a value is a view that starts before `target` ends, and ends after it starts."""
    if not _may_share(value, target) or kind_of(value).rule:
        return False

    def span(count: Operand, first: Operand, stride: Operand) -> tuple[Operand, Operand]:
        last = first + (count - 1) * stride
        return t.select(stride < 0, last, first), t.select(stride < 0, first, last)

    (low, high), (start, end) = span(*value.parts[:3]), span(*target.parts[:3])
    return t.eq(value.parts[3], target.parts[3]) & (low <= end) & (start <= high)
