"""Taking URLs apart and putting them together. Where Pythons differ, the interpreter decides."""

from __future__ import annotations

import functools
import sys
from collections.abc import Hashable
from typing import Any
from urllib import parse
from urllib.parse import DefragResult, ParseResult, SplitResult, urlsplit, urlunsplit

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import attribute, function, method, operation
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.protocols import attributes, dispatch, iteration, logic, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.formatting import locations as rt
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const

_EMPTY = const("")
_RESULTS = [ParseResult, SplitResult]
_WEB = ("http", "https", "ftp", "ws", "wss")


def _text(t: Translator, value: Value) -> strings.Text:
    t.give_up_if(value.is_(NONE))  # it is taken for empty bytes
    return strings.text(t, value)


def _lower_if(t: Translator, has_capitals: Word, at: Operand, size: Word) -> Value:
    """For ASCII."""
    out = t.variable(at)

    def lower() -> None:
        t.assign(out, t.allocate(size))
        t.call(rt.lower_ascii, out, at, size)

    t.when(has_capitals, lower)
    return strings.make(t, out, size, size)


def _split(
    t: Translator, url: Value, scheme: Value, fragments: Value
) -> tuple[list[Value], Operand]:
    """The five parts, and the offset in the path of what may start parameters, if not negative."""
    if sys.version_info < (3, 11, 4):
        raise Unsupported("splitting a URL before Python 3.11.4")
    default = kinds.known(scheme, "`scheme`")
    if type(default) is not str or not (default.isalnum() or not default):
        raise Unsupported(f"the default scheme {default!r}")
    t.give_up_if(not issubclass(fragments.actual, Hashable))  # the library's cache hashes it
    data, has_fragments = binary.make(*_text(t, url).span), logic.truth(t, fragments)

    def scan(source: Value) -> Value:
        found = t.call(rt.split_url, *source.parts, has_fragments)
        return kinds.pack(source, *map(kinds.integer, found))

    def cleaned() -> Value:
        out = t.allocate(data.parts[1])
        return scan(binary.written(t, out, t.call(rt.clean_url, out, *data.parts)))

    first = scan(data)
    result = t.choose(t.ne(first.parts[-1] & rt.BREAKS, 0), cleaned, lambda: first)
    at, size, colon, start, location, semicolon, path, query, seen = result.parts
    brackets = seen & (rt.OPENING | rt.CLOSING)
    t.throw_if(t.eq(brackets, rt.OPENING) | t.eq(brackets, rt.CLOSING), ValueError)
    t.give_up_if(t.ne(brackets | seen & rt.UNSURE, 0))

    def part(first: Operand, last: Operand) -> Value:
        return strings.make(t, at + first, t.select(last > first, last - first, 0))

    def named() -> Value:
        return _lower_if(t, t.ne(seen & rt.CAPITALS, 0), at, colon - 1)

    bounds = (start, location), (location, path), (path + 1, query), (query + 1, size)
    name = t.choose(colon > 0, named, lambda: scheme)
    return [name, *(part(*pair) for pair in bounds)], semicolon - location


@function(urlsplit, folds=False)
def urlsplit_(
    t: Translator, /, url: Value, scheme: Value = _EMPTY, allow_fragments: Value = TRUE
) -> Value:
    return kinds.unrolled(SplitResult, _split(t, url, scheme, allow_fragments)[0])


@operation()
def url_scheme_in(t: Translator, scheme: Value, name: Value, /) -> Value:
    """Look in one of the library's lists, to which programs may add."""
    return operators.contains(t, t.capture(getattr, parse, kinds.known(name)), scheme)


@function(parse.urlparse, folds=False)
def urlparse(
    t: Translator, /, url: Value, scheme: Value = _EMPTY, allow_fragments: Value = TRUE
) -> Value:
    (name, location, path, *rest), semicolon = _split(t, url, scheme, allow_fragments)
    at, size = strings.text(t, path).span
    has_params = t.choose(
        semicolon >= 0, lambda: url_scheme_in(t, name, const("uses_params")), lambda: kinds.FALSE
    )
    end = t.select(logic.truth(t, has_params), semicolon, size)
    params = strings.make(t, at + end + 1, t.select(end < size, size - end - 1, 0))
    return kinds.unrolled(ParseResult, [name, location, strings.make(t, at, end), params, *rest])


# The network location


def _host(t: Translator, result: Value) -> tuple[Value, Value, Word]:
    """The host, the port, and what the scan saw in the host."""

    def split(location: Value) -> Value:
        at, size = _text(t, location).span
        start, end, seen = t.call(rt.find_host, at, size)
        t.give_up_if(t.ne(seen & rt.UNSURE, 0))
        port = strings.make(t, at + end + 1, t.select(end < size, size - end - 1, 0))
        return kinds.pack(strings.make(t, at + start, end - start), port, kinds.integer(seen))

    host, port, seen = t.cases(split, attributes.get(t, result, "netloc")).items
    return host, port, seen.operand


def _hostname(t: Translator, result: Value) -> Value:
    host, _, seen = _host(t, result)
    name = t.choose(
        t.ne(seen & rt.ACCENTS, 0),
        lambda: dispatch.method(t, host, "lower"),
        lambda: _lower_if(t, t.ne(seen, 0), *strings.text(t, host).span),
    )
    return t.choose(logic.truth(t, name), lambda: name, lambda: NONE)


