"""The methods of `bytes`. Those that `str` builds from simpler ones are built the same way."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Flag, Index
from polars_gpu_udf.compiler.interface.registration import (
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.protocols import iteration
from polars_gpu_udf.compiler.runtime.strings import binary as rt
from polars_gpu_udf.compiler.runtime.strings import text
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.octets.binary import Span, make, span
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, boolean, const, known

_ALL = bytes(range(256))
_NOTHING, _WHITE_SPACE = const(b""), const(b" \t\n\r\v\f")
_bind = functools.partial


def _window(t: Translator, value: Value, start: Value, end: Value) -> tuple[Span, Word, Word]:
    """The part that `start` and `end` select, its position, and whether it exists."""
    at, size = span(t, value)
    first, last = indices.clamp(t, start, size, 0), indices.clamp(t, end, size, size)
    exists = (first <= last) & (start.is_(NONE) or integers.word(t, start) <= size)
    return Span(at + first, t.select(exists, last - first, 0)), first, exists


def _find(step: int, raises: bool) -> Callable[..., Value]:
    def find(
        t: Translator, value: Value, sub: Value, start: Value = NONE, end: Value = NONE, /
    ) -> Value:
        window, first, exists = _window(t, value, start, end)
        offset = t.call(text.search, *window, *binary.span_or_byte(t, sub), step)
        found = exists & (offset >= 0)
        t.throw_if(raises and t.not_(found), ValueError)
        return kinds.integer(t.select(found, first + offset, -1), -1, kinds.SIZE.high)

    return find


@method(bytes)
def count(
    t: Translator, value: Value, sub: Value, start: Value = NONE, end: Value = NONE, /
) -> Value:
    (window, _, exists), part = _window(t, value, start, end), binary.span_or_byte(t, sub)
    return t.choose(
        t.eq(part.size, 0),
        lambda: kinds.size(t.select(exists, window.size + 1, 0)),
        lambda: kinds.size(t.call(text.count_matches, *window, *part)),
    )


def _affix_test(at_end: bool) -> Callable[..., Value]:
    def test(
        t: Translator, value: Value, affix: Value, start: Value = NONE, end: Value = NONE, /
    ) -> Value:
        (at, size), _, exists = _window(t, value, start, end)

        def has(part: Span) -> Operand:
            shared = t.select(part.size > size, size, part.size)
            return t.call(text.equal, at + size - shared if at_end else at, shared, *part)

        with t.errors_give_up():  # Python stops at the first that matches
            items = iteration.unroll(t, affix) if affix.cls is tuple else []
            parts = [span(t, item) for item in items]
        parts = parts if affix.cls is tuple else [span(t, affix)]
        return boolean(exists & functools.reduce(op.or_, map(has, parts), False))

    return test


def _partition(step: int, t: Translator, value: Value, sep: Value, /) -> Value:
    t.give_up_if(sep.cls is bytearray)  # it would be the middle part itself
    (at, size), mark = span(t, value), span(t, sep)
    t.throw_if(t.eq(mark.size, 0), ValueError)
    offset = t.call(text.search, at, size, *mark, step)
    start = t.select(offset < 0, size if step > 0 else 0, offset)
    end = start + t.select(offset < 0, 0, mark.size)
    return kinds.pack(make(at, start), make(at + start, end - start), make(at + end, size - end))


def _strip(left: bool, right: bool, t: Translator, value: Value, chosen: Value = NONE, /) -> Value:
    (at, size), among = span(t, value), span(t, _WHITE_SPACE if chosen.is_(NONE) else chosen)
    front = t.call(rt.skip, at, size, *among, True, False) if left else 0
    back = t.call(rt.skip, at + front, size - front, *among, True, True) if right else 0
    return make(at + front, size - front - back)


@operation()
def bytes_before(t: Translator, value: Value, delimiters: Value, backward: Value, /) -> Value:
    """How many bytes at one end are not among `delimiters`."""
    return kinds.size(
        t.call(rt.skip, *span(t, value), *span(t, delimiters), False, known(backward))
    )


@method(bytes)
def translate(t: Translator, value: Value, table: Value, /, delete: Value = _NOTHING) -> Value:
    source, mapping = span(t, value), span(t, const(_ALL) if table.is_(NONE) else table)
    t.throw_if(t.ne(mapping.size, 256), ValueError)
    dropped, out = span(t, delete), t.allocate(source.size)
    return binary.written(t, out, t.call(rt.translate, out, *source, mapping.at, *dropped))


@function(bytes.maketrans)
def _table(t: Translator, old: Value, new: Value, /) -> Value:
    given = [known(binary.as_bytes(t, value), "`maketrans`") for value in (old, new)]
    return const(bytes.maketrans(*given))


def _change_case(name: str, t: Translator, value: Value, /) -> Value:
    return translate(t, value, const(getattr(_ALL, name)()))


def _count_where(t: Translator, value: Value, name: str) -> Operand:
    table = bytes(getattr(bytes([byte]), name)() for byte in _ALL)
    return t.call(rt.count_marked, *span(t, value), t.address_of(table))


def _all_are(name: str, t: Translator, value: Value, /) -> Value:
    size = span(t, value).size
    return boolean(t.eq(_count_where(t, value, name), size) & (name == "isascii" or size > 0))


def _has_only(name: str, other: str, t: Translator, value: Value, /) -> Value:
    return boolean((_count_where(t, value, name) > 0) & t.eq(_count_where(t, value, other), 0))


_METHODS: dict[str, Callable[..., Value]] = {
    **{"find": _find(1, False), "rfind": _find(-1, False)},
    **{"index": _find(1, True), "rindex": _find(-1, True)},
    **{"startswith": _affix_test(False), "endswith": _affix_test(True)},
    **{"partition": _bind(_partition, 1), "rpartition": _bind(_partition, -1)},
    **{"lstrip": _bind(_strip, True, False), "rstrip": _bind(_strip, False, True)},
    "strip": _bind(_strip, True, True),
    **{name: _bind(_change_case, name) for name in ("lower", "upper", "swapcase")},
    **{n: _bind(_all_are, n) for n in ("isalpha", "isalnum", "isdigit", "isspace", "isascii")},
    "islower": _bind(_has_only, "islower", "isupper"),
    "isupper": _bind(_has_only, "isupper", "islower"),
}
for _name, _implementation in _METHODS.items():
    method(bytes, _name)(_implementation)

_of_bytes = method(bytes, inlined=True, grows=True)


@_of_bytes
def removeprefix(data: Any, prefix: Any, /) -> Any:
    return data[len(prefix) :] if data.startswith(kernel.as_bytes(prefix)) else data


@_of_bytes
def removesuffix(data: Any, suffix: Any, /) -> Any:
    return data[: len(data) - len(suffix)] if data.endswith(kernel.as_bytes(suffix)) else data


@_of_bytes
def capitalize(data: Any, /) -> Any:
    return data[:1].upper() + data[1:].lower()


@_of_bytes
def title(data: Any, /) -> Any:
    result, lower, upper = b"", data.lower(), data.upper()
    for index in range(len(data)):
        is_inside = index > 0 and lower[index - 1] != upper[index - 1]
        result += (lower if is_inside else upper)[index : index + 1]
    return result


@_of_bytes
def istitle(data: Any, /) -> Any:
    return data.lower() != data.upper() and data == data.title()


@_of_bytes
def expandtabs(data: Any, /, tabsize: Any = 8) -> Any:
    return data.decode("latin-1").expandtabs(tabsize).encode("latin-1")


@_of_bytes
def join(separator: Any, iterable: Any, /) -> Any:
    result, started = b"", False
    for part in iterable if isinstance(iterable, (list, tuple)) else list(iterable):
        if started and separator:
            result += separator
        result += kernel.as_bytes(part)
        started = True
    return result


@_of_bytes
def replace(data: Any, old: Any, new: Any, most: Index = -1, /) -> Any:
    old, new = kernel.as_bytes(old), kernel.as_bytes(new)
    result, skipped = b"", 0
    while most != 0 and (offset := data.find(old, skipped)) >= 0:
        result = result + data[:offset] + new
        data, skipped, most = data[offset + len(old) :], 0 if old else 1, max(most - 1, -1)
    return result + data


def _split(data: Any, separator: Any, most: Any, backward: bool) -> Any:
    if separator is not None and not (separator := kernel.as_bytes(separator)):
        raise ValueError
    parts: list[Any] = []
    while separator is not None or (data := data.rstrip() if backward else data.lstrip()):
        part, found = data, False
        if len(parts) != most and separator is None:
            size = bytes_before(data, b" \t\n\r\v\f", backward)
            rest, found = len(data) - size, True
            part, data = (data[rest:], data[:rest]) if backward else (data[:size], data[size:])
        elif len(parts) != most:
            head, mark, tail = data.rpartition(separator) if backward else data.partition(separator)
            part, data, found = tail if backward else head, head if backward else tail, bool(mark)
        parts.append(part)
        if not found:
            break
    return parts


@_of_bytes
def split(data: Any, /, sep: Any = None, maxsplit: Index = -1) -> Any:
    return _split(data, sep, maxsplit, False)


@_of_bytes
def rsplit(data: Any, /, sep: Any = None, maxsplit: Index = -1) -> Any:
    return _split(data, sep, maxsplit, True)[::-1]


@_of_bytes
def splitlines(data: Any, /, keepends: Flag = False) -> Any:
    lines = []
    while data:
        size = bytes_before(data, b"\r\n", False)
        end = size + 1 + data.startswith(b"\r\n", size)
        lines.append(data[: end if keepends else size])
        data = data[end:]
    return lines


def _filling(fill: Any, count: Any) -> Any:
    if len(kernel.as_bytes(fill)) != 1:
        raise TypeError
    return kernel.as_bytes(fill) * count


@_of_bytes
def ljust(data: Any, width: Index, fill: Any = b" ", /) -> Any:
    return data + _filling(fill, width - len(data))


@_of_bytes
def rjust(data: Any, width: Index, fill: Any = b" ", /) -> Any:
    return _filling(fill, width - len(data)) + data


@_of_bytes
def center(data: Any, width: Index, fill: Any = b" ", /) -> Any:
    missing = max(width - len(data), 0)
    return data.rjust(len(data) + missing // 2 + (missing & width & 1), fill).ljust(width, fill)


@_of_bytes
def zfill(data: Any, width: Index, /) -> Any:
    sign = int(data.startswith((b"+", b"-")))
    return data[:sign] + b"0" * (width - len(data)) + data[sign:]


@special_method(bytes, "__repr__", "__str__", inlined=True)
def _spelt(data: Any) -> Any:
    quote = '"' if b"'" in data and b'"' not in data else "'"
    result = "b" + quote
    for byte in data:
        if byte == 92 or byte == ord(quote):
            result += "\\"
        if 32 <= byte < 127:
            result += chr(byte)
        elif byte in (9, 10, 13):
            result += "\\t" if byte == 9 else "\\n" if byte == 10 else "\\r"
        else:
            result = result + "\\x" + "0123456789abcdef"[byte >> 4] + "0123456789abcdef"[byte & 15]
    return result + quote
