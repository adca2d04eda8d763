"""The methods of `str` that are byte-level routines: searching, stripping and changing case."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method, operation
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.runtime.strings import letters, rewriting
from polars_gpu_udf.compiler.runtime.strings import text as rt
from polars_gpu_udf.compiler.types.collections import containers, indices
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.text import unicode
from polars_gpu_udf.compiler.types.text.strings import Text, between, cut, make, search, text
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, boolean, const, known

_WHITE_SPACE = (0, -1)
_FIRST_TO_CHANGE = {"lower": ord("A"), "casefold": ord("A"), "upper": ord("a")}


# Searching


def _window(t: Translator, s: Text, start: Value, end: Value) -> tuple[Text, Word, Word]:
    """The part that `start` and `end` select, its first position, and whether it exists."""
    if start.is_(NONE) and end.is_(NONE):
        return s, 0, True
    first = indices.clamp(t, start, s.length, 0)
    last = indices.clamp(t, end, s.length, s.length)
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
    offset = search(t, s, text(t, sub), step)
    missing = t.not_(exists) | (offset < 0)
    t.throw_if(raises and missing, ValueError)
    if step > 0:  # only the bytes that were searched are counted
        before = t.call(rt.count_characters, s.at, t.select(missing, 0, offset))
    else:
        after = t.select(missing, 0, s.size - offset)
        before = s.length - t.call(rt.count_characters, s.at + offset, after)
    index = t.select(missing, -1, first + before)
    return kinds.integer(index, -1, kinds.SIZE.high)


def _matches(t: Translator, s: Text, part: Text) -> Word:
    t.count_work(s.size)
    return t.materialise(
        t.choose(
            t.eq(part.size, 0),
            lambda: kinds.size(s.length + 1),
            lambda: kinds.size(t.call(rt.count_matches, *s.span, *part.span)),
        )
    ).operand


@method(str)
def count(
    t: Translator, value: Value, sub: Value, start: Value = NONE, end: Value = NONE, /
) -> Value:
    s, _, exists = _window(t, text(t, value), start, end)
    return kinds.size(t.select(exists, _matches(t, s, text(t, sub)), 0))


def _has_affix(t: Translator, s: Text, affix: Text, *, at_end: bool) -> Operand:
    size = t.select(affix.size > s.size, s.size, affix.size)
    return t.call(rt.equal, s.at + s.size - size if at_end else s.at, size, *affix.span)


def _has_any(test: Any, whole: Any, affixes: Any, start: Any, end: Any) -> Any:
    return any(test(whole, kernel.as_text(affix), start, end) for affix in affixes)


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
    is_table = isinstance(affix.kind, kinds.Captured) and affix.cls is tuple
    if is_table and not containers.is_small_and_captured(t, affix):
        affix = containers.resolve(t, affix)
    affixes = iteration.try_unroll(t, affix) if affix.cls is tuple else [affix]
    if affixes is None:
        test = kinds.const(str.endswith if at_end else str.startswith)
        return dispatch.invoke(t, _has_any, test, value, affix, start, end)
    if affix.cls is tuple and any(item.is_(NONE) for item in affixes):
        t.give_up()  # Python raises only if none before it matches
    tests = (_has_affix(t, s, text(t, item), at_end=at_end) for item in affixes)
    return boolean(exists & functools.reduce(op.or_, tests, False))


def _remove_affix(at_end: bool, t: Translator, value: Value, affix: Value, /) -> Value:
    s, part = text(t, value), text(t, affix)
    size = t.select(_has_affix(t, s, part, at_end=at_end), part.size, 0)
    return cut(t, s, 0, size) if at_end else cut(t, s, size, 0)


def _partition(step: int, t: Translator, value: Value, sep: Value, /) -> Value:
    s, mark = text(t, value), text(t, sep)
    t.throw_if(t.eq(mark.size, 0), ValueError)
    offset = search(t, s, mark, step)
    start = t.select(offset < 0, s.size if step > 0 else 0, offset)
    size, length = t.select(offset < 0, 0, mark.size), t.select(offset < 0, 0, mark.length)
    end = start + size
    head = make(t, s.at, start) if step > 0 else cut(t, s, 0, s.size - start)
    tail = cut(t, s, end, 0) if step > 0 else make(t, s.at + end, s.size - end)
    return kinds.pack(head, make(t, mark.at, size, length), tail)


def _strip(left: bool, right: bool, t: Translator, value: Value, chars: Value = NONE, /) -> Value:
    s, wanted = text(t, value), _WHITE_SPACE if chars.is_(NONE) else text(t, chars).span
    front = t.call(rt.skip, *s.span, *wanted, True, False) if left else 0
    back = t.call(rt.skip, s.at + front, s.size - front, *wanted, True, True) if right else 0
    t.count_work(front + back)
    return cut(t, s, front, back)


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
        t.call(rewriting.replace, out, *s.span, *before.span, *after.span, times)
        return make(t, out, size, s.length + times * (after.length - before.length))

    return t.choose(times > 0, rewritten, lambda: value)


# Characters


def _change_case(
    first: str, later: str, t: Translator, value: Value, /, *, by_word: bool = False
) -> Value:
    tables = [t.address_of(unicode.mapping_table(name)) for name in (first, later)]
    cases = t.address_of(unicode.case_table()) if by_word else 0
    s, letter = text(t, value), _FIRST_TO_CHANGE.get(first, 0)
    t.count_work(s.size)
    out, limit = t.allocate(0, aligned=bool(letter)), t.scratch_end
    done = letter and t.call(rt.change_ascii_case, out, limit, *s.span, letter, tables[0])
    end = t.variable(out + done)

    def finish() -> None:
        rest = s.at + done, s.size - done
        t.assign(end, t.call(letters.change_case, end, limit, *rest, *tables, cases, letter))
        t.give_up_if(t.eq(end, -1))
        t.give_up_if(end < 0, Outcome.NO_SCRATCH)

    t.when(done < s.size, finish)
    t.assign(t.top, end)
    return make(t, out, end - out)


def _only_character(t: Translator, s: Text) -> Word | None:
    """The code point of what is known to be one character, as in `for c in s`."""
    return t.call(rt.decode, s.at)[0] if t.eq(s.length, 1) is True else None


def _all_are(name: str, t: Translator, value: Value, /) -> Value:
    s, table = text(t, value), t.address_of(unicode.property_table(name))
    if (code := _only_character(t, s)) is not None:
        return boolean(t.ne(t.call(rt.look_up, table, code), 0))
    t.count_work(s.size)
    holds = t.call(letters.all_in_table, *s.span, table)
    return boolean(holds & (name == "isprintable" or s.size > 0))


def _has_case(first: int, later: int, t: Translator, value: Value, /) -> Value:
    s, cases = text(t, value), t.address_of(unicode.case_table())
    if first == later and (code := _only_character(t, s)) is not None:
        return boolean(t.eq(t.call(rt.look_up, cases, code), first))
    t.count_work(s.size)
    return boolean(t.call(letters.has_case, *s.span, cases, first, later))


@method(str)
def isascii(t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    return boolean(t.eq(s.size, s.length))


@method(str)
def isspace(t: Translator, value: Value, /) -> Value:
    s = text(t, value)
    if (code := _only_character(t, s)) is not None:
        return boolean(t.call(rt.is_space, code))
    return boolean(
        (s.size > 0) & t.eq(t.call(rt.skip, *s.span, *_WHITE_SPACE, True, False), s.size)
    )


@operation(kernel.continues_identifier)
def continues_identifier(t: Translator, value: Value, /) -> Value:
    return _all_are("continues_identifier", t, value)


@operation(kernel.starts_identifier)
def starts_identifier(t: Translator, value: Value, /) -> Value:
    return _all_are("isidentifier", t, value)


def _by_code_point(mapping: Any) -> Any:
    if not kernel.is_exactly(mapping, dict):
        kernel.give_up()
    table = {}
    for key, value in mapping.items():
        if not (isinstance(key, int) or (isinstance(key, str) and len(key) == 1)):
            kernel.give_up()
        table[ord(key) if isinstance(key, str) else key] = value
    return table


@function(str.maketrans, folds=False)
def maketrans(
    t: Translator, first: Value, second: Value | None = None, third: Value | None = None, /
) -> Value:
    if second is None:
        return dispatch.invoke(t, _by_code_point, first)
    given = [known(value, "`maketrans`") for value in (first, second, third or const(""))]
    t.give_up_if(not all(type(part) is str for part in given) or len(given[0]) != len(given[1]))
    return t.capture(str.maketrans, *given)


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
    "islower": _bind(_has_case, letters.LOWER, letters.LOWER),
    "isupper": _bind(_has_case, letters.UPPER, letters.UPPER),
    "istitle": _bind(_has_case, letters.UPPER, letters.LOWER),
}
for _name, _implementation in _METHODS.items():
    method(str, _name)(_implementation)
