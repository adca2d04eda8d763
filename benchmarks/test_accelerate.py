"""A script of calls too small to gain, with and without `python -m polars_gpu_udf run`."""

import pytest

from benchmarks.conftest import run_script

BODIES = ["x * {k} + 1", "max(x, {k})", "x / ({k} + 1)", "str(x + {k})", "x % 7 == {k} % 7"]
SMALL = "\n".join(
    [
        "import warnings, polars as pl",
        "warnings.simplefilter('ignore')",
        "frame, total = pl.DataFrame({'x': range(1000)}), 0",
        *(
            f"total += frame.select(pl.col('x').map_elements(lambda x: {BODIES[k % 5].format(k=k)})).n_unique()"
            for k in range(200)
        ),
        "print(total)",
    ]
)


@pytest.mark.no_gpu
@pytest.mark.parametrize("who", ["plain", "accelerate"])
def test_200_small_calls(who, benchmark, label, tmp_path):
    want = sum(
        len(set(map(eval(f"lambda x: {BODIES[k % 5].format(k=k)}"), range(1000))))
        for k in range(200)
    )
    label("small calls", who)
    total, _ = benchmark.pedantic(run_script, (SMALL, who, tmp_path), rounds=5, warmup_rounds=1)
    assert total == want
