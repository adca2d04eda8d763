"""What the interpreter adds to a function that does next to nothing, beside `map_elements`."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

INTEGERS = pl.int_range(100_000, eager=True)
TEXT = INTEGERS.cast(pl.String)
SHORT = pl.int_ranges(0, INTEGERS % 8, eager=True)
LONG = pl.int_ranges(0, INTEGERS[:4000] % 8 + 1000, eager=True)


def same(value):
    return value


CASES = {
    "integers": (INTEGERS, same, pl.Int64),
    "floats": (INTEGERS / 2, same, pl.Float64),
    "strings": (TEXT, same, pl.String),
    "datetimes": (INTEGERS.cast(pl.Datetime), same, pl.Datetime("us")),
    "structs": (pl.DataFrame({"n": INTEGERS, "s": TEXT}).to_struct(), len, pl.Int64),
    "short lists": (SHORT, same, SHORT.dtype),
    "long lists": (LONG, same, LONG.dtype),
    "`xs.head(2)` of short lists": (SHORT, lambda xs: xs.head(2), SHORT.dtype),
    "`sum(xs[:3])` of long lists": (LONG, lambda xs: sum(xs[:3]), pl.Int64),
}


@pytest.mark.no_gpu
@pytest.mark.parametrize("who", ["gpu_udf", "map_elements"])
@pytest.mark.parametrize("name", CASES)
def test_overhead(name, who, benchmark, label):
    column, function, dtype = CASES[name]
    inputs = column.to_frame()
    theirs = pl.first().map_elements(function, dtype)
    ours = pl.first().gpu_udf.map(function, dtype, engine="python")
    label("interpreter", name, who)
    result = benchmark.pedantic(inputs.select, [ours if who == "gpu_udf" else theirs], rounds=7)
    assert_frame_equal(result, inputs.select(theirs))
