"""What builds on finding matches: `findall`, `split` and `sub`, and the module's own functions."""

from __future__ import annotations

import functools
import re
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Index
from polars_gpu_udf.compiler.interface.registration import function, method, operation
from polars_gpu_udf.compiler.libraries.python.text.re import matches, picked, subjects, templates
from polars_gpu_udf.compiler.libraries.python.text.re.patterns import regex_matches
from polars_gpu_udf.compiler.libraries.python.text.re.picked_matches import plain_match
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, known

_stands_for = functools.partial(function, inlined=True)
_of_patterns = method(re.Pattern, inlined=True)
_OF_BYTES = re.compile(b"")
_SPECIAL = "".join(c for c in map(chr, range(128)) if re.escape(c) != c)


@operation()
def regex_text(t: Translator, pattern: Value, string: Value, /) -> Value:
    return subjects.to_text(t, picked.model_of(pattern), string)


@operation()
def regex_result(t: Translator, pattern: Value, text: Value, /) -> Value:
    return subjects.from_text(t, picked.model_of(pattern), text)


@operation()
def regex_replacement(t: Translator, pattern: Value, given: Value, /) -> Value:
    """What a function gave. Python checks its type only after the last match."""
    with t.errors_give_up():
        return kinds.const("") if given.is_(kinds.NONE) else regex_text(t, pattern, given)


@operation()
def regex_gap(t: Translator, string: Value, offset: Value, match: Value | None = None, /) -> Value:
    """The text from a byte's offset up to a match or the end, and the offset after that."""
    text, skipped = strings.text(t, string), t.materialise(offset).operand
    match = match and plain_match(t, match)
    start, end = matches.found(match).spans[0] if match else (text.at + text.size,) * 2
    gap = strings.make(t, text.at + skipped, start - text.at - skipped)
    return kinds.pack(gap, kinds.size(end - text.at))


@operation()
def regex_template(t: Translator, pattern: Value, repl: Value, /) -> Value:
    """The pieces of a template, or None for a function."""
    if dispatch.find_special(repl, "__call__"):
        return kinds.NONE
    model, is_picked = picked.model_of(pattern), isinstance(pattern.kind, kinds.Picked)
    if repl.actual is type(model.pattern) is str and (
        is_picked and "\\" in known(repl) if kinds.is_known(repl) else True
    ):
        return dispatch.invoke(t, templates.pieces_in, pattern, repl)
    return kinds.pack(*templates.parse(t, model, repl))


@operation()
def regex_append(t: Translator, head: Value, gap: Value, match: Value, pieces: Value, /) -> Value:
    match = plain_match(t, match)
    if pieces.cls is list:
        before = strings.concatenate(t, head, gap)
        return dispatch.invoke(t, templates.filled, before, match, pieces)
    return strings.concatenate(t, head, gap, *templates.fill(t, match, pieces.items))


@_of_patterns
def findall(pattern: Any, /, string: Any, *bounds: Any, **named: Any) -> Any:
    found, empty = [], pattern.pattern[:0]
    for match in pattern.finditer(string, *bounds, **named):
        groups = match.groups(empty) if pattern.groups else (match[0],)
        found.append(groups if pattern.groups > 1 else groups[0])
    return found


@_of_patterns
def split(pattern: Any, /, string: Any, maxsplit: Index = 0) -> Any:
    text = regex_text(pattern, string)
    parts, offset, done = [], 0, 0
    if maxsplit >= 0:
        for match in regex_matches(pattern, text):
            gap, offset = regex_gap(text, offset, match)
            parts.append(regex_result(pattern, gap))
            parts.extend(match.groups())
            done += 1
            if maxsplit and done == maxsplit:
                break
    parts.append(regex_result(pattern, regex_gap(text, offset)[0]))
    return parts


@_of_patterns
def subn(pattern: Any, /, repl: Any, string: Any, count: Index = 0) -> Any:
    pieces = regex_template(pattern, repl)
    text, is_template = regex_text(pattern, string), pieces is not None
    # A function may use scratch space itself, so that a result could not grow in place.
    result: Any = "" if is_template else []
    offset, done = 0, 0
    if count >= 0:
        for match in regex_matches(pattern, text):
            gap, offset = regex_gap(text, offset, match)
            if is_template:
                result = regex_append(result, gap, match, pieces)
            else:
                result.append(gap)
                result.append(regex_replacement(pattern, repl(match)))
            done += 1
            if count and done == count:
                break
    if done == 0:
        return regex_result(pattern, text), 0
    rest = regex_gap(text, offset)[0]
    return regex_result(pattern, (result if is_template else "".join(result)) + rest), done


@_of_patterns
def sub(pattern: Any, /, repl: Any, string: Any, count: Any = 0) -> Any:
    return pattern.subn(repl, string, count)[0]


@_stands_for(re.escape)
def escape(pattern: Any) -> Any:
    result, is_text = "", isinstance(pattern, str)
    for character in kernel.as_text(pattern) if is_text else regex_text(_OF_BYTES, pattern):
        if character in _SPECIAL:
            result += "\\"
        result += character
    return result if is_text else regex_result(_OF_BYTES, result)


# These only compile the pattern and call its method, though the way there differs by version.


def _finder(name: str) -> None:
    @_stands_for(getattr(re, name))
    def find(pattern: Any, string: Any, flags: Any = 0) -> Any:
        return getattr(re.compile(pattern, flags), name)(string)


def _replacer(name: str) -> None:
    @_stands_for(getattr(re, name))
    def replace(pattern: Any, repl: Any, string: Any, count: Any = 0, flags: Any = 0) -> Any:
        return getattr(re.compile(pattern, flags), name)(repl, string, count)


@_stands_for(re.split)
def _split(pattern: Any, string: Any, maxsplit: Any = 0, flags: Any = 0) -> Any:
    return re.compile(pattern, flags).split(string, maxsplit)


for _name in "search", "match", "fullmatch", "findall", "finditer":
    _finder(_name)
for _name in "sub", "subn":
    _replacer(_name)
