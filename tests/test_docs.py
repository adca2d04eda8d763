"""The manual is true: its examples run, its lists match the code, and the notebooks execute."""

import ast
import collections
import dataclasses
import datetime
import doctest
import importlib
import inspect
import itertools
import json
import math
import random
import re
import sys
import types

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import report, runs
from polars_gpu_udf import config
from polars_gpu_udf.api import expressions, groups
from polars_gpu_udf.compiler import libraries
from polars_gpu_udf.compiler.stand_ins import origins, registry, replacements
from tests.helpers import ROOT, check, cpu_sweep, examples_in, python_path, run

DOCS = ROOT / "docs"
PAGES = {
    page.relative_to(ROOT).as_posix(): page
    for page in (ROOT / "README.md", *sorted(DOCS.rglob("*.md")))
}
PUBLIC = [getattr(gu, name) for name in gu.__all__]
NAMESPACES = expressions.ExprNamespace, expressions.SeriesNamespace, groups.DataFrameNamespace
METHODS = [
    method
    for namespace in NAMESPACES
    for name, method in inspect.getmembers(namespace, inspect.isfunction)
    if not name.startswith("_")
]


@pytest.mark.parametrize("name", [name for name in PAGES if examples_in(PAGES[name], gpu=True)])
def test_examples_run(name, engine, cold, monkeypatch):
    monkeypatch.setattr(replacements, "_registered", {})
    exec(examples_in(PAGES[name], gpu=engine == "gpu"), {"__name__": "example"})


