"""Built-ins written in ordinary Python, which the front end inlines like a user's function.

They never run in the interpreter. `kernel` gives them the few operations that Python lacks.
"""

from polars_gpu_udf.frontend.library.prelude import (
    counters,
    iterables,
    iterator_tools,
    maths,
    mutation,
    text,
)
from polars_gpu_udf.frontend.library.prelude.iterables import first
from polars_gpu_udf.frontend.library.prelude.keyed import compare_sets, match_keys
from polars_gpu_udf.frontend.library.prelude.sequences import (
    compare_sequences,
    concatenated,
    contains,
    range_contains,
    range_item,
    range_length,
    repeat_list,
    selected,
)
from polars_gpu_udf.frontend.library.prelude.text import percent_operand
from polars_gpu_udf.frontend.library.prelude.times import (
    IsoCalendarDate,
    TimeTuple,
    duration_text,
    offset_text,
    scale_ticks,
    total_microseconds,
)

__all__ = [
    "IsoCalendarDate",
    "TimeTuple",
    "compare_sequences",
    "compare_sets",
    "concatenated",
    "contains",
    "counters",
    "duration_text",
    "first",
    "iterables",
    "iterator_tools",
    "match_keys",
    "maths",
    "mutation",
    "offset_text",
    "percent_operand",
    "range_contains",
    "range_item",
    "range_length",
    "repeat_list",
    "scale_ticks",
    "selected",
    "text",
    "total_microseconds",
]
