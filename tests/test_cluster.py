"""The recipe of `docs/guides/clusters.md`, on two worker processes over loopback."""

import concurrent.futures
import os
import signal
import time

import polars as pl
import pytest

import polars_gpu_udf  # noqa: F401
from tests.helpers import ROOT, cpu_sweep, examples_in


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@cpu_sweep
def test_the_result_is_whole_though_a_worker_is_killed(tmp_path):
    distributed, recipe = pytest.importorskip("distributed"), {"__name__": "__main__"}
    exec(examples_in(ROOT / "docs/guides/clusters.md"), recipe)
    sources, out = [tmp_path / f"{part:02}.parquet" for part in range(24)], tmp_path / "out"
    out.mkdir()
    for part, source in enumerate(sources):
        pl.DataFrame({"n": range(part * 5000, (part + 1) * 5000)}).write_parquet(source)
    expr = pl.col("n").gpu_udf.map(lambda n: sum(k % 3 for k in range(n % 7 * 3000))).alias("sum")

    options = {"host": "127.0.0.1", "dashboard_address": None, "resources": {"GPU": 1}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
        concurrent.futures.ThreadPoolExecutor(1) as thread,
    ):
        victim = min(client.run(os.getpid).values())
        running = thread.submit(recipe["transform_all"], client, sources, out, expr)
        while len(list(out.glob("*.parquet"))) < 4 and not running.done():
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        assert len(list(out.glob("*.parquet"))) < len(sources)
        result = running.result(120).collect()
    assert result["n"].to_list() == list(range(120_000))
    assert result["sum"].equals(result["n"] % 7 * 3000)
