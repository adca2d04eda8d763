"""`csv.reader` over lines that are each a whole record, in the default dialect."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import FALSE, Value, const, known

_START, _PLAIN, _QUOTED, _AFTER_QUOTE = range(4)
_COMMA, _QUOTE = const(","), const('"')


def _record(line: Any, delimiter: Any, quote: Any, skips_spaces: Any) -> Any:
    fields, field, state = [], "", _START
    for character in line:
        if state == _QUOTED:
            if character == quote:
                state = _AFTER_QUOTE
            else:
                field += character
        elif character == delimiter:
            fields.append(field)
            field, state = "", _START
        elif character == quote and state != _PLAIN:
            field, state = field + quote if state == _AFTER_QUOTE else field, _QUOTED
        elif not (skips_spaces and state == _START and character == " "):
            field, state = field + character, _PLAIN
    if state == _QUOTED:  # it goes on in the next line
        kernel.give_up()
    if line:
        fields.append(field)
    return fields


def _records(iterable: Any, limit: Any, *dialect: Any) -> Iterator[Any]:
    for item in iterable:
        line = item.rstrip("\r\n") if isinstance(item, str) else kernel.give_up()
        if "\n" in line or "\r" in line or len(line) >= limit:
            kernel.give_up()
        yield _record(line, *dialect)


@function(csv.reader, folds=False)
def reader(
    t: Translator,
    lines: Value,
    /,
    *,
    delimiter: Value = _COMMA,
    quotechar: Value = _QUOTE,
    skipinitialspace: Value = FALSE,
) -> Value:
    marks = [known(mark, "a delimiter or a quote") for mark in (delimiter, quotechar)]
    are_plain = all(type(mark) is str and len(mark) == 1 and mark not in "\r\n" for mark in marks)
    skips = logic.truth(t, skipinitialspace)
    if not are_plain or marks[0] == marks[1] or (" " in marks and skips is not False):
        raise Unsupported("`csv.reader` with this dialect")
    limit = t.capture(csv.field_size_limit)
    return dispatch.invoke(t, _records, lines, limit, delimiter, quotechar, skipinitialspace)
