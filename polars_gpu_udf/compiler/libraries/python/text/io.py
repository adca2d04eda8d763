"""`io.StringIO` and `io.BytesIO`, made in the function. They are written at their end only.

So no byte that a stream has held ever changes, and what is read from it can be a view.
"""

from __future__ import annotations

import functools
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Index, OptionalIndex, SmallIndex
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import binary as rt
from polars_gpu_udf.compiler.runtime.strings import offsets
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.octets.buffers import Buffer
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.text.strings import Text
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Value, boolean, const, known
from polars_gpu_udf.compiler.values.objects import Generator

_STREAMS = io.StringIO, io.BytesIO
_STATE = "the contents and positions of streams"  # a key for `EffectLog`
_NO_TEXT, _NO_BYTES, _LINE_FEED = const(""), const(b""), const("\n")

# The words after those of its buffer. An item is a character or a byte, and OFFSET is in bytes.
_LENGTH, _POSITION, _OFFSET, _IS_CLOSED = range(rt.BUFFER_END, rt.BUFFER_END + 32, 8)


@dataclass(frozen=True)
class Stream(Kind):
    """The address of a buffer, and of the words that follow it."""

    cls: type = field()
    newline: str | bytes | None
    state = _STATE


def _kind(stream: Value) -> Stream:
    if not isinstance(stream.kind, Stream):
        construct = f"using a `{stream.cls.__name__}` that the function did not make"
        raise Unsupported(construct, Reason.OUTSIDE_CHANGE)
    return stream.kind


def _get(t: Translator, stream: Value, word: int) -> Word:
    _kind(stream)
    t.effects.read([_STATE])
    return t.call(p.load, stream.operand + word)


def _set(t: Translator, stream: Value, words: dict[int, Operand]) -> Value:
    _kind(stream)
    t.effects.write([_STATE])
    t.scratch.watched.add(_STATE)
    for word, operand in words.items():
        t.call(p.store, stream.operand + word, operand)
    return NONE


def _items(t: Translator, cls: type, value: Value) -> Text:
    """Text or bytes, whichever a stream of this class holds."""
    return strings.text(t, value if cls is io.StringIO else binary.as_ascii(t, value))


def _value(t: Translator, stream: Value, items: Text) -> Value:
    return strings.make(t, *items) if stream.cls is io.StringIO else binary.make(*items.span)


def _content(t: Translator, stream: Value) -> Text:
    return Text(*(_get(t, stream, word) for word in (rt.BUFFER_AT, rt.BUFFER_SIZE, _LENGTH)))


def _open(t: Translator, kind: Stream, initial: Value) -> Value:
    at, size, length = _items(t, kind.cls, initial)
    return Value(kind, (Buffer.holding(t, at, size, size, length, 0, 0, 0).header,))


def _as_written(text: Any, newline: Any) -> Any:
    text = kernel.as_text(text)
    if newline is None:
        return text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n", newline) if newline.startswith("\r") else text


@function(io.StringIO, folds=False)
def _open_text(
    t: Translator, /, initial_value: Value = _NO_TEXT, newline: Value = _LINE_FEED
) -> Value:
    t.give_up_if(known(newline, "`newline`") not in (None, "", "\n", "\r", "\r\n"))
    text = _NO_TEXT if initial_value.is_(NONE) else initial_value
    return _open(
        t, Stream(io.StringIO, known(newline)), dispatch.invoke(t, _as_written, text, newline)
    )


@function(io.BytesIO, folds=False)
def _open_bytes(t: Translator, /, initial_bytes: Value = _NO_BYTES) -> Value:
    data = _NO_BYTES if initial_bytes.is_(NONE) else initial_bytes
    return _open(t, Stream(io.BytesIO, b"\n"), data)


method(_STREAMS, "close")(lambda t, stream, /: _set(t, stream, {_IS_CLOSED: 1}))
attribute(_STREAMS, "closed", lambda t, stream: boolean(t.ne(_get(t, stream, _IS_CLOSED), 0)))


@operation()
def require_open(t: Translator, stream: Value, /) -> Value:
    t.throw_if(t.ne(_get(t, stream, _IS_CLOSED), 0), ValueError)
    return stream


method(_STREAMS, "__enter__")(require_open)


@method(_STREAMS)
def getvalue(t: Translator, stream: Value, /) -> Value:
    return _value(t, stream, _content(t, require_open(t, stream)))


@method(_STREAMS)
def tell(t: Translator, stream: Value, /) -> Value:
    return kinds.size(_get(t, require_open(t, stream), _POSITION))


@operation()
def newline_of(t: Translator, stream: Value, /) -> Value:
    return const(_kind(stream).newline)


@operation()
def unread(t: Translator, stream: Value, /) -> Value:
    at, size, length = _content(t, require_open(t, stream))
    offset, position = _get(t, stream, _OFFSET), _get(t, stream, _POSITION)
    t.give_up_if(position > length)  # after `truncate`
    return _value(t, stream, Text(at + offset, size - offset, length - position))


