"""SciPy on arrays, against SciPy itself."""

import polars as pl
import pytest

from tests.comparisons.vectors import LENGTHS, assert_agree, lists_of, sources
from tests.helpers import sweep

special, stats = pytest.importorskip("scipy.special"), pytest.importorskip("scipy.stats")
pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
ON_ARRAYS = """special.softmax(a); special.logsumexp(a); special.expit(a); stats.norm.cdf(a, 1, 2)
stats.zscore(a, ddof=1); stats.sem(a); stats.skew(a, bias=False); stats.kurtosis(a, bias=False)
stats.entropy([abs(x) for x in a], base=2); distance.euclidean(a, b); distance.cityblock(a, b)
distance.chebyshev(a, b); distance.cosine(a, b)"""


@pytest.mark.parametrize("dtype", [pl.Float64, pytest.param(pl.Int64, marks=sweep)])
def test_scipy_on_arrays(engine, dtype):
    names = {"special": special, "stats": stats}
    names["distance"] = pytest.importorskip("scipy.spatial.distance")
    columns = (lists_of(dtype, LENGTHS[1:] * 3, nulls=False, seed=seed) for seed in (0, 1))
    assert_agree(sources(ON_ARRAYS), *columns, names=names, lists="list", tolerance=1e-13)
