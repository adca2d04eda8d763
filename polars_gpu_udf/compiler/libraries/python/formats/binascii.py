"""`binascii`: hexadecimal digits, base 64 and CRC-32."""

from __future__ import annotations

import binascii
import string
import struct

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.protocols import logic
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import digests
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


@function(binascii.crc32)
def crc32(t: Translator, data: Value, value: Value = _ZERO, /) -> Value:
    remainders = (binascii.crc32(bytes([byte]), -1) ^ 0xFFFFFFFF for byte in range(256))
    table = t.address_of(struct.pack("<256I", *remainders))
    checksum = t.call(digests.crc32, *span(t, data), integers.word(t, value), table)
    return kinds.integer(checksum, 0, 2**32 - 1)
