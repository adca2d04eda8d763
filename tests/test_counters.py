import pickle
import time

import polars as pl

import polars_gpu_udf as gu
from polars_gpu_udf import counters


def times(n, k):
    return n * k


def test_each_function_has_its_own_counters(cold, engine):
    frame = pl.DataFrame({"n": [1, 2]})
    gu.compile(times, int, int)
    assert frame.select(gu.map(times, "n", 3))["n"].to_list() == [3, 6]
    assert frame.select(gu.map(times, "n", pl.lit(4)))["n"].to_list() == [4, 8]
    before = gu.stats()
    frame["n"].gpu_udf.map(abs, int, engine="python")
    own, spent = before.functions["times"], gu.stats() - before
    assert (own.compiles, own.memory_hits) == (1, 2)
    assert own.translate_seconds == before.translate_seconds > 0
    assert {name: one.rows_python for name, one in spent.functions.items()} == {"abs": 2}
    assert spent.to_frame(functions=True).select("scope", "rows_python").rows() == [("abs", 2)]
    assert pickle.loads(pickle.dumps(spent)) == spent


def test_starting_cuda_counts_as_loading(fake, monkeypatch):
    retain = fake.retain_primary
    monkeypatch.setattr(fake, "retain_primary", lambda device: time.sleep(0.5) or retain(device))
    before = gu.stats()
    pl.Series([1]).gpu_udf.map(abs, engine="gpu")
    assert (gu.stats() - before).functions["abs"].load_seconds >= 0.5


def test_the_names_are_bounded_and_nothing_is_lost():
    gu.reset_stats()
    for number in range(counters.MAX_FUNCTIONS + 50):
        counters.add(None, f"f{number}", rows_python=1)
    functions = gu.stats().functions
    gu.reset_stats()
    assert (len(functions), functions["(others)"].rows_python) == (counters.MAX_FUNCTIONS + 1, 50)


def test_resident_bytes_outlast_a_reset_of_the_counters():
    level = gu.stats().bytes_resident
    counters.add(99, bytes_resident=64)
    gu.reset_stats()
    assert gu.stats().contexts[99].bytes_resident == 64
    counters.add(99, bytes_resident=-64)
    gu.reset_stats()
    assert gu.stats().bytes_resident == level