def links_of(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    return {(page.parent / link).resolve() for link in re.findall(r"\]\(([^)#:]+)[)#]", prose)}


def test_links_lead_to_files():
    """Building the site checks the headings that they name."""
    links = [(name, link) for name, page in PAGES.items() for link in links_of(page)]
    assert [(name, link) for name, link in links if not link.exists()] == []


def test_every_page_is_within_two_links_of_the_readme():
    near = links_of(ROOT / "README.md") | {ROOT / "README.md"}
    further = {link for page in near if page.suffix == ".md" for link in links_of(page)}
    assert set(PAGES.values()) - near - further == set()


@pytest.mark.parametrize(
    "owner",
    [owner for owner in (*PUBLIC, *METHODS) if ">>>" in (owner.__doc__ or "")],
    ids=lambda owner: owner.__qualname__,
)
def test_docstring_examples_run(owner):
    test = doctest.DocTestParser().get_doctest(
        owner.__doc__, {"gu": gu, "pl": pl, "math": math}, "", None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


def test_the_settings_are_those_listed():
    listed = {row[0] for row in rows_under("Settings", "reference/api.md")}
    assert listed == {field.name for field in dataclasses.fields(config.Settings)}


def texts_in(path):
    """The strings of a module other than its docstrings. An f-string gives each fixed part."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return "\0".join(str(node.value) for node in constants if node not in docstrings)


def test_quoted_messages_are_in_the_source():
    page = (DOCS / "reference/troubleshooting.md").read_text()
    cells = set(re.findall(r"^\| (.+?) \|", page, re.MULTILINE)) - {"Message"}
    modules = [texts_in(path) for path in ROOT.glob("polars_gpu_udf/**/*.py")]

    def is_in_source(cell):
        parts = [part.strip() for part in cell.strip('"').split("…")]
        return any(all(part in module for part in parts) for module in modules)

    assert cells and [cell for cell in cells if not is_in_source(cell)] == []


@pytest.mark.parametrize("page", ["with-a-gpu", "without-a-gpu"])
def test_a_page_of_figures_has_each_section_of_the_report_once(page):
    tables = report.FIGURES.finditer((DOCS / "performance" / f"{page}.md").read_text())
    sections = report.sections_of(types.SimpleNamespace(has_gpu=page == "with-a-gpu"))
    names = [name for found in tables for name in found[2].split()]
    assert sorted(names) == sorted(section.__name__ for section in sections)


def test_a_run_replaces_the_figures_of_a_page_and_brings_no_targets():
    def speed(run):
        yield runs.faster("sums", 0.5, (2, "Polars"), 10)
        yield runs.faster("the worst (sums)", 0.5, (2, "Polars"), 1)
        yield runs.within("compiling", 1.5, (3, "the limit"), 1)

    page = "<!-- machine -->\n{}\n\nBefore\n\n<!-- figures: speed -->\n{}\nAfter\n"
    run = types.SimpleNamespace(machine="A new machine")
    assert report.with_figures(page.format("An old one", "| old |\n"), run, [speed]) == page.format(
        "A new machine",
        "| Measure | gpu_udf | Compared with | Ratio |\n"
        "|---|---|---|---|\n"
        "| sums | 500 ms | 2 s (Polars) | 4.0× faster |\n"
        "| compiling | 1.5 s |  |  |\n",
    )


def rows_under(heading, page="what-compiles.md"):
    """The code spans of each table row in a section of the page."""
    section = (DOCS / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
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
        "pytz",
        "scipy_spatial",
        "scipy_special",
        "scipy_stats",
    }  # on other pages
    optional |= {"base64", "binascii", "codecs", "hashlib", "hmac", "ipaddress", "json", "pathlib"}
    optional |= {"importlib", "inspect", "sys", "thread", "warnings", "py_warnings"}
    optional |= {"ast", "csv", "difflib", "fnmatch", "io", "os", "socket", "struct"}
    optional |= {"blake2", "gzip", "mmh3", "xxhash"}
    optional |= {"posix", "posixpath", "genericpath", "urllib", "uuid", "zlib", "polars_gpu_udf"}
    origins.load_compiler()
    for library in libraries.LIBRARIES.keys() - optional:
        importlib.import_module(libraries.LIBRARIES[library])
    for function in registry.FUNCTIONS:
        owner = getattr(function, "__self__", None)
        library = origins.of(getattr(function, "__wrapped__", function))  # `urlsplit` is cached
        if library in optional or function.__name__.startswith("__"):
            continue
        if function in (str.maketrans, bytes.maketrans):
            registered[function.__qualname__.partition(".")[0]].add("maketrans")
        elif library == "polars":
            registered["polars"].add(function.__name__)
        elif isinstance(owner, type):
            registered[name_of(owner)].add(function.__name__)
        else:
            registered[function.__module__.lstrip("_").removesuffix(".integer")].add(
                function.__name__
            )
    for cls, name in [*registry.METHODS, *registry.ATTRIBUTES]:
        as_for_series = cls.__module__.startswith("polars.expr") and cls is not pl.Expr
        if not name.startswith("_") and origins.of(cls) not in optional and not as_for_series:
            base = next((x for x in (np.generic, pl.DataType) if issubclass(cls, x)), cls)
            registered[name_of(base)].add(name)
    rows = rows_under("By module and class", "what-compiles/names.md")
    listed = {owner: set(names) for owner, *names in rows}
    listed["int"] -= set() if hasattr(int, "is_integer") else {"is_integer"}  # new in Python 3.12
    listed["random.Random"] &= set(dir(random.Random))  # and so is `binomialvariate`
    if hasattr(re, "prefixmatch"):  # the name of `match` since Python 3.15
        listed["re"] ^= {"match", "prefixmatch"}
        listed["re.Pattern"].add("prefixmatch")
    listed["itertools"] &= set(dir(itertools))  # and `batched`
    registered["textwrap"].add("dedent")  # from Python 3.14 on, its own code compiles
    assert listed == registered


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.name, marks=[cpu_sweep] * (path.stem != "tour"))
        for path in sorted(ROOT.glob("notebooks/*.ipynb"))
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_notebooks_execute(path, cold, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    if "import torch" in path.read_text():
        pytest.importorskip("torch")
    monkeypatch.setenv("POLARS_GPU_UDF_ENGINE", "cpu")
    monkeypatch.setenv("PYTHONPATH", python_path())
    notebook = nbclient.NotebookClient(nbformat.read(path, 4), timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("text/html" in output.get("data", {}) for output in outputs)


def test_the_notebook_for_pytorch_ends_with_a_tensor(engine, monkeypatch):
    """Without Jupyter. Without PyTorch, NumPy takes the column in the same way."""
    cells = json.loads((ROOT / "notebooks/to_pytorch.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    if not importlib.util.find_spec("torch"):
        monkeypatch.setitem(sys.modules, "torch", np)
        code[-1] = code[-1].rpartition("\n")[0]
    exec("\n".join(code), names := {})
    names["folder"].cleanup()
    assert tuple(names["tensor"].shape) == (names["rows"], 3)
    assert engine == "cpu" or names["tensor"].is_cuda
