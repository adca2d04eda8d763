"""What builds on finding matches: `findall`, `split` and `sub`, and the module's own functions."""

from __future__ import annotations

import functools
import re
from typing import Any

from polars_gpu_udf.frontend import dispatch, kinds
from polars_gpu_udf.frontend.kinds import Value, known
from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import function, method
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.stdlib.re import matches
from polars_gpu_udf.types import strings

_stands_for = functools.partial(function, inlined=True)
_of_patterns = method(re.Pattern, inlined=True)
_SPECIAL = "".join(c for c in map(chr, range(128)) if re.escape(c) != c)


@function()
def regex_gap(t: Translator, string: Value, offset: Value, match: Value | None = None, /) -> Value:
    """The text from a byte's offset up to a match or the end, and the offset after that."""
    text, skipped = strings.text(t, string), t.materialise(offset).atom
    start, end = matches.found(match).spans[0] if match else (text.at + text.size,) * 2
    gap = strings.make(t, text.at + skipped, start - text.at - skipped)
    return kinds.pack(gap, kinds.size(end - text.at))


@function()
def regex_template(t: Translator, pattern: Value, repl: Value, /) -> Value:
    """The pieces of a template, or None for a function."""
    if dispatch.find_slot(repl, "__call__"):
        return kinds.NONE
    return kinds.pack(*matches.parse_template(t, known(pattern), dispatch.plain(t, repl)))


@function()
def regex_append(t: Translator, head: Value, gap: Value, match: Value, pieces: Value, /) -> Value:
    return strings.concatenate(t, head, gap, *matches.fill(t, match, pieces.items))


@_of_patterns
def findall(pattern: Any, /, string: Any, *bounds: Any, **named: Any) -> Any:
    found = []
    for match in pattern.finditer(string, *bounds, **named):
        if pattern.groups == 0:
            found.append(match[0])
        else:
            found.append(match.groups("")[0] if pattern.groups == 1 else match.groups(""))
    return found


@_of_patterns
def split(pattern: Any, /, string: Any, maxsplit: Any = 0) -> Any:
    string, most = kernel.as_text(string), kernel.whole(maxsplit)
    parts, offset, done = [], 0, 0
    if most >= 0:
        for match in pattern.finditer(string):
            gap, offset = kernel.regex_gap(string, offset, match)
            parts.append(gap)
            parts.extend(match.groups())
            done += 1
            if most and done == most:
                break
    parts.append(kernel.regex_gap(string, offset)[0])
    return parts


@_of_patterns
def subn(pattern: Any, /, repl: Any, string: Any, count: Any = 0) -> Any:
    most, pieces = kernel.whole(count), kernel.regex_template(pattern, repl)
    string, is_template = kernel.as_text(string), pieces is not None
    # A function may use scratch space itself, so that a result could not grow in place.
    result: Any = "" if is_template else []
    offset, done = 0, 0
    if most >= 0:
        for match in pattern.finditer(string):
            gap, offset = kernel.regex_gap(string, offset, match)
            if is_template:
                result = kernel.regex_append(result, gap, match, pieces)
            else:
                result.append(gap)
                result.append(_replacement(repl(match)))
            done += 1
            if most and done == most:
                break
    if done == 0:
        return string, 0
    rest = kernel.regex_gap(string, offset)[0]
    return (result if is_template else "".join(result)) + rest, done


def _replacement(given: Any) -> Any:
    if given is None:
        return ""
    if not isinstance(given, str):  # Python raises, but only after the last match
        kernel.give_up()
    return kernel.as_text(given)


@_of_patterns
def sub(pattern: Any, /, repl: Any, string: Any, count: Any = 0) -> Any:
    return pattern.subn(repl, string, count)[0]


@_stands_for(re.escape)
def escape(pattern: Any) -> Any:
    result = ""
    for character in kernel.as_text(pattern):
        if character in _SPECIAL:
            result += "\\"
        result += character
    return result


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
