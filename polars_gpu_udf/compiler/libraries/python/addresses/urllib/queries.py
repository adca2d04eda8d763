"""Percent-encoding, and query strings."""

from __future__ import annotations

import functools
import string as constants
from collections.abc import Iterator
from typing import Any
from urllib import parse
from urllib.parse import quote, quote_plus, unquote_plus

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.libraries.python.addresses.urllib.urls import url_part
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.formatting import locations as rt
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.types.octets.encodings import STRICT, UTF_8
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const, known

_UNRESERVED = (constants.ascii_letters + constants.digits + "_.-~").encode()
_REPLACE, _SLASH, _EMPTY = const("replace"), const("/"), const("")
_stands_for = functools.partial(function, inlined=True, folds=False)


def _given(option: Value, default: Value) -> Value:
    return default if option.is_(NONE) else option


def _as_bytes(t: Translator, value: Value) -> binary.Span:
    t.give_up_if(value.is_(NONE) or value.cls in (bool, int, float))  # its errors vary
    return binary.span(t, encodings.encode(t, value) if value.cls is str else value)


def _unquoted(t: Translator, value: Value, plus: str) -> Value:
    t.give_up_if(value.cls is bytearray)  # some versions give one back
    source = _as_bytes(t, value)
    out = t.allocate(source.size)
    return binary.written(t, out, t.call(rt.unquote, out, *source, ord(plus)))


def _unquote(
    plus: str, t: Translator, /, string: Value, encoding: Value = UTF_8, errors: Value = _REPLACE
) -> Value:
    t.give_up_if(string.is_(NONE))
    encoding, errors, s = _given(encoding, UTF_8), _given(errors, _REPLACE), strings.text(t, string)
    if encodings.codec_name(encoding) != "utf-8":  # other characters are not decoded
        t.give_up_if(t.ne(s.size, s.length))
    return encodings.decode(t, _unquoted(t, string, plus), encoding, errors)


function(parse.unquote)(functools.partial(_unquote, "+"))
function(unquote_plus)(functools.partial(_unquote, " "))
function(parse.unquote_to_bytes)(lambda t, /, string: _unquoted(t, string, "+"))


def _quote(
    t: Translator, string: Value, safe: Value, encoding: Value, errors: Value, *, plus: bool
) -> Value:
    kept = known(safe, "`safe`")
    if type(kept) not in (str, bytes):
        raise Unsupported(f"`safe={kept!r}`")
    kept = _UNRESERVED + (kept.encode("ascii", "ignore") if type(kept) is str else kept)
    table = bytearray(byte if byte < 128 and byte in kept else 255 for byte in range(256))
    if plus:
        table[ord(" ")] = ord("+")
    if string.cls is str:
        string = encodings.encode(t, string, _given(encoding, UTF_8), _given(errors, STRICT))
    else:
        t.give_up_if(not (encoding.is_(NONE) and errors.is_(NONE)))
    source = _as_bytes(t, string)
    out = t.allocate(3 * source.size)
    end = t.call(rt.quote, out, *source, t.address_of(bytes(table)))
    return binary.as_ascii(t, binary.written(t, out, end))


@function(quote)
def quote_(
    t: Translator,
    /,
    string: Value,
    safe: Value = _SLASH,
    encoding: Value = NONE,
    errors: Value = NONE,
) -> Value:
    return _quote(t, string, safe, encoding, errors, plus=False)


@function(quote_plus)
def quote_plus_(
    t: Translator,
    /,
    string: Value,
    safe: Value = _EMPTY,
    encoding: Value = NONE,
    errors: Value = NONE,
) -> Value:
    return _quote(t, string, safe, encoding, errors, plus=True)


@_stands_for(parse.quote_from_bytes)
def quote_from_bytes(bs: Any, safe: Any = "/") -> Any:
    return quote(kernel.as_bytes(bs), safe)


def _fields(
    query: Any, keeps_blanks: Any, is_strict: Any, codec: Any, most: Any, separator: Any
) -> Iterator[Any]:
    if query is None:
        query = ""
    query, separator = url_part(query), url_part(separator)
    if not separator or (query and most is not None and most <= query.count(separator)):
        raise ValueError
    if most is not None and most < 0:
        kernel.give_up()
    more = query != ""
    while more:
        field, found, query = query.partition(separator)
        name, equals, value = field.partition("=")
        if is_strict and not equals:
            raise ValueError
        if field and (value or keeps_blanks):
            yield unquote_plus(name, *codec), unquote_plus(value, *codec)
        more = found != ""


@_stands_for(parse.parse_qsl)
def parse_qsl(
    qs: Any,
    keep_blank_values: Any = False,
    strict_parsing: Any = False,
    encoding: Any = "utf-8",
    errors: Any = "replace",
    max_num_fields: Any = None,
    separator: Any = "&",
) -> Any:
    codec = encoding, errors
    return list(_fields(qs, keep_blank_values, strict_parsing, codec, max_num_fields, separator))


@_stands_for(parse.parse_qs)
def parse_qs(
    qs: Any,
    keep_blank_values: Any = False,
    strict_parsing: Any = False,
    encoding: Any = "utf-8",
    errors: Any = "replace",
    max_num_fields: Any = None,
    separator: Any = "&",
) -> Any:
    result: Any = {}
    codec = encoding, errors
    for name, value in _fields(
        qs, keep_blank_values, strict_parsing, codec, max_num_fields, separator
    ):
        result.setdefault(name, []).append(value)
    return result


@_stands_for(parse.urlencode)
def urlencode(
    query: Any,
    doseq: Any = False,
    safe: Any = "",
    encoding: Any = None,
    errors: Any = None,
    quote_via: Any = quote_plus,
) -> Any:
    def quoted(item: Any) -> Any:
        if isinstance(item, bytes):
            return quote_via(item, safe)
        return quote_via(str(item), safe, encoding, errors)

    if not isinstance(query, (dict, list, tuple)):
        kernel.refuse("`urlencode` of something other than a dict or a list")
    fields = []
    for pair in query.items() if isinstance(query, dict) else query:
        if not isinstance(pair, tuple):
            kernel.give_up()
        key, value = pair
        name = quoted(key) + "="
        if doseq and isinstance(value, (list, tuple)):
            for item in value:
                fields.append(name + quoted(item))
        elif doseq and not (value is None or isinstance(value, (str, bytes, int, float))):
            kernel.give_up()  # it may have a length
        else:
            fields.append(name + quoted(value))
    return "&".join(fields)
