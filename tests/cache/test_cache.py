"""The cache key, the tiers, and the hooks that show and control them."""

import concurrent.futures
import functools
import gc
import os
import pickle
import stat
import subprocess
import types
import weakref

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.cache import memory, toolchain
from tests.helpers import assert_rows, check, output_of, run, script

FRAME = pl.DataFrame({"x": [0, 1, 2]})


def counted(action):
    before = gu.stats()
    action()
    spent = gu.stats() - before
    return spent.compiles, spent.memory_hits, spent.disk_hits, spent.loads


# Source that defines `f`, and an edit that changes what it returns
EDITS = {
    "global": ("k = 2\ndef f(x): return x * k", "k = 3"),
    "int to float": ("k = 1\ndef f(x): return x * k", "k = 1.0"),
    "int to bool": ("k = 1\ndef f(x): return str(k) * x", "k = True"),
    "sign of zero": ("k = 0.0\ndef f(x): return x * k", "k = -0.0"),
    "constant's type": ("def f(x): return x + 1", "f.__code__ = (lambda x: x + 1.0).__code__"),
    "constant's sign": ("def f(x): return x * 0.0", "f.__code__ = (lambda x: x * -0.0).__code__"),
    "string": ("s = 'ab'\ndef f(x): return s * x", "s = 'cd'"),
    "closure": (
        "def make(k): return lambda x: x + k\nf = make(1)",
        "f.__closure__[0].cell_contents = 5",
    ),
    "default": ("def f(x, k=1): return x + k", "f.__defaults__ = (2,)"),
    "keyword default": ("def f(x, *, k=1): return x + k", "f.__kwdefaults__['k'] = 2"),
    "partial": ("f = functools.partial(lambda x, k: x + k, k=1)", "f.keywords['k'] = 2"),
    "shadowed builtin": ("def f(x): return abs(x - 1)", "abs = lambda v: v"),
    "deep helper": (
        "def h(x): return x\ndef g(x): return h(x)\ndef f(x): return g(x)",
        "def h(x): return -x",
    ),
    "attribute": (
        "o = types.SimpleNamespace(a=types.SimpleNamespace(k=1))\ndef f(x): return x + o.a.k",
        "o.a.k = 2",
    ),
    "module attribute": ("m = types.ModuleType('m'); m.k = 1\ndef f(x): return x + m.k", "m.k = 2"),
    "class attribute": ("class C:\n k = 1\n def m(s, x): return x + s.k\nf = C().m", "C.k = 2"),
    "shadowed attribute": ("class C:\n k = 1\no = C()\ndef f(x): return x + o.k", "o.k = 2"),
    "method": (
        "class C:\n def m(s): return 1\no = C()\ndef f(x): return x + o.m()",
        "C.m = lambda s: 2",
    ),
    "short list": ("t = [1, 2]\ndef f(x): return sum(v * x for v in t)", "t.append(3)"),
    "long list": ("t = list(range(99))\ndef f(x): return t[x]", "t[1] = 7"),
    "item's type": ("t = list(range(99))\ndef f(x): return t[x]", "t[1] = 1.0"),
    "list's length": ("t = list(range(99))\ndef f(x): return len(t) + x", "t.pop()"),
    "set": ("t = {0, 5}\ndef f(x): return x in t", "t.add(1)"),
    "nested dict": (
        "t = {n: {'v': [n]} for n in range(99)}\ndef f(x): return t[x]['v'][0]",
        "t[2]['v'][0] = 9",
    ),
    "constant key": ("t = {}\ndef f(x): return t.get('k', 0) + x", "t['k'] = 1"),
    "array": ("t = np.zeros(9)\ndef f(x): return t[x]", "t[1] = -0.0"),
    "returned list": ("t = [1]\ndef f(x): return t", "t.append(2)"),
    "identity": ("a = b = object()\ndef f(x): return a is b", "b = object()"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_between_two_runs_is_seen(name, engine):
    names = {"functools": functools, "types": types, "np": np}
    exec(EDITS[name][0], names)
    plan = FRAME.lazy().select(pl.col("x").gpu_udf.map(names["f"]))
    results = []
    for edit in ("", EDITS[name][1]):
        plan.collect_schema()
        exec(edit, names)
        results.append(plan.collect()["x"].to_list())
        assert_rows(results[-1], [names["f"](x) for x in FRAME["x"]], FRAME["x"])
    assert repr(results[0]) != repr(results[1])


def test_the_same_lambda_typed_again_is_a_hit(cold, engine):
    source = "lambda x: [y * 3 for y in (x, 2)]"
    assert counted(lambda: run(eval(source), [1])) == (1, 0, 0, 1)
    assert counted(lambda: run(eval(f"\n\n{source}"), [2])) == (0, 1, 0, 0)


def test_sweeping_a_float_compiles_once(cold, engine):
    for step in range(20):
        rate = step / 7
        check(lambda x: x * rate, [1.5])  # noqa: B023
    assert gu.stats().compiles == 1


def test_dtypes_and_options_have_their_own_kernels(cold, engine):
    variations = [{}, {"skip_nulls": False}, {"on_error": "null"}, {"return_dtype": pl.Float32}]
    for options in variations:
        run(lambda x: 1 / x, [1], **options)
    run(lambda x: 1 / x, pl.Series([1], dtype=pl.Int8))
    assert gu.stats().compiles == 5


def test_architectures_and_versions_have_their_own_kernels(cold, toolkit, monkeypatch):
    cubins = {gu.compile(abs, pl.Int64, arch=arch).cubin for arch in ("sm_80", "sm_90", "sm_80")}
    assert len(cubins) == gu.stats().compiles == 2
    assert "numba-cuda" in toolchain.of_kernels(gpu=True)
    monkeypatch.setattr(toolchain, "of_kernels", lambda gpu: "a newer one")
    gu.clear_cache()
    assert counted(lambda: gu.compile(abs, pl.Int64, arch="sm_90")) == (1, 0, 0, 0)


def test_threads_share_one_compile(cold, engine):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: run(lambda x: x + 7, [1]).item(), range(8))) == {8}
    assert (gu.stats().compiles, gu.stats().loads) == (1, 1)


