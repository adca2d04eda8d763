"""`bytes`: its kind, operators and Binary columns. As with strings, a part is a view."""

from __future__ import annotations

import operator as op
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission import scratch
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.interface.registration import operation, special_method
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import binary as rt
from polars_gpu_udf.compiler.runtime.strings import encodings, text
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import hashing, indices
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value, boolean, const, is_known, known
from polars_gpu_udf.compiler.values.objects import Body


@dataclass(frozen=True)
class Bytes(Kind):
    cls = bytes
    layout = (int, int)

    def constant(self, builder: Any, scalar: Any) -> tuple[Operand, ...]:
        return builder.address_of(scalar), len(scalar)


kinds.SCALARS[bytes] = lambda _: Bytes()


class Span(NamedTuple):
    at: Word
    size: Word


@operation(kernel.as_bytes)
def as_bytes(t: Translator, value: Value, /) -> Value:
    """An argument that must be bytes, or another buffer."""
    if value.cls is bytes:
        return value
    t.throw_if(value.actual in (str, int, float, bool), TypeError)
    return dispatch.ask(t, value, hooks.as_bytes) or wrong_type(t, value, "`bytes`")


def span(t: Translator, value: Value) -> Span:
    return Span(*t.materialise(as_bytes(t, value)).parts)


def make(at: Operand, size: Operand) -> Value:
    return Value(Bytes(), (at, size))


def written(t: Translator, start: Operand, end: Operand) -> Value:
    """What a routine wrote into the newest scratch space, of which the rest is given back."""
    t.assign(t.top, end)
    return make(start, end - start)


def as_ascii(t: Translator, value: Value) -> Value:
    """The same bytes as a string. Unless they are ASCII, it is fit only to be copied."""
    at, size = span(t, value)
    return strings.make(t, at, size, size)


@operation(kernel.ascii_text)
def ascii_text(t: Translator, value: Value, /) -> Value:
    return as_ascii(t, value)


def _allocation(t: Translator, value: Value, mark: Operand) -> scratch.Allocation | None:
    return scratch.ALLOCATIONS[strings.Str](t, as_ascii(t, value), mark)


scratch.ALLOCATIONS[Bytes] = _allocation


def as_numeral(t: Translator, value: Value) -> Value:
    """An argument of `int` or `float`, which read bytes as they read ASCII text."""
    if value.cls is not bytes:
        return value
    t.throw_if(t.not_(t.call(encodings.is_text, *span(t, value), encodings.ASCII)), ValueError)
    return as_ascii(t, value)


def concatenate(t: Translator, *values: Value) -> Value:
    joined = strings.concatenate(t, *(as_ascii(t, value) for value in values))
    return make(*strings.text(t, joined).span)


def byte(t: Translator, value: Value) -> Word:
    """An integer argument that stands for one byte."""
    number = integers.word(t, value)
    t.throw_if((number < 0) | (number > 255), ValueError)
    return number


def span_or_byte(t: Translator, value: Value) -> Span:
    if value.cls not in (int, bool):
        return span(t, value)
    return Span(t.address_of(bytes(range(256))) + byte(t, value), 1)


@operation(kernel.one_byte)
def one_byte(t: Translator, value: Value, /) -> Value:
    t.throw_if(value.actual in (str, bytes, float), TypeError)
    return make(t.address_of(bytes(range(256))) + byte(t, value), 1)


special_method(bytes, "__len__")(lambda t, value: kinds.size(span(t, value).size))
special_method(bytes, "__hash__")(lambda t, value: hashing.of_span(t, *span(t, value)))
hooks.host_hash.register(bytes)(hashing.of_bytes)
hooks.is_sequence.register(bytes)(lambda t, value: True)


@registration.binary(bytes, op.add, op.mul)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if operator is op.add and a.cls is b.cls:
        return concatenate(t, a, b)
    if operands := indices.repetition(operator, bytes, a, b):
        repeated = strings.repeat(t, as_ascii(t, operands[0]), operands[1])
        return make(*strings.text(t, repeated).span)
    return None


@registration.comparisons(bytes)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if b.cls is not bytes:
        return None
    spans = *span(t, a), *span(t, b)
    if relation in (op.eq, op.ne):
        return boolean(t.call(text.equal, *spans) ^ (relation is op.ne))
    return boolean(relation(t.call(text.compare, *spans), 0))


@special_method(bytes, "__mod__")
def _formatted(t: Translator, template: Value, values: Value) -> Value:
    raise Unsupported("`%` on `bytes`", advice="format a string, and encode it")


@special_method(bytes, "__contains__")
def _contains(t: Translator, whole: Value, item: Value) -> Value:
    def search(part: Value) -> Value:
        return boolean(t.call(text.search, *span(t, whole), *span_or_byte(t, part), 1) >= 0)

    return t.cases(search, item)


@special_method(bytes, "__iter__")
def _iterate(t: Translator, value: Value, body: Body) -> None:
    at, size = span(t, value)
    cursor, end = t.variable(at), at + size

    def step() -> None:
        item = t.call(p.load_u8, cursor)
        t.assign(cursor, cursor + 1)
        body(kinds.integer(item, 0, 255))

    t.loop_while(lambda: cursor < end, step)


def _item(t: Translator, value: Value, index: Value) -> Value:
    if is_known(value) and is_known(index):
        return dispatch.fold(t, op.getitem, [value, index], {}) or t.give_up()
    at, size = span(t, value)
    return kinds.integer(t.call(p.load_u8, at + indices.checked_index(t, index, size)), 0, 255)


def _slice(t: Translator, value: Value, *bounds: Value) -> Value:
    if all(map(is_known, (value, *bounds))):
        return const(indices.slice_now(t, known(value), *bounds))
    at, size = span(t, value)
    first, last, stride = selection = indices.select(t, size, *bounds)
    if t.eq(stride, 1) is True:
        return make(at + first, last - first)
    count = integers.word(t, dispatch.invoke(t, len, selection.as_range()))
    out = t.allocate(count)
    t.call(rt.gather, out, at + first, stride, count)
    return make(out, count)


special_method(bytes, "__getitem__")(indices.subscript(_item, _slice))

hooks.read.register(bytes)(
    lambda t, position: make(*columns.load_text(t, position.node, position.row))
)
hooks.dtype.register(bytes)(lambda t, value: pl.Binary())


@hooks.write.register(bytes)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> list[Operand]:
    t.give_up_if(node.dtype != pl.Binary)
    return columns.text_words(t, node, *span(t, value), t.give_up_if)
