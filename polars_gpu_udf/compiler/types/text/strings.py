"""Strings. A part of a string is a view of it; anything new is written to scratch space."""

from __future__ import annotations

import operator as op
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission import scratch
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import offsets, rewriting
from polars_gpu_udf.compiler.runtime.strings import text as rt
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import hashing, indices
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    Kind,
    Value,
    boolean,
    const,
    is_known,
    known,
)
from polars_gpu_udf.compiler.values.objects import Body, Statements

_MAX_REPEATS = 2**30


@dataclass(frozen=True)
class Str(Kind):
    """The address of UTF-8, its bytes and its characters."""

    places: frozenset[Hashable] = frozenset()  # those of `among`, if it is known to be from there
    cls = str
    layout = (int, int, int)

    @property
    def family(self) -> Hashable:
        return Str

    def join(self, other: Any) -> Kind:
        return Str(self.places | other.places) if self.places and other.places else Str()

    def among(self, places: Iterable[Hashable]) -> Kind:
        return Str(frozenset(places))

    def constant(self, builder: Any, scalar: Any) -> tuple[Operand, ...]:
        data = utf8(scalar)
        return builder.address_of(data), len(data), len(scalar)


kinds.SCALARS[str] = lambda _: Str()


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Unsupported("a string with a lone surrogate") from None


class Text(NamedTuple):
    at: Word
    size: Word  # in bytes
    length: Word  # in characters

    @property
    def span(self) -> tuple[Word, Word]:
        return self.at, self.size


def text(t: Translator, value: Value) -> Text:
    if value.cls is not str:
        wrong_type(t, value, "a string")
    return Text(*t.materialise(value).parts)


def constant(t: Translator, value: Value, role: str) -> str:
    """An argument that must be a string, and the same in every row."""
    found = known(value, role)
    return found if isinstance(found, str) else wrong_type(t, value, "a string")


def make(t: Translator, at: Operand, size: Operand, length: Operand | None = None) -> Value:
    """A string. Counting its characters costs nothing unless the count is used."""
    length = t.call(rt.count_characters, at, size) if length is None else length
    return Value(Str(), (at, size, length))


def offset_at(t: Translator, s: Text, index: Operand) -> Operand:
    if index is s.length:
        return s.size
    if t.eq(index, 0) is True or t.eq(s.size, s.length) is True:
        return index

    def count_walk(is_unindexed: Word) -> None:
        t.count_excess(t.select(is_unindexed & (s.length - index > offsets.NEAR), index, 0))

    if not isinstance(index, Var):
        return t.call(offsets.offset_of, *s, index)
    if not t.scratch.loops:
        count_walk(t.ne(s.size, s.length))
        return t.call(offsets.offset_of, *s, index)
    offset, (memo,) = t.variable(index), t.scratch.memo(t.site("offsets"), 1)

    def seek() -> None:
        found, remembered, top = t.call(offsets.seek, *s, index, memo, t.top, t.scratch_end)
        t.assign(offset, found)
        t.assign(memo, remembered)
        count_walk(remembered <= 0)
        t.when(t.ne(top, t.top), lambda: t.grow(top, owner=s.at))

    t.when(t.ne(t.variable(s.size), s.length), seek)
    return offset


def search(t: Translator, s: Text, part: Text, step: int) -> Operand:
    """The byte offset of the first match (`step` 1) or the last (`step` -1), or -1."""
    offset = t.call(rt.search, *s.span, *part.span, step)
    t.count_work(t.select(offset < 0, s.size, offset if step > 0 else s.size - offset))
    return offset


def between(t: Translator, s: Text, first: Operand, last: Operand, length: Operand) -> Value:
    """The characters from `first` up to `last`, which are in range and in order."""
    start = offset_at(t, s, first)
    if t.eq(length, 1) is True:
        return make(t, s.at + start, t.call(rt.decode, s.at + start)[1], 1)
    return make(t, s.at + start, offset_at(t, s, last) - start, length)


def cut(t: Translator, s: Text, front: Operand, back: Operand) -> Value:
    """Without some bytes at each end. Only those are counted, so a loop of cuts is linear."""
    size = s.size - front - back
    gone = [
        0 if t.eq(count, 0) is True else t.call(rt.count_characters, at, count)
        for at, count in ((s.at, front), (s.at + front + size, back))
    ]
    return make(t, s.at + front, size, s.length - sum(gone))


