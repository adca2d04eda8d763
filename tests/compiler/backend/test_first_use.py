"""The first queries of a process, when many threads begin them together."""

import sys

import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.backend import numba_cuda
from tests.helpers import output_of


def test_the_compilers_are_imported_by_one_thread_at_a_time(toolkit, tmp_path):
    source = """
        import concurrent.futures, math, pathlib, sys, threading
        from polars_gpu_udf.compiler.backend import first_use
        from polars_gpu_udf.cache import routines

        class Watcher:
            def find_spec(name, path, target=None):
                is_import = sys._getframe(2).f_code.co_name != "find_spec"
                if is_import and name.startswith(("numba", "llvmlite", "cuda")):
                    unguarded.extend([name] * (not first_use.lock._is_owned()))

        unguarded, routines.INSTALLED = [], pathlib.Path(sys.argv[1])
        sys.meta_path.insert(0, Watcher)
        sys.setswitchinterval(1e-4)
        gu.Config(cache=False, engine="cpu")
        words, numbers = pl.Series(["é1"]), pl.Series([9])
        uses = [
            lambda: words.gpu_udf.map(len).item() == 2,
            lambda: numbers.gpu_udf.map(str).item() == "9",
            lambda: words.gpu_udf.map(lambda s: "1" in s).item(),
            lambda: numbers.gpu_udf.map(math.sqrt, engine="auto").item() == 3,
            lambda: numbers.gpu_udf.rolling_map(lambda w: w[0], 1).item() == 9,
            lambda: gu.compile(len, pl.String, arch="sm_90").cubin,
            lambda: gu.compile(abs, pl.Int64, arch="sm_80").cubin,
            lambda: gu.explain(abs, pl.Int64),
        ]
        together = threading.Barrier(len(uses))
        with concurrent.futures.ThreadPoolExecutor(len(uses)) as threads:
            results = list(threads.map(lambda use: (together.wait(), use())[1], uses))
        print(all(results), "numba" in sys.modules, unguarded)
    """
    assert output_of(source, str(tmp_path)) == "True True []"


def test_no_module_above_the_compiler_imports_stand_ins_past_their_lock():
    source = """
        import importlib, pkgutil, sys
        for part in "api", "acceleration", "planning", "execute":
            package = importlib.import_module(f"polars_gpu_udf.{part}")
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                if not module.name.endswith("_runner"):
                    importlib.import_module(module.name)
        print([name for name in sys.modules if ".compiler.libraries." in name])
    """
    assert output_of(source) == "[]"


@pytest.mark.parametrize(
    ("message", "is_the_version"),
    [
        ("Numba needs NumPy 2.5 or less. Got NumPy 2.6.", True),
        ("cannot import name 'types' from partially initialized module 'numba.core'", False),
        ("No module named 'llvmlite'", False),
    ],
)
def test_another_numba_is_advised_only_if_that_would_help(
    message, is_the_version, tmp_path, monkeypatch
):
    (tmp_path / "numba.py").write_text(f"raise ImportError({message!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    with pytest.raises(gu.CompileError, match="numba does not import") as caught:
        numba_cuda.import_numba.__wrapped__()
    assert message in str(caught.value)
    assert ("install a numba" in str(caught.value)) == is_the_version