@operation()
def take(t: Translator, stream: Value, part: Value, most: Value, /) -> Value:
    """Move past the start of what is unread, or past `most` items of it unless that is negative."""
    at, size, length = _items(t, stream.cls, part)
    if not most.is_(NONE):
        count = integers.word(t, most)
        count = t.select((count < 0) | (count > length), length, count)
        size, length = t.call(offsets.offset_of, at, size, length, count), count
    offset, position = _get(t, stream, _OFFSET), _get(t, stream, _POSITION)
    _set(t, stream, {_OFFSET: offset + size, _POSITION: position + length})
    return _value(t, stream, Text(at, size, length))


@operation()
def append(t: Translator, stream: Value, data: Value, /) -> Value:
    added, (_, size, length) = _items(t, stream.cls, data), _content(t, stream)
    t.give_up_if(t.ne(_get(t, stream, _POSITION), length))
    Buffer(t, stream.operand).append(added.span)
    length += added.length
    return _set(t, stream, {_LENGTH: length, _POSITION: length, _OFFSET: size + added.size})


def _offset_of(t: Translator, stream: Value, position: Word) -> Operand:
    _, size, length = content = _content(t, stream)
    t.give_up_if(position > length)
    t.count_excess(t.select(t.ne(size, length) & (position < length), position, 0))
    return t.call(offsets.offset_of, *content, position)


@operation()
def move_to(t: Translator, stream: Value, position: Value, /) -> Value:
    index = integers.word(t, position)
    _set(t, stream, {_OFFSET: _offset_of(t, stream, index), _POSITION: index})
    return position


@operation()
def cut_at(t: Translator, stream: Value, position: Value, /) -> Value:
    """It leaves no room to spare, so the next write moves the rest and spoils no view."""
    length = integers.word(t, position)
    size = _offset_of(t, stream, length)
    t.count_excess(size)
    _set(t, stream, {rt.BUFFER_SIZE: size, rt.BUFFER_CAPACITY: size, _LENGTH: length})
    return position


_of_streams = functools.partial(method, _STREAMS, inlined=True)


@_of_streams()
def read(stream: Any, size: OptionalIndex = None, /) -> Any:
    return take(stream, unread(stream), size)


@_of_streams()
def readline(stream: Any, size: OptionalIndex = None, /) -> Any:
    rest, newline = unread(stream), newline_of(stream)
    if size is not None and size >= 0:
        rest = rest[:size]
    if newline is not None and not newline:
        count = 0
        for character in rest:
            count += 1
            if character in "\r\n":
                break
        return take(stream, rest, count + rest.startswith("\r\n", count - 1))
    line, end, _ = rest.partition(newline or "\n")
    return take(stream, rest, len(line) + len(end))


def _lines(stream: Any) -> Iterator[Any]:
    while line := stream.readline():
        yield line


@operation()
def lines_of(t: Translator, stream: Value, /) -> Value:
    """An iterator that can go on where it was left, since its state is the stream's."""
    return const(
        Generator(lambda body: iteration.iterate(t, dispatch.invoke(t, _lines, stream), body), None)
    )


@special_method(_STREAMS, "__iter__", inlined=True)
def _iterate(stream: Any) -> Any:
    if stream.closed:  # only one of the classes raises at once
        kernel.give_up()
    return lines_of(stream)


@_of_streams()
def readlines(stream: Any, /) -> Any:
    return list(stream)


@_of_streams()
def write(stream: Any, data: Any, /) -> Any:
    if isinstance(stream, io.StringIO):
        written = _as_written(data, newline_of(stream))
    elif stream.closed:  # versions differ on which error comes first
        kernel.give_up()
    else:
        written = kernel.as_bytes(data)
    append(require_open(stream), written)
    return len(data)


@_of_streams()
def writelines(stream: Any, lines: Any, /) -> None:
    require_open(stream)
    for line in lines:
        stream.write(line)


@_of_streams()
def seek(stream: Any, pos: Index, whence: SmallIndex = 0, /) -> Any:
    position = stream.tell()
    if whence != 0:
        if whence not in (1, 2) or (pos != 0 and isinstance(stream, io.StringIO)):
            kernel.give_up()
        return move_to(stream, max(position + pos + (len(unread(stream)) if whence == 2 else 0), 0))
    if pos < 0:
        raise ValueError
    return move_to(stream, pos)


@_of_streams()
def truncate(stream: Any, size: OptionalIndex = None, /) -> Any:
    position = stream.tell()
    if size is not None and size < 0:
        raise ValueError
    return cut_at(stream, position if size is None else size)


@_of_streams("readable", "writable", "seekable")
def _is_able(stream: Any, /) -> Any:
    require_open(stream)
    return True


@_of_streams("__exit__")
def _exit(stream: Any, /, *error: Any) -> None:
    stream.close()