def _port(digits: Any) -> Any:
    if not digits:
        return None
    if not digits.encode().isdigit() or (port := int(digits)) > 65535:
        raise ValueError
    return port


def _credential(result: Any, is_password: bool) -> Any:
    credentials, found, _ = result.netloc.rpartition("@")
    user, colon, password = credentials.partition(":")
    if is_password:
        return password if colon else None
    return user if found else None


attribute(_RESULTS, "hostname", _hostname)
attribute(_RESULTS, "port", lambda t, result: dispatch.invoke(t, _port, _host(t, result)[1]))
attribute(_RESULTS, "username", lambda t, r: dispatch.invoke(t, _credential, r, kinds.FALSE))
attribute(_RESULTS, "password", lambda t, r: dispatch.invoke(t, _credential, r, TRUE))


# Putting together


@method(_RESULTS, "_replace", splits=False)
def _replace(t: Translator, result: Value, /, **changes: Value) -> Value:
    names = result.cls._fields  # type: ignore[attr-defined]
    t.give_up_if(not set(changes) <= set(names))
    items = zip(names, iteration.unroll(t, result), strict=True)
    return kinds.unrolled(result.cls, (changes.get(name, item) for name, item in items))


@operation()
def url_part(t: Translator, value: Value, /) -> Value:
    _text(t, value)
    return value


def _joined(scheme: Any, location: Any, path: Any, query: Any, fragment: Any) -> Any:
    scheme, url = url_part(scheme), url_part(path)
    is_rooted = not url or url.startswith("/")
    if location:
        url = "//" + url_part(location) + ("" if is_rooted else "/") + url
    elif url.startswith("//"):
        kernel.give_up()
    elif scheme and url_scheme_in(scheme, "uses_netloc"):
        if not is_rooted:
            kernel.give_up()
        url = "//" + url
    if scheme:
        url = scheme + ":" + url
    if query:
        url = url + "?" + url_part(query)
    return url + "#" + url_part(fragment) if fragment else url


@operation()
def url_parts(t: Translator, components: Value, count: Value, /) -> Value:
    """A captured result might say that its empty parts are to be kept."""
    if isinstance(components.kind, kinds.Captured) and components.cls not in (list, tuple):
        raise Unsupported(f"putting a captured {kinds.describe(components)} together")
    t.give_up_if(t.ne(logic.length(t, components), kinds.known(count)))
    return components


_stands_for = functools.partial(function, inlined=True, folds=False)


@method(SplitResult, "geturl", inlined=True)
@_stands_for(urlunsplit)
def urlunsplit_(components: Any) -> Any:
    scheme, location, path, query, fragment = url_parts(components, 5)
    return _joined(scheme, location, path, query, fragment)


@method(ParseResult, "geturl", inlined=True)
@_stands_for(parse.urlunparse)
def urlunparse(components: Any) -> Any:
    scheme, location, path, params, query, fragment = url_parts(components, 6)
    path = url_part(path) + ";" + url_part(params) if params else path
    return _joined(scheme, location, path, query, fragment)


@operation()
def defragmented(t: Translator, url: Value, fragment: Value, /) -> Value:
    return kinds.unrolled(DefragResult, [url, fragment])


@_stands_for(parse.urldefrag)
def urldefrag(url: Any) -> Any:
    if "#" not in url_part(url):
        return defragmented(url, "")
    scheme, location, path, query, fragment = urlsplit(url)
    if not location or path.endswith(";") or ("?" in url and not query):
        kernel.give_up()
    return defragmented(_joined(scheme, location, path, query, ""), fragment)


def _resolved(folder: Any, path: Any) -> Any:
    """A path that is not empty, as seen from a folder's."""
    is_rooted = path.startswith("/")
    kept: list[Any] = []
    parts = (path if is_rooted else folder + path).split("/")
    for index, part in enumerate(parts):
        if part == "..":
            if kept:
                kept.pop()
        elif part != "." and (part or is_rooted or index == 0 or index == len(parts) - 1):
            kept.append(part)
    if parts[-1] in (".", ".."):
        kept.append("")
    return "/".join(kept) or "/"


@_stands_for(parse.urljoin)
def urljoin(base: Any, url: Any) -> Any:
    if not base or not url:
        return base or url
    scheme, location, path, query, _ = urlsplit(base)
    new_scheme, new_location, new_path, new_query, fragment = urlsplit(url)
    if scheme not in _WEB or not location:
        kernel.give_up()
    if new_scheme and new_scheme != scheme:
        return url
    has_empty_part = ("?" in url and not new_query) or ("#" in url and not fragment)
    if has_empty_part or ";" in path or ";" in new_path:
        kernel.give_up()
    if new_location:
        location, path, query = new_location, new_path, new_query
    elif new_path:
        path, query = _resolved(path[: path.rfind("/") + 1] or "/", new_path), new_query
    elif new_query:
        query = new_query
    elif not fragment or ("?" in base and not query):
        kernel.give_up()
    return _joined(scheme, location, path, query, fragment)
