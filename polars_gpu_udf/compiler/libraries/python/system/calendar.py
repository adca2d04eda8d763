"""The tables of names in `calendar`, which follow the locale. Its functions need no stand-ins."""

from __future__ import annotations

import calendar
import operator as op

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.types.collections import sequences
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

FROM_BYTECODE = ("calendar",)


def _captured(t: Translator, table: Value) -> Value:
    count = t.reads.get(len, table.kind)
    return kinds.unrolled(table.cls, (t.capture(op.getitem, table.kind, i) for i in range(count)))


for _cls in type(calendar.month_name), type(calendar.day_name):
    sequences.register(_cls)
    hooks.captured.register(_cls)(_captured)
    hooks.snapshot.register(_cls)(list)
