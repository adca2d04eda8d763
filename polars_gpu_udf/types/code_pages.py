"""The rarer encodings, a character at a time. `encodings` inlines these."""

from __future__ import annotations

import codecs
import sys
from typing import Any

from polars_gpu_udf.frontend.registry import KERNEL as kernel

_UNDEFINED = "\ufffe"


def table_of(name: str) -> str | None:
    """The character of each byte, if the encoding has one byte for each."""
    if name in ("ascii", "iso8859-1"):
        return "".join(map(chr, range(128 if name == "ascii" else 256)))
    module = sys.modules[codecs.lookup(name).incrementaldecoder.__module__]
    table: str = getattr(module, "decoding_table", "")
    defined = table.replace(_UNDEFINED, "")
    return table if table and len(set(defined)) == len(defined) else None


def _in_place_of(character: str, errors: str) -> str:
    code = ord(character)
    if errors == "strict":
        kernel.fail(UnicodeEncodeError)
    if errors == "xmlcharrefreplace":
        return f"&#{code};"
    if errors == "backslashreplace":
        if code < 0x100:
            return f"\\x{code:02x}"
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
    return "?" if errors == "replace" else ""


def encode(text: Any, table: Any, errors: Any) -> Any:
    result = b""
    for character in text:
        is_held = character != _UNDEFINED and character in table
        for each in character if is_held else _in_place_of(character, errors):
            result += kernel.one_byte(table.index(each))
    return result


def decode(data: Any, table: Any, errors: Any) -> Any:
    result = ""
    for byte in data:
        if (character := table[byte]) != _UNDEFINED:
            result += character
        elif errors == "strict":
            kernel.fail(UnicodeDecodeError)
        elif errors == "replace":
            result += "\ufffd"
    return result


def to_utf_16(text: Any, order: Any) -> Any:
    result = b""
    for character in text:
        if (code := ord(character)) > 0xFFFF:
            result += (0xD7C0 + (code >> 10)).to_bytes(2, order)
            code = 0xDC00 + (code & 0x3FF)
        result += code.to_bytes(2, order)
    return result
