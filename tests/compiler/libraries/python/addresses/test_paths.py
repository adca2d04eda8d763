"""`os.path` and `pathlib`, against CPython. They only read text."""

import os
import random
from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import check_all, texts
from tests.helpers import check

pytestmark = pytest.mark.usefixtures("engine")
NAMES = {"os": os, "Path": Path, "Pure": PurePosixPath, "HOME": Path("/a")}


def paths(seed):
    pieces = ["a", "a", "é", "b.txt", ".tar.gz", "/", "/", "/", "/./", "/../"] * 6 + [".", "/.."]
    return texts(random.Random(seed), pieces, 2000, 5)


def test_os_path():
    names = "basename", "dirname", "split", "splitext", "normpath", "isabs"
    sources = [f"os.path.{name}(a)" for name in names] + ["os.path.join(a, b, 'c', HOME.name)"]
    check_all([*sources, "os.path.normpath('../' + a)"], NAMES, paths(6), paths(7), errors=())


def test_pathlib():
    names = (
        "name",
        "stem",
        "suffix",
        "suffixes",
        "parts",
        "root",
        "is_absolute()",
        "parent.as_posix()",
    )
    sources = [f"Path(a).{name}" for name in names] + [
        "str(HOME / a / Pure(b))",
        "Path(a) == Pure(b)",
    ]
    sources += ["f'{a / Pure().joinpath(b)}'", "str(Path(a).with_stem('x').with_suffix('.csv'))"]
    sources += ["os.fspath(Path(a).relative_to(b[:2]))"]
    check_all(sources, NAMES, paths(8), paths(9), share=0.08)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_common_prefixes():
    rng = random.Random(0)
    paths = [texts(rng, ["/a", "/a", "/é", "/è"], rng.randrange(4), 4) for _ in range(100)]
    check(os.path.commonprefix, paths)


def test_a_folder_from_the_settings():
    settings = SimpleNamespace(SCAN_DIR="/data/scans")
    check(lambda uid: str(Path(settings.SCAN_DIR) / uid), ["6897fa9d", "c0f3", None])


@pytest.mark.parametrize(
    "source", ["Path(a).exists()", "os.path.abspath(a)", "Path(a).resolve().name"]
)
def test_what_looks_at_the_machine_is_refused(source):
    assert not gu.explain(eval(f"lambda a: {source}", NAMES), pl.String).compiles
