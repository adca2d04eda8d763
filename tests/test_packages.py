"""The benchmark's packages. Those that take seconds to compile are for the wider sweeps."""

import pytest

import polars_gpu_udf as gu
from benchmarks.runs import PACKAGES

QUICK = "roman", "haversine", "mmh3", "pytz", "Unidecode"
ROWS = 2000

packages = pytest.importorskip("benchmarks.packages", exc_type=ImportError)


def test_the_report_has_every_case():
    assert sorted(PACKAGES) == sorted(packages.CASES)


@pytest.mark.parametrize("name", PACKAGES)
def test_nine_rows_in_ten_run_compiled(name, request):
    if name not in QUICK and request.config.getoption("--programs") <= 30:
        pytest.skip("it needs --programs")
    case, before = packages.CASES[name], gu.stats()
    frame = case.frame(ROWS)
    case.check(frame, case.compiled(frame, return_dtype=case.dtype, engine="cpu"))
    assert (gu.stats() - before).rows_python <= ROWS // 10
