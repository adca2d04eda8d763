"""Arguments that NumPy rejects, and its settings for floating-point errors."""

import warnings

import numpy as np
import polars as pl
import pytest

from tests.comparisons.vectors import assert_rejected
from tests.compiler.translating import first_blocker
from tests.helpers import check, run

REJECTED = [
    *("np.exp(len(a) * 2**70)", "np.linspace(0, 2**70, len(a))", "np.add(A, 1, out=a.abs())"),
    *("np.arange(start=len(a))", "np.cov(A, A, ddof=1.5)", "A.item([0])", "A.item(index=0)"),
]


@pytest.mark.parametrize("source", REJECTED)
def test_bad_arguments(source):
    assert_rejected(source)


FAILING = {
    "np.log(A[0] - 1)": "divide",
    "np.sqrt(A - 2)[1]": "invalid",  # in an item that is never read
    "(A.reshape(-1, 1) * 1e308).size": "over",
    "(A * 8e307).sum()": "over",
    "A @ (A * 8e307)": "over",
    "np.float32(A[0] * 1e39)": "over",
    "(A.astype(int) // 0)[0]": "divide",
    "np.cumprod(A * 1e200)[0]": "over",
}


@pytest.mark.filterwarnings("ignore")
def test_errors_that_raise(engine):
    choices = " else ".join(f"{source} if k == {k}" for k, source in enumerate(FAILING))
    inner = eval(f"lambda A, k: float({choices} else np.log(A).sum())", {"np": np})
    function = lambda k: inner(np.array([1.0, 2.0]) * (k >= 0), k)
    for k, kind in enumerate(FAILING.values()):
        with np.errstate(**{kind: "raise"}), pytest.raises(FloatingPointError):
            pl.Series([k]).gpu_udf.map(function)
        with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning):
            run(function, [k])
    with np.errstate(divide="raise"):
        check(function, [len(FAILING)], ulps=4)
        with pytest.raises(FloatingPointError):
            run(function, [0])


def test_settings_that_are_refused():
    special = pytest.importorskip("scipy.special")
    with np.errstate(under="raise"):
        assert "underflow" in first_blocker(np.exp, pl.Float64)
    with np.printoptions(legacy="1.13"):
        assert "legacy" in first_blocker(lambda x: f"{np.float64(x)}", pl.Float64)
    assert not first_blocker(special.gamma, pl.Float64)
    with special.errstate(singular="raise"):
        assert "SciPy reports" in first_blocker(special.gamma, pl.Float64)
