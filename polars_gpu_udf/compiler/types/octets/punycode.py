"""The codecs `punycode` (RFC 3492) and `idna`. A row that fails gives up, as versions differ."""

from __future__ import annotations

import functools
import unicodedata
from encodings import idna
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.values.kinds import Value

_DIGITS = "abcdefghijklmnopqrstuvwxyz0123456789"
_LONGEST_LABEL = 63


def _threshold(place: Any, bias: Any) -> Any:
    return min(max(36 * place - bias, 1), 26)


def _next_bias(delta: Any, is_first: Any, count: Any) -> Any:
    delta, bias = delta // 700 if is_first else delta // 2, 0
    delta += delta // count
    while delta > 455:
        delta, bias = delta // 35, bias + 36
    return bias + 36 * delta // (delta + 38)


def _numeral(number: Any, bias: Any) -> Any:
    digits, place = "", 1
    while number >= (least := _threshold(place, bias)):
        number, digit = divmod(number - least, 36 - least)
        digits, place = digits + _DIGITS[least + digit], place + 1
    return digits + _DIGITS[number]


def encode(text: Any) -> Any:
    """Each pass over the text adds every occurrence of one character, and finds the next."""
    result = kernel.ascii_text(text.encode("ascii", "ignore"))
    basic = done = len(result)
    code, delta, bias = 128, 0, 72
    if result:
        result += "-"
    while done < len(text):
        following = 0x110000
        for character in text:
            if (other := ord(character)) == code:
                result += _numeral(delta, bias)
                delta, bias, done = 0, _next_bias(delta, done == basic, done + 1), done + 1
            elif other < code:
                delta += 1
            else:
                following = min(following, other)
        code, delta = following, delta + 1 + (following - code - 1) * (done + 1)
    return result.encode()


def decode(data: Any) -> Any:
    if not data.isascii():
        kernel.give_up()
    result, _, digits = kernel.ascii_text(data).rpartition("-")
    code, position, bias, basic = 128, 0, 72, len(result)
    delta, weight, place = 0, 1, 1
    for character in digits:
        number = ord(character)
        digit = number - 22 if 48 <= number <= 57 else (number | 32) - 97
        if not (48 <= number <= 57 or 0 <= digit < 26) or weight > 2**40:
            kernel.give_up()
        delta += digit * weight
        if digit >= (least := _threshold(place, bias)):
            weight, place = weight * (36 - least), place + 1
            continue
        skipped, position = divmod(position + delta, len(result) + 1)
        if (code := code + skipped) > 0x10FFFF:
            kernel.give_up()
        bias = _next_bias(delta, len(result) == basic, len(result) + 1)
        result = result[:position] + chr(code) + result[position:]
        position, delta, weight, place = position + 1, 0, 1, 1
    return result if place == 1 else kernel.give_up()


@functools.cache
def _prepared_letters() -> dict[str, str]:
    """What `nameprep` makes of ASCII, and of the letters up to Cyrillic that join no neighbour."""
    category = unicodedata.ucd_3_2_0.category
    letters = [c for c in map(chr, range(0x530)) if c.isascii() or category(c)[0] == "L"]
    pairs = ((letter, idna.nameprep(letter)) for letter in letters)
    return {letter: made for letter, made in pairs if all(category(c)[0] != "M" for c in made)}


@operation()
def prepared_letters(t: Translator, /) -> Value:
    return t.capture(_prepared_letters)


def _prepared(label: Any) -> Any:
    """`nameprep` leaves kana, ideographs and Hangul syllables alone."""
    result = ""
    for character in label:
        code = ord(character)
        is_kana = 0x3041 <= code <= 0x3094 or 0x30A1 <= code <= 0x30FA or code == 0x30FC
        if is_kana or 0x4E00 <= code <= 0x9FA5 or 0xAC00 <= code <= 0xD7A3:
            result += character
        else:
            result += prepared_letters().get(character) or kernel.give_up()
    return result


def _ascii_label(label: Any) -> Any:
    if len(label) > _LONGEST_LABEL:
        kernel.give_up()
    label = label if label.isascii() else _prepared(label)
    if label.isascii():
        data = label.encode()
    else:
        data = kernel.give_up() if label.startswith("xn--") else b"xn--" + encode(label)
    return data if 0 < len(data) <= _LONGEST_LABEL else kernel.give_up()


def encode_name(name: Any) -> Any:
    result = b""
    while name:
        label, dot, name = name.partition(".")
        result += _ascii_label(label) + dot.encode()
    return result


def decode_name(data: Any) -> Any:
    if not data.isascii():
        kernel.give_up()
    result = ""
    while data:
        label, dot, data = data.partition(b".")
        text = kernel.ascii_text(label)
        if len(label) > _LONGEST_LABEL:
            kernel.give_up()
        if label[:4].lower() == b"xn--":
            text = decode(label[4:])
            if label[:2] != b"xn" or _ascii_label(text) != label.lower():
                kernel.give_up()
        result += text + kernel.ascii_text(dot)
    return result


ENCODERS = {"punycode": encode, "idna": encode_name}
DECODERS = {"punycode": decode, "idna": decode_name}
