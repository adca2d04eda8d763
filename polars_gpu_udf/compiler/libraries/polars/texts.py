"""A Series of strings: its `str` namespace, and casts to and from numbers."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.libraries.polars.conversions import TEXT, each_item, item_of
from polars_gpu_udf.compiler.libraries.polars.operands import named_like, series_of
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.text import unicode
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, UINT32, Dtype
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Value, const

StringNameSpace: Any = type(pl.Series([""]).str)
_SPECIAL = re.compile(r"[\\.+*?()\[\]{}^$]")  # in a pattern, apart from `|`
_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f")
_EMPTY = const("")


def has_texts(t: Translator, s: Value) -> bool:
    return bool(values.polars_dtype(t, core.dtype_of(s)) == pl.String)


# Casts


def _parsed(text: Any, cls: Any) -> Any:
    """Python and Polars differ on all but the plainest numbers."""
    digits = text.removeprefix("-")
    if not text.isascii() or not (digits.replace(".", "", 1) if cls is float else digits).isdigit():
        kernel.give_up()
    number = cls(text)
    return number if number or cls is float or digits == text else kernel.give_up()


def to_numbers(t: Translator, s: Value, dtype: Dtype) -> Value:
    if dtype.kind not in "iu" and dtype != elements.FLOAT64:
        raise Unsupported(f"casting strings to {values.polars_dtype(t, dtype)}")
    return each_item(t, s, dtype, _parsed, const(type(elements.zero(dtype))))


def of_numbers(t: Translator, s: Value) -> Value:
    if (dtype := core.dtype_of(s)).kind not in "biu":
        raise Unsupported(f"casting {values.polars_dtype(t, dtype)} to strings")
    return each_item(t, s, TEXT, (lambda x: "true" if x else "false") if dtype == BOOL else str)


def _added(firsts: Any, seconds: Any) -> Any:
    return [None if a is None or b is None else a + b for a, b in zip(firsts, seconds)]  # noqa: B905


def added(t: Translator, a: Value, b: Value) -> Value:
    t.give_up_if(t.ne(core.length(a), core.length(b)))
    return values.of_items(t, pl.Series, TEXT, dispatch.invoke(t, _added, a, b), item_of)


# The namespace, whose one item is the Series


def _namespace(t: Translator, s: Value) -> Value:
    if not has_texts(t, s := series_of(t, s)):
        raise Unsupported(f"`Series.str` for the dtype {values.polars_dtype(t, core.dtype_of(s))}")
    return kinds.unrolled(StringNameSpace, [s])


registration.attribute(pl.Series, "str", _namespace)


def _method(name: str) -> Callable[[Callable[..., Value]], Any]:
    def register(implementation: Callable[..., Value]) -> None:
        @functools.wraps(implementation)
        def call(t: Translator, namespace: Value, *args: Value, **named: Value) -> Value:
            if not isinstance(namespace.kind, kinds.Unrolled):
                raise Unsupported("the `str` of a captured Series")
            (s,) = namespace.items
            return named_like(implementation(t, s, *args, **named), s)

        registration.method(StringNameSpace, name, folds=False)(call)

    return register


def _text(t: Translator, value: Value) -> Value:
    if value.actual is not str:
        values.refuse(t, value, "a string")
    return value


_method("len_chars")(lambda t, s: each_item(t, s, UINT32, len))
_method("len_bytes")(lambda t, s: each_item(t, s, UINT32, lambda x: len(x.encode())))
_method("starts_with")(lambda t, s, prefix: each_item(t, s, BOOL, str.startswith, _text(t, prefix)))
_method("ends_with")(lambda t, s, suffix: each_item(t, s, BOOL, str.endswith, _text(t, suffix)))
_method("strip_prefix")(
    lambda t, s, prefix: each_item(t, s, TEXT, str.removeprefix, _text(t, prefix))
)
_method("strip_suffix")(
    lambda t, s, suffix: each_item(t, s, TEXT, str.removesuffix, _text(t, suffix))
)


def _piece(text: Any, offset: Any, length: Any) -> Any:
    start = offset + len(text) if offset < 0 else offset
    return text[max(start, 0) : None if length is None else max(start + length, 0)]


@_method("slice")
def _slice(t: Translator, s: Value, offset: Value, length: Value = NONE) -> Value:
    values.whole(t, offset)
    t.give_up_if(not length.is_(NONE) and values.whole(t, length) < 0)
    return each_item(t, s, TEXT, _piece, offset, length)


def _register_strip(name: str, strip: Any) -> None:
    @_method(name)
    def stripped(t: Translator, s: Value, characters: Value = NONE) -> Value:
        unwanted = const(_SPACES) if characters.is_(NONE) else _text(t, characters)
        return each_item(t, s, TEXT, strip, unwanted)


_register_strip("strip_chars", str.strip)
_register_strip("strip_chars_start", str.lstrip)
_register_strip("strip_chars_end", str.rstrip)


@functools.cache
def _disputed(name: str, convert: Callable[[str], str]) -> str:
    """The characters whose case Polars changes otherwise, as it has its own version of Unicode."""

    def differing(texts: list[str]) -> list[str]:
        theirs = getattr(pl.Series(texts, dtype=pl.String).str, name)()
        return [text for text, other in zip(texts, theirs, strict=True) if convert(text) != other]

    pages = [page for page in unicode.pages() if not "\ud800" <= page[0] <= "\udfff"]
    return "".join(differing(list("".join(differing(pages)))))


def _recased(text: Any, convert: Any, disputed: Any) -> Any:
    if not text.isascii() and any(c > "\x7f" and c in disputed for c in text):
        kernel.give_up()
    return convert(text)


def _register_case(name: str, convert: Any, by_context: str = "") -> None:
    @_method(name)
    def recased(t: Translator, s: Value) -> Value:
        disputed = const(by_context + _disputed(name, convert))
        return each_item(t, s, TEXT, _recased, const(convert), disputed)


_register_case("to_lowercase", str.lower, "Σ")
_register_case("to_uppercase", str.upper)


def _choices(t: Translator, pattern: Value, literal: Value) -> list[Value]:
    """The strings that a pattern matches."""
    if option(literal, "literal"):
        return [_text(t, pattern)]
    source = kinds.known(_text(t, pattern), "a pattern")
    if _SPECIAL.search(source):
        raise Unsupported("a regular expression in `Series.str`", advice="use `re` on the items")
    return list(map(const, source.split("|")))


@_method("contains")
def _contains(t: Translator, s: Value, pattern: Value, *, literal: Value = FALSE) -> Value:
    choices = kinds.pack(*_choices(t, pattern, literal))
    return each_item(t, s, BOOL, lambda x, choices: any(choice in x for choice in choices), choices)


def _register_replace(name: str, count: Value) -> None:
    @_method(name)
    def replaced(
        t: Translator, s: Value, pattern: Value, value: Value, *, literal: Value = FALSE
    ) -> Value:
        old, *others = _choices(t, pattern, literal)
        if others:
            raise Unsupported(
                f"`|` in a pattern for `Series.str.{name}`", advice="use `re` on the items"
            )
        has_group = logic.truth(t, dispatch.invoke(t, lambda x: "$" in x, _text(t, value)))
        t.give_up_if(t.eq(logic.length(t, old), 0) | (literal.is_(FALSE) and has_group))
        return each_item(t, s, TEXT, str.replace, old, value, count)


_register_replace("replace", const(1))
_register_replace("replace_all", const(-1))


def _joined(s: Any, delimiter: Any, ignore_nulls: Any) -> Any:
    if not ignore_nulls and s.has_nulls():
        return None
    return delimiter.join([text for text in s if text is not None])


@_method("join")
def _join(
    t: Translator, s: Value, delimiter: Value = _EMPTY, *, ignore_nulls: Value = TRUE
) -> Value:
    option(ignore_nulls, "ignore_nulls")
    text = dispatch.invoke(t, _joined, s, _text(t, delimiter), ignore_nulls)
    return core.repeated(t, pl.Series, TEXT, 1, item_of(t, text, TEXT))
