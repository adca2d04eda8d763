"""Strings. A part of a string is a view of it; anything new is written to scratch space."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable
from typing import NamedTuple

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import NONE, Value, boolean, const, is_known, known
from polars_gpu_udf.frontend.library import integers, iteration, subscripts, unicode
from polars_gpu_udf.frontend.library.integers import Operator
from polars_gpu_udf.frontend.library.registry import function, method, wrong_type
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.ir.abi import Outcome
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.runtime import text as rt

_MAX_REPEATS = 2**30
_WHITE_SPACE = (0, -1)


class Text(NamedTuple):
    at: Atom
    size: Atom  # in bytes
    length: Atom  # in characters

    @property
    def span(self) -> tuple[Atom, Atom]:
        return self.at, self.size


def text(t: Translator, value: Value) -> Text:
    if value.cls is not str:
        wrong_type(t, value, "a string")
    return Text(*t.materialise(value).parts)


def make(t: Translator, at: Atom, size: Atom, length: Atom = None) -> Value:
    """A string. Counting its characters costs nothing unless the count is used."""
    length = t.call(rt.count_characters, at, size) if length is None else length
    return Value(kinds.Str(), (at, size, length))


def _offset(t: Translator, s: Text, index: Atom) -> Atom:
    if index is s.length:
        return s.size
    return 0 if t.eq(index, 0) is True else t.call(rt.offset_of, *s, index)


def between(t: Translator, s: Text, first: Atom, last: Atom, length: Atom) -> Value:
    """The characters from `first` up to `last`, which are in range and in order."""
    start = _offset(t, s, first)
    if t.eq(length, 1) is True:
        return make(t, s.at + start, t.call(rt.decode, s.at + start)[1], 1)
    return make(t, s.at + start, _offset(t, s, last) - start, length)


def _cut(t: Translator, s: Text, front: Atom, back: Atom) -> Value:
    """Without some bytes at each end. Only those are counted, so a loop of cuts is linear."""
    size = s.size - front - back
    gone = [
        0 if t.eq(count, 0) is True else t.call(rt.count_characters, at, count)
        for at, count in ((s.at, front), (s.at + front + size, back))
    ]
    return make(t, s.at + front, size, s.length - sum(gone))


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Atom:
    spans = *text(t, a).span, *text(t, b).span
    if relation in (op.eq, op.ne):
        equal = t.call(rt.equal, *spans)
        return equal if relation is op.eq else t.not_(equal)
    return relation(t.call(rt.compare, *spans), 0)


def contains(t: Translator, whole: Value, part: Value) -> Atom:
    return t.call(rt.search, *text(t, whole).span, *text(t, part).span, 1) >= 0


def concatenate(t: Translator, *values: Value) -> Value:
    values = tuple(value for value in values if not value.is_(const("")))
    if all(map(is_known, values)):
        return const("".join(map(known, values)))
    first, *rest = (text(t, value) for value in values)
    if not rest:
        return values[0]
    # A string that ends at the top of scratch space grows in place, so `s += c` is linear.
    kept = 0 if is_known(values[0]) else t.select(t.eq(first.at + first.size, t.top), first.size, 0)
    size = sum((part.size for part in rest), first.size)
    out = start = t.allocate(size - kept)
    for at, count in (first.at, first.size - kept), *(part.span for part in rest):
        out = t.call(rt.copy, out, at, count)
    return make(t, start - kept, size, sum((part.length for part in rest), first.length))


def repeat(t: Translator, value: Value, count: Value) -> Value:
    s, times = text(t, value), integers.word(t, count)
    t.give_up_if(times > _MAX_REPEATS)
    times = t.select(times < 0, 0, times)
    out = t.allocate(s.size * times)
    t.call(rt.repeat, out, *s.span, times)
    return make(t, out, s.size * times, s.length * times)


# Searching


def _window(t: Translator, s: Text, start: Value, end: Value) -> tuple[Text, Atom, Atom]:
    """The part that `start` and `end` select, its first position, and whether it exists."""
    if start.is_(NONE) and end.is_(NONE):
        return s, 0, True
    first = subscripts.clamp(t, start, s.length, 0)
    last = subscripts.clamp(t, end, s.length, s.length)
    exists = (first <= last) & (start.is_(NONE) or integers.word(t, start) <= s.length)
    last = t.select(exists, last, first)
    return Text(*between(t, s, first, last, last - first).parts), first, exists


def _find(
    step: int,
    raises: bool,
    t: Translator,
    value: Value,
    sub: Value,
    start: Value = NONE,
    end: Value = NONE,
    /,
) -> Value:
    s, first, exists = _window(t, text(t, value), start, end)
    offset = t.call(rt.search, *s.span, *text(t, sub).span, step)
    missing = t.not_(exists) | (offset < 0)
    t.throw_if(raises and missing, ValueError)
    index = t.select(missing, -1, first + t.call(rt.count_characters, s.at, offset))
    return kinds.integer(index, -1, kinds.SIZE.high)


def _matches(t: Translator, s: Text, part: Text) -> Atom:
    return t.materialise(
        t.choose(
            t.eq(part.size, 0),
            lambda: kinds.size(s.length + 1),
            lambda: kinds.size(t.call(rt.count_matches, *s.span, *part.span)),
        )
    ).atom


@method(str)
def count(
    t: Translator, value: Value, sub: Value, start: Value = NONE, end: Value = NONE, /
) -> Value:
    s, _, exists = _window(t, text(t, value), start, end)
    return kinds.size(t.select(exists, _matches(t, s, text(t, sub)), 0))


def _has_affix(t: Translator, s: Text, affix: Text, *, at_end: bool) -> Atom:
    size = t.select(affix.size > s.size, s.size, affix.size)
    return t.call(rt.equal, s.at + s.size - size if at_end else s.at, size, *affix.span)


def _affix_test(
    at_end: bool,
    t: Translator,
    value: Value,
    affix: Value,
    start: Value = NONE,
    end: Value = NONE,
    /,
) -> Value:
    s, _, exists = _window(t, text(t, value), start, end)
    affixes = iteration.unroll(t, affix) if affix.cls is tuple else [affix]
    tests = (_has_affix(t, s, text(t, item), at_end=at_end) for item in affixes)
    return boolean(exists & functools.reduce(op.or_, tests, False))


def _remove_affix(at_end: bool, t: Translator, value: Value, affix: Value, /) -> Value:
    s, part = text(t, value), text(t, affix)
    size = t.select(_has_affix(t, s, part, at_end=at_end), part.size, 0)
    return _cut(t, s, 0, size) if at_end else _cut(t, s, size, 0)


def _partition(step: int, t: Translator, value: Value, sep: Value, /) -> Value:
    s, mark = text(t, value), text(t, sep)
    t.throw_if(t.eq(mark.size, 0), ValueError)
    offset = t.call(rt.search, *s.span, *mark.span, step)
    start = t.select(offset < 0, s.size if step > 0 else 0, offset)
    size, length = t.select(offset < 0, 0, mark.size), t.select(offset < 0, 0, mark.length)
    end = start + size
    head = make(t, s.at, start) if step > 0 else _cut(t, s, 0, s.size - start)
    tail = _cut(t, s, end, 0) if step > 0 else make(t, s.at + end, s.size - end)
    return kinds.pack(head, make(t, mark.at, size, length), tail)


def _strip(left: bool, right: bool, t: Translator, value: Value, chars: Value = NONE, /) -> Value:
    s, wanted = text(t, value), _WHITE_SPACE if chars.is_(NONE) else text(t, chars).span
    front = t.call(rt.skip, *s.span, *wanted, True, False) if left else 0
    back = t.call(rt.skip, s.at + front, s.size - front, *wanted, True, True) if right else 0
    return _cut(t, s, front, back)


@function()
def take_word(t: Translator, value: Value, backward: Value, /) -> Value:
    """The characters up to the first white space from one end, and the rest."""
    s = text(t, value)
    size = t.call(rt.skip, *s.span, *_WHITE_SPACE, False, known(backward))
    if known(backward):
        return kinds.pack(make(t, s.at + s.size - size, size), _cut(t, s, 0, size))
    return kinds.pack(make(t, s.at, size), _cut(t, s, size, 0))


@method(str)
def replace(
    t: Translator, value: Value, old: Value, new: Value, most: Value | None = None, /
) -> Value:
    s, before, after = text(t, value), text(t, old), text(t, new)
    times = _matches(t, s, before)
    if most is not None:
        limit = integers.word(t, most)
        times = t.select((limit >= 0) & (limit < times), limit, times)

    def rewritten() -> Value:
        size = s.size + times * (after.size - before.size)
        out = t.allocate(size)
        t.call(rt.replace, out, *s.span, *before.span, *after.span, times)
        return make(t, out, size, s.length + times * (after.length - before.length))

    return t.choose(times > 0, rewritten, lambda: value)


# Characters


def _change_case(
    first: str, later: str, t: Translator, value: Value, /, *, by_word: bool = False
) -> Value:
    tables = [t.address_of(unicode.mapping_table(name)) for name in (first, later)]
    cases = t.address_of(unicode.case_table()) if by_word else 0
    out = t.allocate(0)
    end = t.call(rt.change_case, out, t.scratch_end, *text(t, value).span, *tables, cases)
    t.give_up_if(t.eq(end, -1))
    t.give_up_if(end < 0, Outcome.NO_SCRATCH)
    t.assign(t.top, end)
    return make(t, out, end - out)


def _all_are(name: str, t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    holds = t.call(rt.all_in_table, *s.span, t.address_of(unicode.property_table(name)))
    return boolean(holds & (name == "isprintable" or s.size > 0))


def _has_case(first: int, later: int, t: Translator, value: Value, /) -> Value:
    cases = t.address_of(unicode.case_table())
    return boolean(t.call(rt.has_case, *text(t, value).span, cases, first, later))


@method(str)
def isascii(t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    return boolean(t.eq(s.size, s.length))


@method(str)
def isspace(t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    return boolean(
        (s.size > 0) & t.eq(t.call(rt.skip, *s.span, *_WHITE_SPACE, True, False), s.size)
    )


@function()
def continues_identifier(t: Translator, value: Value, /) -> Value:
    return _all_are("continues_identifier", t, value)


@function()
def starts_identifier(t: Translator, value: Value, /) -> Value:
    return _all_are("isidentifier", t, value)


@function(str.maketrans, folds=False)
def maketrans(t: Translator, first: Value, second: Value, third: Value | None = None, /) -> Value:
    given = [known(value, "`maketrans`") for value in (first, second, third or const(""))]
    t.give_up_if(not all(type(part) is str for part in given) or len(given[0]) != len(given[1]))
    return t.capture(str.maketrans, *given)


@function(ord)
def ord_(t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    t.throw_if(t.ne(s.length, 1), TypeError)
    return kinds.integer(t.call(rt.decode, s.at)[0], 0, 0x10FFFF)


@function(chr)
def chr_(t: Translator, value: Value, /) -> Value:
    code = integers.word(t, value)
    t.give_up_if(t.not_(t.call(p.below, code + 2**31, 2**32)) | t.eq(code & ~0x7FF, 0xD800))
    t.throw_if((code < 0) | (code > 0x10FFFF), ValueError)
    out = t.allocate(4)
    return make(t, out, t.call(rt.encode, out, code), 1)


_bind = functools.partial
_METHODS: dict[str, Callable[..., Value]] = {
    **{"find": _bind(_find, 1, False), "rfind": _bind(_find, -1, False)},
    **{"index": _bind(_find, 1, True), "rindex": _bind(_find, -1, True)},
    **{"startswith": _bind(_affix_test, False), "endswith": _bind(_affix_test, True)},
    **{"removeprefix": _bind(_remove_affix, False), "removesuffix": _bind(_remove_affix, True)},
    **{"partition": _bind(_partition, 1), "rpartition": _bind(_partition, -1)},
    "strip": _bind(_strip, True, True),
    "lstrip": _bind(_strip, True, False),
    "rstrip": _bind(_strip, False, True),
    **{
        name: _bind(_change_case, name, name) for name in ("lower", "upper", "casefold", "swapcase")
    },
    "capitalize": _bind(_change_case, "title", "lower"),
    "title": _bind(_change_case, "title", "lower", by_word=True),
    **{
        name: _bind(_all_are, name)
        for name in ("isalpha", "isalnum", "isdigit", "isdecimal", "isnumeric", "isprintable")
    },
    "islower": _bind(_has_case, rt.LOWER, rt.LOWER),
    "isupper": _bind(_has_case, rt.UPPER, rt.UPPER),
    "istitle": _bind(_has_case, rt.UPPER, rt.LOWER),
}
for _name, _implementation in _METHODS.items():
    method(str, _name)(_implementation)
