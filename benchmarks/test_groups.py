"""Functions of whole groups and scans: by our own names, and unchanged under `accelerate`."""

import functools
import time

import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from benchmarks import groups

pytest.importorskip("pandas"), pytest.importorskip("scipy")

from benchmarks import group_queries  # noqa: E402

PLAIN_ROWS = 100_000  # of `groups`; Polars' time is scaled up from these
QUERY_ROWS, ROWS_FOR_A_GROUP = 100_000, 20
WARM_SECONDS = 20  # the longest wait for a kernel that is built in the background

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def scaled(request):
    return lambda rows: max(int(rows * request.config.getoption("--scale")), 1000)


@functools.lru_cache(maxsize=1)
def _frame(name, rows):
    return groups.GROUPS[name].frame(rows)


def _query(name, who, rows):
    case = groups.GROUPS[name]
    return case.context(_frame(name, rows).lazy(), getattr(case, who)())


@pytest.mark.gpu
@pytest.mark.parametrize("who", ["floor", "ours"])
@pytest.mark.parametrize("name", groups.GROUPS)
def test_groups(name, who, benchmark, label, scaled):
    query = _query(name, who, rows := scaled(groups.ROWS))
    label("groups", name, who, rows=rows)
    before = gu.stats()
    benchmark.pedantic(lambda: query.collect().height, rounds=5, warmup_rounds=2)
    assert (gu.stats() - before).rows_python == 0


@pytest.mark.gpu
@pytest.mark.parametrize("name", groups.GROUPS)
def test_groups_in_plain_polars(name, benchmark, label, scaled):
    """It checks our answer too."""
    rows = scaled(PLAIN_ROWS)
    label("groups", name, "plain", rows=rows)
    want = benchmark.pedantic(_query(name, "plain", rows).collect, rounds=1)
    got = _query(name, "ours", rows).collect()
    assert_frame_equal(got, want, check_row_order="key" not in want.columns, rel_tol=1e-12)


@functools.lru_cache(maxsize=1)
def _events(rows):
    return group_queries.frame(rows, rows // ROWS_FOR_A_GROUP)


def _small(name, rows):
    """A tenth of the groups, whole, so that each takes as long as among all of them."""
    events = _events(rows)
    key = "day" if name.startswith("daily") else "key"
    return events.filter(events[key].to_physical() % 10 == 0)


@pytest.mark.no_gpu
@pytest.mark.parametrize("name", group_queries.QUERIES)
def test_queries_in_plain_polars(name, benchmark, label, scaled):
    events = _small(name, scaled(QUERY_ROWS))
    label("group queries", name, "plain", rows=events.height)
    benchmark.pedantic(group_queries.QUERIES[name], (events,), rounds=1)


@pytest.mark.no_gpu
@pytest.mark.parametrize("name", group_queries.QUERIES)
def test_queries_under_accelerate(name, benchmark, label, scaled):
    """On the CPU engine, where every bit must be Polars' own."""
    query, rows = group_queries.QUERIES[name], scaled(QUERY_ROWS)
    events, small = _events(rows), _small(name, rows)
    want = query(small)
    label("group queries", name, "accelerate", rows=rows)
    with gu.Config(engine="cpu"), gu.accelerate() as report:
        deadline, before = time.monotonic() + WARM_SECONDS, gu.stats()
        while (gu.stats() - before).rows_cpu == 0 and time.monotonic() < deadline:
            query(events)
            if any(report.to_frame()["blockers"].list.len()):
                break
        benchmark.pedantic(query, (events,), rounds=3, warmup_rounds=1)
        assert_frame_equal(query(small), want, check_exact=True)
