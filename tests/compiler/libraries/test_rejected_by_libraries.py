"""Arguments that `math`, `statistics`, NumPy and Polars reject get no answer from a kernel."""

import math
import statistics

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu

REJECTED = [
    "math.trunc(np.float32(A[0]))",
    "statistics.harmonic_mean({len(a)})",
    "np.exp(len(a) * 2**70)",
    "np.linspace(0, 2**70, len(a))",
    "np.add(A, 1, out=a.abs())",
    "np.arange(start=len(a))",
    "np.cov(A, A, ddof=1.5)",
    "A.item([0])",
    "A.item(index=0)",
    "a.zip_with(a > 1, A)",
]


@pytest.mark.parametrize("source", REJECTED)
@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_raises_as_the_library_does(source):
    names = {"math": math, "np": np, "statistics": statistics}
    function = eval(f"lambda a: (lambda A: ({source}, 1)[1])(a.to_numpy())", names)
    column = pl.Series([[1.0, 2.0]])
    with pytest.raises((TypeError, ValueError, AttributeError)) as real:
        function(column[0])
    with gu.Config(engine="auto"), pytest.raises(real.type):
        column.gpu_udf.map(function, pl.Int64, lists="series")