def test_the_tiers_and_their_hooks(cold, engine):
    expr = pl.col("x").gpu_udf.map(lambda x: x - 1)
    query = functools.partial(FRAME.select, expr)
    result = query()
    gu.clear_cache()
    assert counted(query) == (0, 0, 1, 1)
    with gu.Config(cache=False):
        assert counted(query) == counted(query) == (1, 0, 0, 1)
    assert counted(query) == (0, 1, 0, 0)
    (cold / "notes.txt").write_text("not ours")
    gu.reset(disk=True)
    assert gu.stats() == type(gu.stats())()
    assert [path.name for path in cold.iterdir()] == ["notes.txt"]
    assert counted(query) == (1, 0, 0, 1)
    assert result["x"].to_list() == [-1, 0, 1]


def test_compile_fills_the_caches(cold, engine):
    compiled = gu.compile(lambda x: x * 0.5, pl.Int64)
    assert (compiled.return_dtype, compiled.cubin is None) == (pl.Float64, engine == "cpu")
    assert "Float64" in repr(compiled)
    assert counted(lambda: run(lambda x: x * 0.5, [1])) == (0, 1, 0, 1)


def test_the_memory_tier_is_bounded():
    memo = memory.Memo(2)
    assert [memo.get(key, lambda: n) for n, key in enumerate("abacab")] == [0, 1, 0, 3, 0, 5]  # noqa: B023


def test_a_disk_hit_in_a_new_process_needs_no_numba(cold, engine):
    source = f"""
        import sys
        result = pl.Series(["é 1"]).gpu_udf.map(lambda s: s.upper().split(), engine={engine!r})
        print(result.to_list(), gu.stats().disk_hits, "numba" in sys.modules)
    """
    racing = [subprocess.Popen(**script(source), stdout=subprocess.PIPE) for _ in range(2)]
    assert all("[['É', '1']]" in process.communicate()[0] for process in racing)
    assert output_of(source) == "[['É', '1']] 1 False"


def test_entries_are_private(cold):
    run(abs, [1])
    assert stat.S_IMODE(cold.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in cold.iterdir()} == {0o600}


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"ELF", b"ELG")),
    ],
)
def test_a_damaged_entry_is_a_miss(damage, cold):
    run(abs, [1])
    damage(next(cold.glob("*.kernel")))
    gu.clear_cache()
    assert counted(lambda: check(abs, [-1])) == (1, 0, 0, 1)
    gu.clear_cache()
    assert counted(lambda: check(abs, [-1])) == (0, 0, 1, 1)


