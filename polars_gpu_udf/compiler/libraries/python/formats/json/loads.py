"""`json.loads`."""

from __future__ import annotations

import json
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.libraries.python.formats.json import cursors, defaults
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.runtime.formatting import json_reading as rt
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import TRUE, Value


def _as_utf8(data: Any) -> Any:
    if b"\0" in data[:2] or data[:1] == b"\xef":  # Python guesses the encoding from these
        kernel.give_up()
    return data.decode()


def _own(t: Translator, value: Value) -> Value:
    """The outermost list or dict is built, once the function has been seen to change one."""
    cls = value.kind.stands_for
    return dispatch.invoke(t, cls, value) if cls and value.kind in t.choices.built else value


@function(json.loads, folds=False)
def loads(t: Translator, /, s: Value, *, strict: Value = TRUE) -> Value:
    defaults.rely_on(t, "_default_decoder")
    if s.cls is bytes:
        with t.errors_give_up():
            s = dispatch.invoke(t, _as_utf8, s)
    t.throw_if(s.actual in (bool, int, float, list, dict), TypeError)
    text, first = strings.text(t, s), t.allocate(0, aligned=True)
    t.count_work(text.size)
    end = t.call(rt.parse, *text.span, first, t.scratch_end, logic.truth(t, strict))
    t.give_up_if(t.eq(end, rt.NO_CAPACITY), Outcome.NO_SCRATCH)
    t.give_up_if(t.eq(end, rt.UNSURE))
    t.throw_if(end < 0, json.JSONDecodeError)
    t.assign(t.top, end)
    document = cursors.value_at(t, first, text.at)
    if t.choices.built.isdisjoint((cursors.LIST, cursors.DICT)):
        return document
    return t.cases(lambda value: _own(t, value), document)