def concatenate(t: Translator, *values: Value) -> Value:
    values = tuple(value for value in values if not value.is_(const("")))
    if all(map(is_known, values)):
        return const("".join(map(known, values)))
    first, *rest = (text(t, value) for value in values)
    if not rest:
        return values[0]
    # A string that ends at the top of scratch space grows in place.
    kept = 0 if is_known(values[0]) else t.select(t.eq(first.at + first.size, t.top), first.size, 0)
    size = sum((part.size for part in rest), first.size)
    t.count_work(size - kept)
    out = start = t.allocate(size - kept)
    for at, count in (first.at, first.size - kept), *(part.span for part in rest):
        out = t.call(rt.copy, out, at, count)
    return make(t, start - kept, size, sum((part.length for part in rest), first.length))


class _Appended(NamedTuple):
    """The origin of a string that was made by adding to the variable with this key."""

    key: Hashable


def _accumulator(t: Translator, value: Value) -> Hashable:
    """The key of a variable that holds the string and that a loop changes, or None."""
    if not t.scratch.loops or is_known(value):
        return None
    if isinstance(value.origin, _Appended):
        return value.origin.key
    carried = set().union(*(loop.carried for loop in t.scratch.loops))
    return next((key for key, held in t.env.items() if held is value and key in carried), None)


def _append(t: Translator, value: Value, more: Value) -> Value:
    """`value + more`. If it has to move it takes twice the room, so that `s += t` is linear."""
    key = _accumulator(t, value)
    if key is None:
        return concatenate(t, value, more)
    s, part, (limit, end) = text(t, value), text(t, more), t.scratch.memo(key, 2)
    at, size = t.variable(t.select(t.eq(s.size, 0), t.top, s.at)), s.size + part.size
    tail, free = at + s.size, t.variable(t.scratch_end)

    def in_place() -> Value:
        t.allocate(part.size)
        return kinds.NONE

    def find_room() -> Value:
        extent = t.select(t.eq(tail, end) & (limit > tail), limit, tail)
        lacking = t.select(at + size > extent, at + size - extent, 0)
        stays = t.eq(lacking, 0) | t.eq(extent, t.top)
        start, moving = t.allocate(t.select(stays, lacking, 2 * size)), t.select(stays, 0, s.size)
        t.count_work(moving)
        t.when(t.ne(moving, 0), lambda: t.call(rt.copy, start, at, moving))
        t.assign(at, t.select(stays, at, start))
        t.assign(limit, t.select(stays, extent + lacking, t.top))
        t.assign(end, at + size)
        t.assign(free, t.select(t.eq(limit, t.top), free, limit))
        return kinds.NONE

    t.choose(t.eq(tail, t.top), in_place, find_room)
    t.scratch.loops[-1].lasting += 2 * t.in_stand_in  # as in `join`, which keeps all that it makes
    t.count_work(part.size)
    if is_known(more):
        t.call(rt.copy, at + s.size, *part.span)
    else:
        t.call(rewriting.copy_over, at + s.size, free, *part.span)
    return Value(Str(), (at, size, s.length + part.length), _Appended(key))


def _allocation(t: Translator, value: Value, mark: Operand) -> scratch.Allocation:
    at, size, _ = value.parts

    def relocate(out: Operand, drop: Operand) -> tuple[Operand, Operand]:
        return out - drop, (t.call(rt.copy, out, at, size) + 7) & -8

    return scratch.Allocation((at + size > mark) & (at < t.top), lambda: size + 8, relocate)


scratch.ALLOCATIONS[Str] = _allocation


def repeat(t: Translator, value: Value, count: Value) -> Value:
    s, times = text(t, value), integers.word(t, count)
    t.give_up_if(times > _MAX_REPEATS)
    times = t.select(times < 0, 0, times)
    out = t.allocate(s.size * times)
    t.count_work(s.size * times)
    t.call(rewriting.repeat, out, *s.span, times)
    return make(t, out, s.size * times, s.length * times)