@pytest.mark.parametrize("reason", ["others can write", "belongs to user 4321"])
def test_a_refused_entry_costs_one_warning(reason, cold):
    if "belongs" in reason and os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    run(abs, [1]), run(abs, [1.0])
    for path in cold.iterdir():
        os.chown(path, 4321, -1) if "belongs" in reason else path.chmod(0o666)
    gu.reset()
    with pytest.warns(RuntimeWarning, match=reason) as caught:
        check(abs, [-1]), check(abs, [-1.0])
    assert (len(caught), gu.stats().compiles) == (1, 2)


def test_the_disk_tier_is_capped(cold):
    run(lambda x: x + 1, [1])
    (oldest,) = cold.glob("*.kernel")
    for path in cold.iterdir():
        os.utime(path, (0, 0))
    with gu.Config(cache_limit=(limit := int(2.5 * oldest.stat().st_size))):
        run(lambda x: x + 2, [1]), run(lambda x: x + 3, [1])
    assert not oldest.exists() and any(cold.glob("*.kernel"))
    assert sum(path.stat().st_size for path in cold.iterdir()) <= limit


@pytest.mark.parametrize("fault", ["unwritable", "full"])
def test_a_bad_folder_costs_one_warning(fault, cold, monkeypatch):
    def no_space(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", no_space) if fault == "full" else cold.write_text("a file")
    with pytest.warns(RuntimeWarning, match="disk cache") as caught:
        check(lambda x: x + 1, [1]), check(lambda x: x + 2, [1])
    assert len(caught) == 1
    assert not list(cold.parent.glob("*/*"))


def test_counters_are_true(route):
    gu.reset_stats()
    pl.LazyFrame({"x": [*range(300_000), 2**62]}).select(
        pl.col("x").gpu_udf.map(lambda x: x * 4 > 9)
    ).collect()
    spent = gu.stats()
    assert (getattr(spent, f"rows_{route}"), spent.rows_python) == (300_001, 1)
    assert spent.run_seconds > 0
    assert spent.bytes_to_device == (8 * 300_001 if route == "gpu" else 0)
    assert (spent.bytes_from_device >= 300_001 // 8) == (route == "gpu")
    assert [stats.rows_gpu for stats in spent.contexts.values()] == [300_001] * (route == "gpu")


def test_snapshots_print_convert_and_stay_frozen(fake):
    gu.reset_stats()
    run(abs, [1, 2], engine="gpu")
    snapshot = gu.stats()
    assert snapshot.to_frame()["rows_gpu"].to_list() == [2, 2]
    assert ["rows_gpu", "2", "2"] in map(str.split, str(snapshot).splitlines())
    assert pickle.loads(pickle.dumps(snapshot)) == snapshot
    with pytest.raises(AttributeError):
        snapshot.compiles = 1
    with pytest.raises(TypeError):
        snapshot.contexts.clear()


def test_html_views_escape_users_text():
    compiled = gu.compile(lambda r: {"<script>": r}, pl.Int64)
    assert "&lt;script&gt;" in compiled._repr_html_()
    assert "<script>" not in compiled._repr_html_()
    assert "<td" in gu.stats()._repr_html_()


def test_settings_nest_and_come_from_the_environment(monkeypatch):
    def python_rows():
        before = gu.stats()
        run(abs, [1])
        return (gu.stats() - before).rows_python

    monkeypatch.setenv("POLARS_GPU_UDF_ENGINE", "python")
    with gu.Config(engine="cpu"):
        with gu.Config(engine=None):
            assert python_rows() == 1
        assert python_rows() == 0
    assert python_rows() == 1
    monkeypatch.setenv("POLARS_GPU_UDF_CACHE", "perhaps")
    with pytest.raises(gu.GpuUdfError, match="POLARS_GPU_UDF_CACHE"):
        python_rows()


def test_a_cached_kernel_keeps_nothing_of_the_users_alive(cold):
    def use():
        table = np.arange(400.0)
        check(lambda n: table[n], [1, 2], engine="cpu")
        return weakref.ref(table)

    table = use()
    gc.collect()
    assert table() is None
