"""`binascii`: hexadecimal digits, base 64 and CRC-32."""

from __future__ import annotations

import binascii
import functools
import string
import struct
from collections.abc import Callable

from polars_gpu_udf.compiler.emission import host_libraries
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.protocols import logic
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import checksums
from polars_gpu_udf.compiler.runtime.hashing.blocks import LOW
from polars_gpu_udf.compiler.runtime.strings import encodings as rt
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.objects import intrinsics
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.types.octets.binary import Span, span
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, TRUE, Value, const, known

BASE_64 = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_ZERO = const(0)
_WORTH_A_CALL = 256  # bytes


def digits_of(t: Translator, value: Value) -> Span:
    """An argument that may be bytes, or ASCII text."""
    if value.cls is not str:
        return span(t, value)
    s = strings.text(t, value)
    t.throw_if(t.ne(s.size, s.length), ValueError)
    return Span(*s.span)


def entries_for(alphabet: str) -> dict[str, int]:
    return {"=": rt.PAD} | {digit: index for index, digit in enumerate(alphabet)}


def spell(t: Translator, value: Value, alphabet: str) -> Value:
    """Bytes in base 64 or base 32, padded to whole groups."""
    at, size = span(t, value)
    bits, group, digits = (6, 3, 4) if len(alphabet) == 64 else (5, 5, 8)
    total = t.call(p.divide_unsigned, size + group - 1, group) * digits
    out = t.allocate(total)
    t.call(rt.write_digits, out, total, at, size, t.address_of(alphabet.encode()), bits)
    return binary.make(out, total)


def from_base_64(t: Translator, source: Span, entries: dict[str, int], strict: Word) -> Value:
    found = encodings.read_digits(t, source, 6, entries)
    missing = -found.digits & 3
    t.throw_if(
        (strict & found.has_strays) | t.eq(missing, 3) | (found.pads < missing), binascii.Error
    )
    t.give_up_if(strict & (found.pads > missing))  # versions differ
    return found.data


@function(binascii.b2a_base64)
def b2a_base64(t: Translator, data: Value, /, *, newline: Value = TRUE) -> Value:
    digits, newline = spell(t, data, BASE_64), intrinsics.as_flag(t, newline)
    return binary.concatenate(t, digits, const(b"\n")) if known(newline, "`newline`") else digits


@function(binascii.a2b_base64)
def a2b_base64(t: Translator, data: Value, /, *, strict_mode: Value = FALSE) -> Value:
    source, is_strict = digits_of(t, data), logic.truth(t, intrinsics.as_flag(t, strict_mode))
    return from_base_64(t, source, entries_for(BASE_64), is_strict)


@function(binascii.hexlify, binascii.b2a_hex)
def hexlify(t: Translator, /, data: Value) -> Value:
    return binary.make(*strings.text(t, encodings.to_hex(t, data)).span)


@function(binascii.unhexlify, binascii.a2b_hex)
def unhexlify(t: Translator, digits: Value, /) -> Value:
    return encodings.from_hex(t, digits_of(t, digits), encodings.HEX_DIGITS, binascii.Error)


def checksum(
    t: Translator, name: str, routine: Callable[..., int], source: Span, start: Word, *table: Word
) -> Value:
    """From zlib's function of that name where a call is worth it, and otherwise from `routine`."""
    t.count_work(source.size)

    def own() -> Value:
        return kinds.integer(t.call(routine, *source, start, *table), 0, LOW)

    if (library := host_libraries.function(t, "zlib", name)) is None:
        return own()
    return t.choose(
        source.size < _WORTH_A_CALL,
        own,
        lambda: kinds.integer(library(start & LOW, *source) & LOW, 0, LOW),
    )


@functools.cache
def _remainders() -> bytes:
    messages = (bytes([byte]) + bytes(zeros) for zeros in range(8) for byte in range(256))
    return struct.pack("<2048I", *(binascii.crc32(message, -1) ^ LOW for message in messages))


@function(binascii.crc32)
def crc32(t: Translator, data: Value, value: Value = _ZERO, /) -> Value:
    source, start = span(t, data), integers.word(t, value)
    return checksum(t, "crc32_z", checksums.crc32, source, start, t.address_of(_remainders()))
