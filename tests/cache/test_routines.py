"""Runtime routines are compiled once for an installation."""

import textwrap

import pytest

from polars_gpu_udf.cache import memory, routines
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES
from tests.helpers import check, output_of

SOURCE = """
    from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
    STEP = 1
    @pure
    def inner(n: int) -> int: return n + STEP
    @pure
    def outer(n: int) -> int: return inner(n) * 2
"""


def fingerprints(source):
    names = {"__name__": "sample"}
    exec(textwrap.dedent(source), names)
    return {name: routines.fingerprint(ROUTINES[names[name]]) for name in ("inner", "outer")}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("STEP = 1", "STEP = 1\n    OTHER = 2\n\n", set()),
        ("STEP = 1", "STEP = 2", {"inner"}),
        ("STEP = 1", "STEP = 1\n    @noinline", {"inner"}),
        ("n + STEP", "n - STEP", {"inner"}),
        ("* 2", "* 3", {"outer"}),
        ("inner(n: int)", "inner(n: float)", {"inner", "outer"}),
    ],
)
def test_an_edit_recompiles_only_what_it_touches(old, new, changed):
    before, after = fingerprints(SOURCE), fingerprints(SOURCE.replace(old, new))
    assert {name for name in before if before[name] != after[name]} == changed


def test_a_new_process_compiles_a_new_function_without_numba():
    check(lambda s: s.strip().lower(), [" É "], engine="cpu")
    source = """
        import sys
        with gu.Config(cache=False):
            result = pl.Series([" É "]).gpu_udf.map(lambda s: s.lower().strip(), engine="cpu")
        print(result.item(), gu.stats().compiles, "numba" in sys.modules)
    """
    assert output_of(source) == "é 1 False"


def test_a_read_only_installation_keeps_them_in_the_disk_cache(cold, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(routines, "INSTALLED", tmp_path / "file" / "routines")
    monkeypatch.setattr(routines, "_modules", memory.Memo(9))
    check(len, ["é"], engine="cpu")
    assert list((cold / "routines").iterdir())
    monkeypatch.setattr(routines, "_modules", memory.Memo(9))
    monkeypatch.setattr("polars_gpu_udf.compiler.backend.routines.lower", None)
    check(lambda s: len(s) + 1, ["é"], engine="cpu")
