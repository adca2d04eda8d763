"""`bytearray`, made in the function. It owns its bytes, so no view of them may outlive a change.

Whatever takes one in place of `bytes` gets a copy, from `binary.span`.
"""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Iterator
from dataclasses import dataclass
from types import NoneType
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.accepted import Index
from polars_gpu_udf.compiler.interface.registration import (
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import binary as rt
from polars_gpu_udf.compiler.runtime.strings import text
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.types.octets.buffers import Buffer
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Unrolled, Value, const, describe
from polars_gpu_udf.compiler.values.objects import Method

_STATE = "the bytes of bytearrays"  # a key for `EffectLog`
_EMPTY = const(b"")
_NO_BUFFERS = str, int, bool, float, list, tuple, NoneType


@dataclass(frozen=True)
class ByteArray(Kind):
    """The address of a buffer."""

    cls = bytearray
    state = _STATE


def _buffer(t: Translator, array: Value) -> Buffer:
    if not isinstance(array.kind, ByteArray):
        raise Unsupported("a `bytearray` that the function did not make", advice="use `bytes`")
    t.effects.read([_STATE])
    return Buffer(t, array.operand)


def _changing(t: Translator, array: Value) -> Buffer:
    if not isinstance(array.kind, ByteArray):
        raise Unsupported("changing a `bytearray` from outside", Reason.OUTSIDE_CHANGE)
    t.effects.write([_STATE])
    t.scratch.watched.add(_STATE)
    return Buffer(t, array.operand)


def _view(t: Translator, value: Value) -> Value:
    """A bytearray as bytes, until its next change. Anything else stays as it is."""
    return _buffer(t, value).content() if value.cls is bytearray else value


def _copied(t: Translator, data: Value) -> binary.Span:
    at, size = binary.span(t, _view(t, data))
    out = t.allocate(size, aligned=True)
    t.count_work(size)
    t.call(text.copy, out, at, size)
    return binary.Span(out, size)


def _holding(t: Translator, data: Value) -> Value:
    at, size = _copied(t, data)
    return Value(ByteArray(), (Buffer.holding(t, at, size, size).header,))


hooks.as_bytes.register(bytearray)(lambda t, array: binary.make(*_copied(t, array)))
hooks.is_sequence.register(bytearray)(lambda t, array: True)
method(bytearray, "copy")(lambda t, array, /: _holding(t, array))
function(bytearray.fromhex, folds=False)(lambda t, s, /: _holding(t, encodings.fromhex(t, s)))


@function(bytearray, folds=False)
def _create(t: Translator, /, *args: Value, **options: Value) -> Value:
    if not (args or options):
        return _holding(t, _EMPTY)
    return _holding(t, dispatch.apply(t, const(bytes), args, options))


# Reading. The methods of `bytes` do the work.


def _ask(name: str, t: Translator, /, *args: Value, **options: Value) -> Value:
    return dispatch.apply(t, const(Method(name)), [_view(t, each) for each in args], options)


def _each_an_array(parts: Any) -> Any:
    if isinstance(parts, tuple):
        return bytearray(parts[0]), bytearray(parts[1]), bytearray(parts[2])
    return [bytearray(part) for part in parts]


def _derive(name: str, t: Translator, array: Value, /, *args: Value, **options: Value) -> Value:
    result = _ask(name, t, binary.as_bytes(t, array), *(_frozen(t, a) for a in args), **options)
    if result.cls is bytes:
        return _holding(t, result)
    return result if result.cls is str else dispatch.invoke(t, _each_an_array, result)


def _frozen(t: Translator, value: Value) -> Value:
    return binary.as_bytes(t, value) if value.cls is bytearray else value


_QUESTIONS = """count endswith find hex index isalnum isalpha isascii isdigit islower isspace
istitle isupper rfind rindex startswith"""
_DERIVED = """capitalize center decode expandtabs ljust lower lstrip partition removeprefix
removesuffix replace rjust rpartition rsplit rstrip split splitlines strip swapcase title translate
upper zfill"""
for _names, _serve in (_QUESTIONS, _ask), (_DERIVED, _derive):
    for _name in _names.split():
        method(bytearray, _name)(functools.partial(_serve, _name))

special_method(bytearray, "__len__")(lambda t, array: dispatch.invoke(t, len, _view(t, array)))
special_method(bytearray, "__contains__")(lambda t, a, b: operators.contains(t, _view(t, a), b))


@special_method(bytearray, "__getitem__")
def _get(t: Translator, array: Value, index: Value) -> Value:
    found = operators.get_item(t, _view(t, array), index)
    return _holding(t, found) if index.cls is slice else found


@special_method(bytearray, "__iter__", inlined=True)
def _iterate(array: Any) -> Iterator[Any]:
    index = 0
    while index < len(array):
        index += 1
        yield array[index - 1]


@special_method(bytearray, "__repr__", "__str__", inlined=True)
def _spelt(array: Any) -> Any:
    if 39 in array:  # versions differ on escaping a quote
        kernel.give_up()
    return f"bytearray({bytes(array)!r})"


def _are_bytes(a: Value, b: Value) -> bool:
    """Or else one is certainly no buffer."""
    for value in a, b:
        if value.cls not in (bytes, bytearray) and value.actual not in _NO_BUFFERS:
            raise Unsupported(f"this operator between {describe(a)} and {describe(b)}")
    return {a.cls, b.cls} <= {bytes, bytearray}


@registration.comparisons(bytearray)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    return operators.compare(t, relation, _view(t, a), _view(t, b)) if _are_bytes(a, b) else None


@registration.binary(bytearray, op.add, op.mul)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if _are_bytes(a, b) and operator is op.add:
        if a.cls is bytes:
            return operators.binary(t, operator, a, binary.as_bytes(t, b))
    elif not indices.repetition(operator, bytearray, a, b):
        return None
    return _holding(t, operators.binary(t, operator, _view(t, a), _view(t, b)))


# Changing


@operation()
def splice(t: Translator, array: Value, start: Value, stop: Value, data: Value, /) -> Value:
    """Replace the bytes between two positions, which are in range and in order."""
    source, bounds = binary.span(t, data), [integers.word(t, each) for each in (start, stop)]
    _changing(t, array).call(rt.splice, *bounds, *source)
    return NONE


@operation()
def add(t: Translator, array: Value, data: Value, /) -> Value:
    source = binary.span(t, _view(t, data))
    _changing(t, array).append(source)
    return array


@special_method(bytearray, "__iadd__")
def _add_in_place(t: Translator, array: Value, data: Value) -> Value | None:
    if data.cls is bytearray:  # it cannot grow while it lends its own bytes
        t.give_up_if(t.eq(_buffer(t, array).header, _buffer(t, data).header))
    return add(t, array, data) if _are_bytes(array, data) else None


method(bytearray, "clear")(
    lambda t, array, /: splice(t, array, const(0), dispatch.invoke(t, len, array), _EMPTY)
)


def _source(items: Any) -> Any:
    if isinstance(items, (str, int, float)):  # `bytes` takes more than `extend` does
        kernel.give_up()
    return bytes(items)


def _replace_slice(t: Translator, array: Value, index: Value, data: Value) -> Value:
    if not (isinstance(index.kind, Unrolled) and index.items[2].is_(NONE)):
        raise Unsupported("changing a slice of a `bytearray` that has a step")
    size = binary.span(t, _view(t, array)).size

    def replace(start: Value, stop: Value) -> Value:
        first, last, _ = indices.select(t, size, start, stop, NONE)
        return splice(t, array, kinds.size(first), kinds.size(last), data)

    return t.cases(replace, *index.items[:2])


@method(bytearray, "__setitem__")
def _set(t: Translator, array: Value, index: Value, item: Value, /) -> Value:
    if index.cls is slice:
        with t.errors_give_up():
            data = dispatch.invoke(t, _source, item)
        return _replace_slice(t, array, index, data)
    with t.errors_give_up():
        byte = binary.byte(t, item)
    at, size = binary.span(t, _changing(t, array).content())
    t.call(p.store_8, at + indices.checked_index(t, index, size), byte)
    return NONE


@method(bytearray, "__delitem__")
def _delete(t: Translator, array: Value, index: Value, /) -> Value:
    if index.cls is slice:
        return _replace_slice(t, array, index, _EMPTY)
    first = indices.checked_index(t, index, binary.span(t, _view(t, array)).size)
    return splice(t, array, kinds.size(first), kinds.size(first + 1), _EMPTY)


_of_arrays = method(bytearray, inlined=True)


@special_method(bytearray, "__imul__", inlined=True)
def _repeat(array: Any, times: Any) -> Any:
    array[:] = array * times
    return array


@_of_arrays
def append(array: Any, item: Any, /) -> None:
    add(array, kernel.one_byte(item))


@_of_arrays
def extend(array: Any, iterable: Any, /) -> None:
    add(array, _source(iterable))


@_of_arrays
def insert(array: Any, index: Index, item: Any, /) -> None:
    array[index:index] = kernel.one_byte(item)


@_of_arrays
def pop(array: Any, index: Index = -1, /) -> Any:
    item = array[index]
    del array[index]
    return item


@_of_arrays
def remove(array: Any, item: Any, /) -> None:
    del array[array.index(kernel.one_byte(item))]


@_of_arrays
def reverse(array: Any, /) -> None:
    array[:] = array[::-1]


@_of_arrays
def join(separator: Any, iterable: Any, /) -> Any:
    parts = list(iterable)
    return bytearray(bytes(separator).join(parts))