hooks.display.register(str)(lambda t, parts: concatenate(t, *parts))
hooks.adopt.register(str)(
    lambda t, v: t.look(str.__str__, v) if isinstance(v.kind, kinds.Outside) else None
)
special_method(str, "__str__")(lambda t, value: value)
special_method(str, "__len__")(lambda t, value: kinds.size(text(t, value).length))
hooks.truth.register(str)(lambda t, value: boolean(t.ne(text(t, value).size, 0)))
hooks.host_hash.register(str)(lambda key: hashing.of_bytes(utf8(key)))
hooks.is_sequence.register(str)(lambda t, value: True)


@special_method(str, "__hash__")
def _hash(t: Translator, value: Value) -> Value:
    return hashing.of_span(t, *text(t, value).span)


@registration.binary(str, op.add, op.mul)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if operator is op.add and a.cls is b.cls:
        return _append(t, a, b)
    operands = indices.repetition(operator, str, a, b)
    return repeat(t, *operands) if operands else None


@registration.comparisons(str)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if b.cls is not str:
        return None
    spans = *text(t, a).span, *text(t, b).span
    t.count_work(spans[3])
    if relation in (op.eq, op.ne):
        equal = t.call(rt.equal, *spans)
        return boolean(equal if relation is op.eq else t.not_(equal))
    return boolean(relation(t.call(rt.compare, *spans), 0))


@special_method(str, "__contains__")
def _contains(t: Translator, whole: Value, item: Value) -> Value:
    return t.cases(lambda part: boolean(search(t, text(t, whole), text(t, part), 1) >= 0), item)


@special_method(str, "__iter__")
def _iterate(t: Translator, value: Value, body: Body) -> None:
    s = text(t, value)
    cursor, end = t.variable(s.at), s.at + s.size

    def step() -> None:
        at = t.variable(cursor)
        width = t.call(rt.decode, at)[1]
        t.assign(cursor, at + width)
        body(make(t, at, width, 1))

    t.loop_while(lambda: cursor < end, step, reclaims=isinstance(body, Statements))


def _character(t: Translator, value: Value, index: Value) -> Value:
    if is_known(value) and is_known(index):
        return dispatch.fold(t, op.getitem, [value, index], {}) or t.give_up()
    position = indices.checked_index(t, index, text(t, value).length)
    return between(t, text(t, value), position, position + 1, 1)


def _slice(t: Translator, value: Value, *bounds: Value) -> Value:
    if all(map(is_known, (value, *bounds))):
        return const(indices.slice_now(t, known(value), *bounds))
    first, last, stride = indices.select(t, text(t, value).length, *bounds)
    if t.eq(stride, 1) is True:
        return between(t, text(t, value), first, last, last - first)
    s, distance = text(t, value), t.select(stride < 0, first - last, last - first)
    distance = t.select(distance < 0, 0, distance)
    t.count_work(distance)
    at = s.at + offset_at(t, s, t.select(distance > 0, first, 0))
    out = t.allocate(t.select(4 * distance < s.size, 4 * distance, s.size))
    end, length = t.call(rewriting.take_every, out, at, distance, stride, t.eq(s.size, s.length))
    t.assign(t.top, end)
    return make(t, out, end - out, length)


special_method(str, "__getitem__")(indices.subscript(_character, _slice))


@function(ord)
def ord_(t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    t.throw_if(t.ne(s.length, 1), TypeError)
    return kinds.integer(t.call(rt.decode, s.at)[0], 0, 0x10FFFF)


@function(chr)
def chr_(t: Translator, value: Value, /) -> Value:
    code = integers.word(t, value)
    t.give_up_if(t.not_(t.call(p.below, code + 2**31, 2**32)) | t.eq(code & ~0x7FF, 0xD800))
    t.throw_if((code < 0) | (code > 0x10FFFF), ValueError)
    out = t.allocate(4)
    return make(t, out, t.call(rt.encode, out, code), 1)


hooks.read.register(str)(
    lambda t, position: make(t, *columns.load_text(t, position.node, position.row))
)
hooks.dtype.register(str)(lambda t, value: pl.String())


@hooks.write.register(str)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> list[Operand]:
    t.give_up_if(node.shape is not Shape.TEXT or node.dtype.to_python() is not str)
    return columns.text_words(t, node, *text(t, value).span, t.give_up_if)
