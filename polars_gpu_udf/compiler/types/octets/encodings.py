"""Making bytes, and making other things of them: text, integers and hexadecimal digits."""

from __future__ import annotations

import codecs
import string
from collections.abc import Callable
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import SmallIndex
from polars_gpu_udf.compiler.interface.registration import function, method, operation
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.strings import binary as rt_binary
from polars_gpu_udf.compiler.runtime.strings import encodings as rt
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary, code_pages, punycode
from polars_gpu_udf.compiler.types.octets.binary import Span, make, span
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, WIDE_MAX, WIDE_MIN, Value, const, known
from polars_gpu_udf.compiler.values.objects import Generator

_ENCODINGS = {"utf-8": rt.UTF_8, "ascii": rt.ASCII, "iso8859-1": rt.LATIN_1}
_ERRORS = {"strict": rt.STRICT, "ignore": rt.IGNORE, "replace": rt.REPLACE}
_HANDLERS = (*_ERRORS, "surrogatepass", "surrogateescape", "backslashreplace")
_HANDLERS += "xmlcharrefreplace", "namereplace"
UTF_8, STRICT = const("utf-8"), const("strict")
_BIG, _ONE = const("big"), const(1)


# Text


def codec_name(encoding: Value) -> str:
    name = known(encoding, "an encoding")
    try:
        return codecs.lookup(name).name
    except (LookupError, TypeError, ValueError):
        raise Unsupported(f"the encoding {name!r}") from None


def _codec(encoding: Value, errors: Value) -> tuple[int, int]:
    name, handling = codec_name(encoding), known(errors, "`errors`")
    if name not in _ENCODINGS:
        raise Unsupported(
            f"the encoding {name!r}", advice="use UTF-8, or one with a byte for each character"
        )
    if handling not in _ERRORS:
        raise Unsupported(f"`errors={handling!r}`", advice='use "strict", "ignore" or "replace"')
    return _ENCODINGS[name], _ERRORS[handling]


def _with_another_handler(
    convert: Callable[..., Value], t: Translator, value: Value, encoding: Value, errors: Value
) -> Value | None:
    """A handler such as `surrogateescape` is only ever asked about what is not valid."""
    handler = known(errors, "`errors`")
    if handler in _ERRORS or handler not in _HANDLERS or codec_name(encoding) in punycode.ENCODERS:
        return None
    with t.errors_give_up():
        return convert(t, value, encoding, STRICT)


@method(str)
def encode(
    t: Translator, value: Value, /, encoding: Value = UTF_8, errors: Value = STRICT
) -> Value:
    s = strings.text(t, value)
    name, handler = codec_name(encoding), known(errors, "`errors`")
    if name in ("utf-8", *code_pages.UTF_16) and handler in _HANDLERS:
        # A kernel's strings have no surrogates, so nothing can go wrong.
        return make(*s.span) if name == "utf-8" else code_pages.to_utf_16(t, s, name)
    if valid := _with_another_handler(encode, t, value, encoding, errors):
        return valid
    if name in punycode.ENCODERS and handler == "strict":
        return dispatch.invoke(t, punycode.ENCODERS[name], value)
    if name not in _ENCODINGS and handler in _ERRORS and (page := code_pages.characters_of(name)):
        return code_pages.encode(t, s, page, _ERRORS[handler])
    limit, handling = _codec(encoding, errors)
    out = t.allocate(s.size)
    end = t.call(rt.from_text, out, *s.span, limit, handling)
    t.throw_if(handling == rt.STRICT and end < 0, UnicodeEncodeError)
    return binary.written(t, out, end)


def _unescaped(data: Any) -> Any:
    """The codec `unicode-escape`. Python warns of, or refuses, the escapes that are left out."""
    result = ""
    while True:
        plain, found, data = data.partition(b"\\")
        result += plain.decode("latin-1")
        if not found:
            return result
        size = 2 if data[:1] == b"x" else 4 if data[:1] == b"u" else 8 if data[:1] == b"U" else 0
        digits, position = data[1 : size + 1], b"\\'\"abfnrtv".find(data[:1])
        if size and len(digits) == size and not digits.strip(b"0123456789abcdefABCDEF"):
            code = int.from_bytes(bytes.fromhex(kernel.ascii_text(digits)))
        else:
            code = b"\\'\"\a\b\f\n\r\t\v"[position] if data and position >= 0 else 0x110000
        if code >= 0x110000:
            kernel.give_up()
        result, data = result + chr(code), data[size + 1 :]


@method(bytes)
def decode(
    t: Translator, value: Value, /, encoding: Value = UTF_8, errors: Value = STRICT
) -> Value:
    source = span(t, value)
    name, handler = codec_name(encoding), known(errors, "`errors`")
    if valid := _with_another_handler(decode, t, value, encoding, errors):
        return valid
    if name == "unicode-escape" and handler in _ERRORS:
        return dispatch.invoke(t, _unescaped, value)
    if name in punycode.DECODERS and handler == "strict":
        return dispatch.invoke(t, punycode.DECODERS[name], value)
    if name == "utf-8-sig":
        rest = dispatch.method(t, value, "removeprefix", const(codecs.BOM_UTF8))
        return decode(t, rest, UTF_8, errors)
    if name not in _ENCODINGS and handler in _ERRORS and (page := code_pages.characters_of(name)):
        return code_pages.decode(t, source, page, _ERRORS[handler])
    limit, handling = _codec(encoding, errors)

    def rewritten() -> Value:
        t.throw_if(handling == rt.STRICT and limit != rt.LATIN_1, UnicodeDecodeError)
        out = t.allocate(3 * source.size)
        end = t.call(rt.to_text, out, *source, limit, handling == rt.REPLACE)
        return binary.written(t, out, end)

    result = t.choose(t.call(rt.is_text, *source, limit), lambda: value, rewritten)
    return strings.make(t, *span(t, result))


