"""A stand-in serves only a library that nobody has patched."""

import collections
import importlib
import ipaddress
import json
import math
import pathlib
import statistics
import urllib.parse
import uuid
from unittest import mock

import polars as pl
import pytest

from polars_gpu_udf.compiler import libraries
from polars_gpu_udf.compiler.stand_ins import patches, registry
from tests.compiler.translating import first_blocker
from tests.helpers import output_of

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
    assert not first_blocker(function, pl.String)
    with mock.patch.object(owner, name, value):
        assert first_blocker(function, pl.String)
    assert not first_blocker(function, pl.String)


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
