"""The templates of `sub` and `Match.expand`."""

from __future__ import annotations

import re
import sys
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import method
from polars_gpu_udf.compiler.libraries.python.text.re import matches
from polars_gpu_udf.compiler.libraries.python.text.re.subjects import Pattern, from_text, to_text
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import Value, const, is_known, known


def parse(t: Translator, pattern: Pattern, template: Value) -> list[Value]:
    """Its pieces: text, and the numbers of groups."""
    template = dispatch.plain(t, template)
    if template.actual is not type(pattern.pattern):
        dispatch.wrong_type(t, template, "a template")
    if not is_known(template):
        text = to_text(t, pattern, template)
        t.give_up_if(logic.truth(t, operators.contains(t, text, const("\\"))))
        return [text]
    try:
        pieces = _parser.parse_template(known(template), pattern)
    except Exception as error:
        t.throw(type(error))
    if sys.version_info < (3, 12):
        numbers, literals = pieces
        pieces = [dict(numbers).get(index, literal) for index, literal in enumerate(literals)]
    return [const(piece.decode("latin-1") if type(piece) is bytes else piece) for piece in pieces]


def fill(t: Translator, match: Value, pieces: list[Value]) -> list[Value]:
    def group(number: Value) -> Value:
        start, end, _ = matches.span_of(t, match, number)  # without a match, they are the same
        return strings.make(t, start, end - start)

    return [piece if piece.cls is str else group(piece) for piece in pieces]


# The compiler inlines these two, for a template or a pattern that is not a constant.


def pieces_in(pattern: Any, template: Any) -> Any:
    """Pairs of text and the group after it, or -1. It leaves the rarer escapes, and all errors."""
    pieces, start = [], 0
    while (at := template.find("\\", start)) >= 0:
        code, end, number = template[at + 1 : at + 2], at + 2, -1
        if code == "g" and template.startswith("<", end) and (last := template.find(">", end)) > 0:
            name, end = template[end + 1 : last], last + 1
            is_digit = len(name) == 1 and "0" <= name <= "9"
            number = (
                ord(name) - 48 if is_digit else pattern.groupindex.get(name, pattern.groups + 1)
            )
        elif "1" <= code <= "9" and not "0" <= template[end : end + 1] <= "9":
            number = ord(code) - 48
        elif code != "\\":
            kernel.give_up()
        if number > pattern.groups:
            kernel.give_up()
        pieces.append((template[start : at + (number < 0)], number))
        start = end
    pieces.append((template[start:], -1))
    return pieces


def filled(result: Any, match: Any, pieces: Any) -> Any:
    for text, number in pieces:
        result += text
        if number >= 0:
            result += match[number] or ""
    return result


@method(re.Match)
def expand(t: Translator, match: Value, /, template: Value) -> Value:
    pattern = matches.found(match).kind.pattern
    pieces = fill(t, match, parse(t, pattern, template))
    return from_text(t, pattern, strings.concatenate(t, *pieces))