def _from_items(iterable: Any) -> Any:
    result = b""
    for item in iterable:
        result += kernel.one_byte(item)
    return result


def _zeros(count: Any) -> Any:
    if count < 0:
        raise ValueError
    return b"\0" * count


@function(bytes, grows=True)
def bytes_(t: Translator, source: Value, *args: Value, **options: Value) -> Value:
    has_encoding = bool(args) or "encoding" in options
    t.throw_if(has_encoding != (source.cls is str) or source.actual is float, TypeError)
    if has_encoding and len(args) + len(options) <= 2 and set(options) <= {"encoding", "errors"}:
        return encode(t, source, *args, **options)
    if source.cls is bytearray and not (args or options):
        return binary.as_bytes(t, source)
    # Other classes may have `__bytes__`, or be buffers.
    if args or options or source.actual not in (bytes, int, list, tuple, range, Generator):
        raise Unsupported(f"`bytes` of {kinds.describe(source)} with these arguments")
    if source.cls is bytes:
        return source
    return dispatch.invoke(t, _zeros if source.cls is int else _from_items, source)


# Integers


def _ordered(data: Span, order: Value, *, first: str) -> tuple[Operand, int, Operand]:
    """Where to start, the step and the count, to go from the end that comes `first` in an order."""
    if (name := known(order, "`byteorder`")) not in ("big", "little"):
        raise Unsupported(f"the byte order {name!r}")
    return (data.at, 1, data.size) if name == first else (data.at + data.size - 1, -1, data.size)


@function(int.from_bytes)
def from_bytes(
    t: Translator, /, bytes: Value, byteorder: Value = _BIG, *, signed: Value = FALSE
) -> Value:
    if bytes.actual in (list, tuple):
        bytes = bytes_(t, bytes)
    digits = _ordered(span(t, bytes), byteorder, first="big")
    size, is_signed = digits[2], bool(known(signed, "`signed`"))
    low, high, overflows = t.call(rt_binary.read_integer, *digits, is_signed)
    if not isinstance(size, Var) and size < 16:
        least = -(256**size // 2) if is_signed else 0
        return integers.make(low, high, least, least + 256**size - 1)
    low, high = t.variable(low), t.variable(high)
    t.give_up_if(overflows, protects=(low, high))
    result = integers.make(low, high, WIDE_MIN if is_signed else 0, WIDE_MAX)
    if is_signed:
        return result
    return Value(result.kind, result.parts, integers.Long((*digits, False)))


@method(int, grows=True)
def to_bytes(
    t: Translator,
    value: Value,
    /,
    length: Value = _ONE,
    byteorder: Value = _BIG,
    *,
    signed: Value = FALSE,
) -> Value:
    number, size = integers.exact(t, integers.of(t, value)), integers.word(t, length)
    t.throw_if(size < 0, ValueError)
    t.give_up_if(
        (size > kinds.SIZE.high) | (t.eq(size, 0) & t.eq(number.operand, -1))
    )  # versions differ
    out = Span(t.allocate(size), size)
    places = _ordered(out, byteorder, first="little")
    fits = t.call(
        rt_binary.write_integer, *places, *integers.halves(number), logic.truth(t, signed)
    )
    t.throw_if(t.not_(fits), OverflowError)
    return make(*out)


# Digits


def to_hex(t: Translator, value: Value, /) -> Value:
    at, size = span(t, value)
    out = t.allocate(2 * size, aligned=True)
    t.call(rt.write_hex, out, at, size)
    return strings.make(t, out, 2 * size, 2 * size)


@operation()
def hexadecimal(t: Translator, value: Value, /) -> Value:
    return to_hex(t, value)


@method(bytes, inlined=True)
def hex_(data: Any, /, sep: Any = ..., bytes_per_sep: SmallIndex = 1) -> Any:
    digits = hexadecimal(data)
    if sep is ...:
        return digits
    if not isinstance(sep, str) or len(sep) != 1 or not sep.isascii():
        kernel.give_up()
    step = 2 * abs(kernel.constant(bytes_per_sep)) or len(digits) + 2
    first = (len(digits) % step if bytes_per_sep > 0 else 0) or step
    result = digits[:first]
    for start in range(first, len(digits), step):
        result = result + sep + digits[start : start + step]
    return result


class Digits(NamedTuple):
    """What a text of digits spells, and what else was in it."""

    data: Value
    digits: Word
    pads: Word
    has_strays: Word


def read_digits(t: Translator, source: Span, bits: int, entries: dict[str, int]) -> Digits:
    """`entries` has each digit's value, and what else is no stray: see `runtime.encodings`."""
    table = t.address_of(bytes(entries.get(chr(byte), rt.STRAY) for byte in range(256)))
    out = t.allocate(source.size)
    digits, pads, has_strays = t.call(rt.read_digits, out, *source, table, bits)
    t.give_up_if(digits < 0)
    return Digits(binary.written(t, out, out + (digits * bits >> 3)), digits, pads, has_strays)


HEX_DIGITS = {digit: int(digit, 16) for digit in string.hexdigits}


def from_hex(t: Translator, source: Span, entries: dict[str, int], error: type[Exception]) -> Value:
    found = read_digits(t, source, 4, entries)
    t.throw_if(found.has_strays | t.ne(found.digits & 1, 0), error)
    return found.data


@function(bytes.fromhex)
def fromhex(t: Translator, value: Value, /) -> Value:
    entries = HEX_DIGITS | dict.fromkeys(string.whitespace, rt.BLANK)
    return from_hex(t, Span(*strings.text(t, value).span), entries, ValueError)
