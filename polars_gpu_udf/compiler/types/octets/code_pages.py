"""The encodings with a byte for each character, from Python's own tables, and UTF-16."""

from __future__ import annotations

import codecs
import sys
from array import array

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.runtime.strings import code_pages as rt
from polars_gpu_udf.compiler.runtime.strings.encodings import STRICT
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import Value, const

UTF_16 = {"utf-16": int(sys.byteorder == "big"), "utf-16-le": 0, "utf-16-be": 1}


def characters_of(name: str) -> str | None:
    """The character of each byte, if no two are the same."""
    decoder = codecs.lookup(name).incrementaldecoder
    table: str = getattr(sys.modules.get(decoder.__module__), "decoding_table", "")
    defined = table.replace(chr(rt.UNDEFINED), "")
    return table if table and len(set(defined)) == len(defined) else None


def encode(t: Translator, s: strings.Text, characters: str, errors: int) -> Value:
    places = {ord(c): byte for byte, c in enumerate(characters) if ord(c) != rt.UNDEFINED}
    table = array("H", (places.get(code, rt.UNDEFINED) for code in range(max(places) + 1)))
    out = t.allocate(s.size)
    end = t.call(rt.to_bytes, out, *s.span, t.address_of(table.tobytes()), len(table), errors)
    t.throw_if(errors == STRICT and end < 0, UnicodeEncodeError)
    return binary.written(t, out, end)


def decode(t: Translator, data: binary.Span, characters: str, errors: int) -> Value:
    table, out = array("H", map(ord, characters)), t.allocate(3 * data.size)
    end = t.call(rt.from_bytes, out, *data, t.address_of(table.tobytes()), errors)
    t.throw_if(errors == STRICT and end < 0, UnicodeDecodeError)
    return strings.make(t, *binary.written(t, out, end).parts)


def to_utf_16(t: Translator, s: strings.Text, name: str) -> Value:
    out = t.allocate(2 * s.size)
    units = binary.written(t, out, t.call(rt.to_utf_16, out, *s.span, UTF_16[name]))
    mark = "".encode(name)
    return binary.concatenate(t, const(mark), units) if mark else units
