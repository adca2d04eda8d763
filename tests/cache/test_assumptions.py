"""What stand-ins assume of the outside world: caches, handling of errors, and unpatched libraries."""

import collections
import functools
import importlib
import ipaddress
import json
import math
import pathlib
import statistics
import urllib.parse
import uuid
import warnings
from unittest import mock

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler import libraries
from polars_gpu_udf.compiler.stand_ins import patches, registry
from tests.helpers import check, output_of, run


def refusal(function, dtype, **options):
    """What keeps it from compiling, or nothing."""
    return "".join(b.construct for b in gu.explain(function, dtype, **options).blockers[:1])


# Caches


@pytest.mark.parametrize("size", [None, 128])
def test_a_cache_that_is_out_of_date(size):
    rates, fee = {"EUR": 1.0, "USD": 3.0}, 0.5
    rate = functools.lru_cache(size)(lambda code, *, times=1: [rates[code] * times + fee])
    function = lambda code: rate(code)[0] + rate(code, times=2)[0]
    check(function, ["EUR"], engine="cpu")
    rates["USD"] = 4.0  # which no entry has used
    assert not refusal(function, pl.String)
    rates["EUR"] = 2.0
    assert "other results" in refusal(function, pl.String)
    with pytest.warns(gu.FallbackWarning):
        assert run(function, ["EUR"], engine="auto").item() == 4.0
    rate.cache_clear()
    function("EUR")
    assert not refusal(function, pl.String)
    fee = 0.25
    assert "other results" in refusal(function, pl.String)
    fee = 0.5
    assert not refusal(function, pl.String)
    rate("EUR", times=2)[0] += 1
    assert "other results" in refusal(function, pl.String)


def test_a_filled_cache_stays_compiled():
    square = functools.cache(lambda n: n * n)
    function = lambda n: square(n) + 1
    check(function, [1, 2], engine="cpu")
    before = gu.stats()
    check(function, list(range(500)), engine="cpu")
    assert (gu.stats() - before).compiles == 0


def test_only_entries_that_a_row_could_find_are_worked_out():
    calls = []

    @functools.cache
    def price(item, is_live):
        return calls.append(item) or 0 if is_live else item * 2

    price(1, True), price("a", False)
    assert not refusal(lambda n: price(n, False), pl.Int64)
    assert calls == [1]


def test_an_entry_of_an_equal_number_counts():
    text = functools.cache(lambda x, unit: f"{x}{unit}")
    text(1, "m")
    assert not refusal(lambda x: text(x, "m"), pl.Int64)
    assert "other results" in refusal(lambda x: text(x, "m"), pl.Float64)
    text.cache_clear()
    assert "several types" in refusal(lambda n: text(n, "m") + text(n / 1, "m"), pl.Int64)


def test_a_cached_method_is_checked_for_its_own_instance():
    class Shop:
        margin = 2

        @functools.cache  # noqa: B019
        def price(self, n):
            return n * self.margin

    ours, theirs = Shop(), Shop()
    ours.price(1), theirs.price(1)
    theirs.margin = 3
    assert not refusal(lambda n: ours.price(n), pl.Int64)
    assert "other results" in refusal(lambda n: theirs.price(n), pl.Int64)


# Floating-point errors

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
        assert "underflow" in refusal(np.exp, pl.Float64)
    with np.printoptions(legacy="1.13"):
        assert "legacy" in refusal(lambda x: f"{np.float64(x)}", pl.Float64)
    assert not refusal(special.gamma, pl.Float64)
    with special.errstate(singular="raise"):
        assert "SciPy reports" in refusal(special.gamma, pl.Float64)


# Patches

PATCHES = [
    (pathlib.PurePath, "suffix", property(lambda self: ""), lambda s: pathlib.Path(s).suffix),
    (pathlib.PosixPath, "name", "x", lambda s: pathlib.Path(s).name),
    (pathlib.PurePath, "stem", pathlib.PurePath.name, lambda s: pathlib.Path(s).stem),
    (uuid.UUID, "__str__", lambda self: "", lambda s: str(uuid.UUID(s))),
    (collections.Counter, "__missing__", lambda *_: 1, lambda s: collections.Counter(s)["a"]),
    (collections.Counter, "get", mock.Mock(), lambda s: collections.Counter(s).get("a")),
    (ipaddress.IPv4Address, "is_private", True, lambda s: ipaddress.ip_address(s).is_private),
    (urllib.parse, "urlsplit", mock.Mock(), lambda s: urllib.parse.urlsplit(s).path),
    (urllib.parse, "scheme_chars", "ab", lambda s: urllib.parse.urlparse(s).path),
    (json.JSONEncoder, "item_separator", ",", lambda s: json.dumps([s, s])),
    (json.JSONDecoder, "raw_decode", lambda *_, **__: (1, 1), lambda s: json.loads(s) == 1),
    (json, "_default_encoder", json.JSONEncoder(indent=1), lambda s: json.dumps([s])),
    (statistics, "_sum", lambda data: 0, lambda s: statistics.mean([len(s), 0.5])),
    (math, "sqrt", lambda x: 0.0, lambda s: math.isqrt(len(s))),
    (pl.Series, "sum", lambda self: 0, lambda s: pl.Series([len(s)]).sum()),
]


@pytest.mark.parametrize(
    ("owner", "name", "value", "function"), PATCHES, ids=[p[1] for p in PATCHES]
)
def test_a_patch_after_first_use(owner, name, value, function):
    assert not refusal(function, pl.String)
    with mock.patch.object(owner, name, value):
        assert refusal(function, pl.String)
    assert not refusal(function, pl.String)


def test_a_patch_before_first_use():
    source = """
        import cmath, math, pathlib, statistics, warnings
        pathlib.PurePath.suffix = property(lambda self: "".join(self.suffixlist))
        pathlib.PurePath.suffixlist = ["?"]
        math.floor, math.exp, statistics.mean = math.ceil, cmath.exp, statistics.median
        warnings.simplefilter("ignore")
        for function in (
            lambda x: pathlib.Path(str(x)).suffix,
            lambda x: (math.floor(x), math.ceil(x)),
            lambda x: str(math.exp(x)),
            lambda x: statistics.mean([x, 0.0, 9.0]),
        ):
            column = pl.Series([1.5])
            print(column.gpu_udf.map(function).to_list() == column.map_elements(function).to_list())
        print(gu.explain(math.sqrt, pl.Float64).compiles)
    """
    assert output_of(source).split() == ["True"] * 5


def test_no_library_seems_patched_as_it_comes():
    for module in set(libraries.LIBRARIES.values()):
        try:
            importlib.import_module(module)
        except ModuleNotFoundError:
            continue
    roots = [(root, "") for root in (*registry.FUNCTIONS, *registry.SERVED)]
    roots += [*registry.METHODS, *registry.ATTRIBUTES]
    assert {patches.behind(*root) for root in roots if patches.may_be_patched(root[0])} == {None}
