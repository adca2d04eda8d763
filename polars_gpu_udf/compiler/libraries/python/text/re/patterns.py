"""`re.Pattern`: making one, its attributes, and the methods that find matches."""

from __future__ import annotations

import functools
import operator as op
import re

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.registration import attribute, function, method, operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.python.text.re import picked, searching
from polars_gpu_udf.compiler.libraries.python.text.re.matches import Window, pattern_value
from polars_gpu_udf.compiler.libraries.python.text.re.subjects import to_text
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import iterators
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Picked, Value, const, is_known, known

_NO_FLAGS = const(0)


@hooks.captured.register(re.Pattern)
def _captured(t: Translator, value: Value) -> Value:
    source, _ = (t.reads.get(getattr, value.kind, name) for name in ("pattern", "flags"))
    if type(source) not in (str, bytes):
        return Value(kinds.Foreign("a regular expression from a subclass of `str`"))
    return pattern_value(t.object_of(value))


def _flags(t: Translator, value: Value) -> int:
    if value.actual is re.RegexFlag and isinstance(value.kind, Captured):
        return int(t.reads.get(int, value.kind))
    if value.cls not in (int, bool):
        dispatch.wrong_type(t, value, "flags")
    return int(known(value, "the flags of a regular expression"))


@registration.binary(re.RegexFlag, op.or_)
def _combine(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    return t.capture(re.RegexFlag, _flags(t, a) | _flags(t, b))


registry.SERVED.discard(re.RegexFlag)  # in all else it is a subclass of `int`


@function(re.compile, folds=False)
def compile_(t: Translator, pattern: Value, flags: Value = _NO_FLAGS) -> Value:
    if pattern.cls is re.Pattern:
        t.throw_if(not flags.is_(kinds.NONE) and _flags(t, flags) != 0, ValueError)
        return pattern
    if pattern.actual not in (str, bytes):
        dispatch.wrong_type(t, pattern, "a regular expression")
    bits = _flags(t, flags)
    if bits & re.DEBUG:
        raise Unsupported("`re.DEBUG`")
    if not is_known(pattern):
        if pattern.cls is str and (found := picked.compiled(t, pattern, bits)):
            return found
        t.want_constants()
        raise Unsupported(
            "a regular expression that is not known when the query is planned",
            Reason.NOT_CONSTANT,
            advice="build the pattern outside the function, with `re.compile`",
        )
    try:
        compiled = re.compile(known(pattern), bits)
    except Exception as error:
        t.throw(type(error))
    return pattern_value(compiled)


def _attribute(name: str, t: Translator, value: Value) -> Value:
    if isinstance(value.kind, Picked):
        return picked.attribute_of(t, value, name)
    found = getattr(known(value), name)
    if name == "groupindex":
        return kinds.unrolled(dict, map(const, found.values()), map(const, found))
    return const(found)


for _name in "pattern", "flags", "groups", "groupindex":
    attribute(re.Pattern, _name, functools.partial(_attribute, _name))


def _window(t: Translator, subject: Value, pos: Value | None, endpos: Value | None) -> Window:
    text = strings.text(t, subject)

    def clamp(bound: Value | None, index: Operand, offset: Operand) -> tuple[Operand, Operand]:
        if bound is not None:
            index = integers.word(t, bound)
            index = t.select(index < 0, 0, t.select(index > text.length, text.length, index))
            offset = strings.offset_at(t, text, index)
        return index, text.at + offset

    (first, start), (last, end) = clamp(pos, 0, 0), clamp(endpos, text.length, text.size)
    if pos is not None and endpos is not None:
        t.give_up_if(first > last)  # what matches then depends on the engine's shortcuts
    return Window(text, start, end, first, last)


def _first(
    how: str,
    t: Translator,
    pattern: Value,
    /,
    string: Value,
    pos: Value | None = None,
    endpos: Value | None = None,
) -> Value:
    window = _window(t, to_text(t, picked.model_of(pattern), string), pos, endpos)
    if isinstance(pattern.kind, Picked):
        return picked.first(t, pattern, how, window)
    return searching.first(t, known(pattern), how, window)


for _name in "search", "match", "fullmatch":
    method(re.Pattern, _name)(functools.partial(_first, _name))
if hasattr(re, "prefixmatch"):  # the name of `match` since Python 3.15
    method(re.Pattern, "prefixmatch")(functools.partial(_first, "match"))


@method(re.Pattern)
def finditer(
    t: Translator,
    pattern: Value,
    /,
    string: Value,
    pos: Value | None = None,
    endpos: Value | None = None,
) -> Value:
    return regex_matches(t, pattern, to_text(t, picked.model_of(pattern), string), pos, endpos)


@operation()
def regex_matches(
    t: Translator,
    pattern: Value,
    text: Value,
    pos: Value | None = None,
    endpos: Value | None = None,
    /,
) -> Value:
    window = _window(t, text, pos, endpos)
    if isinstance(pattern.kind, Picked):
        return iterators.make(t, functools.partial(picked.each, t, pattern, window), text)
    return iterators.make(t, functools.partial(searching.each, t, known(pattern), window), text)
