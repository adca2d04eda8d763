"""The docs' examples run, the list of what compiles is true, and the notebooks execute."""

import collections
import datetime
import importlib
import itertools
import random
import re
import types

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.api import expressions
from polars_gpu_udf.compiler import libraries
from polars_gpu_udf.compiler.stand_ins import origins, registry
from tests.helpers import ROOT, check, examples_in, python_path, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, engine, cold):
    exec(examples_in(page, gpu=engine == "gpu"), {"__name__": "example"})
    for link in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()


@pytest.mark.parametrize(
    "owner",
    [
        gu.map,
        gu.compile,
        gu.explain,
        gu.persist,
        gu.accelerate,
        gu.stats,
        gu.external,
        gu.Config,
        expressions.ExprNamespace.map,
        expressions.ExprNamespace.rolling_map,
        expressions.SeriesNamespace.map,
    ],
)
def test_docstring_examples_run(owner):
    import doctest
    import math

    test = doctest.DocTestParser().get_doctest(
        owner.__doc__, {"gu": gu, "pl": pl, "math": math}, "", None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


def rows_under(heading):
    """The code spans of each table row in a section of the page."""
    section = (
        (ROOT / "docs/what-compiles.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    )
    rows = (re.findall("`([^`]+)`", line) for line in section.splitlines() if line.startswith("|"))
    return [row for row in rows if row]


def as_function(source):
    names = {
        name: importlib.import_module(name)
        for name in ("bisect", "calendar", "datetime", "decimal", "json", "random", "re", "string")
    }
    names |= {
        "TABLE": {"ab": 1, "c": 9},
        "EDGES": np.array([0.0, 2.0]),
        "RULE": types.SimpleNamespace(limit=3),
    }
    return eval(f"lambda n, x, s, xs, d: {source}", names)


COLUMNS = (
    [0, 4],
    [0.5, 1234.0],
    ["ab", "café"],
    [[], [3, 1, 2]],
    [datetime.datetime(2024, 3, 5)] * 2,
)


@pytest.mark.parametrize("source", [span for row in rows_under("The language") for span in row])
def test_listed_expressions_compile(source, engine):
    check(as_function(source), *COLUMNS)


@pytest.mark.parametrize("source", [span for row in rows_under("What falls back") for span in row])
def test_listed_fallbacks_do_not(source):
    with pytest.raises(gu.CompileError, match="is not supported"):
        run(as_function(source), *COLUMNS, engine="cpu")


def name_of(cls):
    return f"{cls.__module__}.{cls.__name__}".removeprefix("builtins.")


def test_listed_names_are_exactly_those_registered():
    registered = collections.defaultdict(set)
    optional = {
        "dateutil",
        "pandas",
        "scipy_spatial",
        "scipy_special",
        "scipy_stats",
    }  # on other pages
    optional |= {"base64", "binascii", "codecs", "hashlib", "hmac", "ipaddress", "json", "pathlib"}
    optional |= {"ast", "csv", "difflib", "fnmatch", "os", "socket", "struct"}
    optional |= {"posix", "posixpath", "genericpath", "urllib", "uuid", "zlib", "polars_gpu_udf"}
    for library in libraries.LIBRARIES.keys() - optional:
        importlib.import_module(libraries.LIBRARIES[library])
    for function in registry.FUNCTIONS:
        owner = getattr(function, "__self__", None)
        library = origins.of(getattr(function, "__wrapped__", function))  # `urlsplit` is cached
        if library in optional or function.__name__.startswith("__"):
            continue
        if function in (str.maketrans, bytes.maketrans):
            registered[function.__qualname__.partition(".")[0]].add("maketrans")
        elif isinstance(owner, type):
            registered[name_of(owner)].add(function.__name__)
        else:
            registered[function.__module__.lstrip("_").removesuffix(".integer")].add(
                function.__name__
            )
    for cls, name in [*registry.METHODS, *registry.ATTRIBUTES]:
        if not name.startswith("_") and origins.of(cls) not in optional:
            registered["numpy.generic" if issubclass(cls, np.generic) else name_of(cls)].add(name)
    listed = {
        owner: set(names) for owner, *names in rows_under("Functions, methods and attributes")
    }
    listed["int"] -= set() if hasattr(int, "is_integer") else {"is_integer"}  # new in Python 3.12
    listed["random.Random"] &= set(dir(random.Random))  # and so is `binomialvariate`
    if hasattr(re, "prefixmatch"):  # the name of `match` since Python 3.15
        listed["re"] ^= {"match", "prefixmatch"}
        listed["re.Pattern"].add("prefixmatch")
    listed["itertools"] &= set(dir(itertools))  # and `batched`
    registered["textwrap"].add("dedent")  # from Python 3.14 on, its own code compiles
    assert listed == registered


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
@pytest.mark.filterwarnings("ignore")
def test_notebooks_execute(path, cold, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("POLARS_GPU_UDF_ENGINE", "cpu")
    monkeypatch.setenv("PYTHONPATH", python_path())
    notebook = nbclient.NotebookClient(nbformat.read(path, 4), timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("text/html" in output.get("data", {}) for output in outputs)
