import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import assert_rows, cpu_sweep, mostly_swept
from tests.samples import corpus

pytestmark = pytest.mark.optimised

RETURN_DTYPES = {"uint64_next_id": pl.UInt64, "scale_by_exponent": pl.Float64}
TRANSCENDENTAL = {"signed_log_np": 8, "haversine": 64, "wind_dict": 8}


def options(case):
    dtype = RETURN_DTYPES.get(case.id)
    return {"return_dtype": dtype, "skip_nulls": case.skip_nulls}


def inputs(case):
    return [pl.struct(*case.columns)] if case.style == "row" else list(map(pl.col, case.columns))


def assert_right(case, engine):
    expr, want = (
        gu.map(case.fn, *inputs(case), engine=engine, **options(case)),
        corpus.expected(case),
    )
    if isinstance(want, corpus.Raised):
        with pytest.raises(want.type) as caught:
            case.frame().select(expr)
        assert want.message.strip("'") in str(caught.value)
    else:
        got = case.frame().select(expr).to_series().to_list()
        assert_rows(got, want, corpus.calls(case), TRANSCENDENTAL.get(case.id, 0))


@pytest.mark.parametrize("name", corpus.CASES)
def test_compiled(name, engine, runner):
    assert_right(corpus.CASES[name], engine)


@pytest.mark.parametrize("name", corpus.CASES)
@cpu_sweep
def test_auto_does_not_fall_back(name):
    assert_right(corpus.CASES[name], "auto")  # a warning would be an error


@pytest.mark.parametrize("name", corpus.CASES)
def test_interpreter(name):
    assert_right(corpus.CASES[name], "python")


@pytest.mark.parametrize("name", mostly_swept(corpus.CASES, *range(0, len(corpus.CASES), 4)))
def test_builds_a_cubin_without_a_gpu(name, toolkit):
    case = corpus.CASES[name]
    dtypes = [case.frame().select(expr).dtypes[0] for expr in inputs(case)]
    compiled = gu.compile(case.fn, *dtypes, arch="sm_90", **options(case))
    assert compiled.cubin.startswith(b"\x7fELF")
    assert ".entry" in compiled.ptx
