"""The shape of the package that docs/architecture.md describes. import-linter checks the layers."""

import ast
import os
import re
import shutil
import types

import polars as pl
import pytest

from tests.helpers import ROOT, output_of, python_path


def test_no_circle_of_imports_has_more_than_four_modules():
    graph = pytest.importorskip("grimp").build_graph("polars_gpu_udf", cache_dir=None)
    reach = {module: graph.find_upstream_modules(module) for module in graph.modules}
    circles = {
        frozenset([module, *(other for other in reach[module] if module in reach[other])])
        for module in reach
    }
    assert [sorted(circle) for circle in circles if len(circle) > 4] == []


def test_a_library_is_loaded_when_a_function_uses_it():
    loaded = output_of("""
        import math, sys
        from polars_gpu_udf.cache import programs
        from polars_gpu_udf.compiler.ir.program import Signature
        signature = Signature((pl.Float64(),), None, True, False, False)
        programs.program_for(lambda x: math.sqrt(x), signature, cache=False)
        print(*(name for name in sys.modules if name.startswith("polars_gpu_udf.compiler.libraries.")))
    """).replace(".", " ")
    assert "math" in loaded.split() and not {"numpy", "statistics"} & set(loaded.split())


def examples_on(page):
    return re.findall("```py\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_examples_are_from_the_source():
    source = "\n".join(path.read_text() for path in ROOT.glob("polars_gpu_udf/**/*.py"))
    examples = examples_on("architecture.md") + examples_on("adding-a-library.md")
    quoted = [example for example in examples if not example.startswith("# ")]
    assert quoted and [example for example in quoted if example not in source] == []


def test_the_worked_examples_pass_their_tests(tmp_path):
    """Each is a whole file, and begins with its path."""
    shutil.copytree(ROOT / "polars_gpu_udf", tmp_path / "polars_gpu_udf")
    files = [example for example in examples_on("adding-a-library.md") if example.startswith("# ")]
    paths = [example.splitlines()[0].removeprefix("# ") for example in files]
    for path, example in zip(paths, files):
        assert not (ROOT / path).exists()
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(example)
    tests = [str(tmp_path / path) for path in paths if path.startswith("tests/")]
    source = """
        import runpy, sys
        gu.Config(engine="cpu").__enter__()
        for path in sys.argv[1:]:
            print(*(test() or name for name, test in runpy.run_path(path).items() if name.startswith("test_")))
    """
    passed = output_of(
        source, *tests, PYTHONSAFEPATH="1", PYTHONPATH=f"{tmp_path}{os.pathsep}{python_path()}"
    )
    assert len(passed.split()) == len(tests) == 2


PUBLIC_MODULES = {"polars", "polars.exceptions", "polars.selectors", "polars.testing"}
POLARS = [pl, pl.Series([1]), pl.DataFrame(), pl.LazyFrame(), pl.col("a"), pl.Int64, pl.api]
PRIVATE_NAMES = {name for each in POLARS for name in dir(each) if re.match("_[a-z]", name)}
PRIVATE_NAMES |= {"_disable_inefficient_map_warning"}
PRIVATE_NAMES -= {"_replace"}  # a named tuple has it too


def is_stable(name):
    """Whether `pl.<name>` is. A version of Polars may lack an unstable one."""
    found = vars(pl).get(name)
    if isinstance(found, types.ModuleType):
        return name in ("api", "exceptions", "selectors")
    warns = r"This functionality is (currently )?considered \*\*unstable"
    is_function = isinstance(found, types.FunctionType)
    return name in pl.__all__ and not (
        is_function and re.search(warns, found.__doc__.partition("Parameters")[0])
    )


def touches_polars_insides(node):
    match node:
        case ast.Import(names=names):
            return any(n.name.startswith("polars.") and n.name not in PUBLIC_MODULES for n in names)
        case ast.ImportFrom(module="polars", names=names):
            return not all(is_stable(each.name) for each in names)
        case ast.ImportFrom(module=str(module)):
            return module.startswith("polars.") and module not in PUBLIC_MODULES
        case ast.Attribute(ctx=ast.Store() | ast.Del()) if ast.unparse(node).startswith("pl."):
            return True
        case ast.Attribute(value=ast.Name(id="pl"), attr=name):
            return name != "__version__" and not is_stable(name)
        case ast.Attribute(value=owner, attr=name):
            return name in PRIVATE_NAMES and ast.unparse(owner) != "self"
        case ast.keyword(arg=name) | ast.Constant(value=str(name)):
            return name in PRIVATE_NAMES
        case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[owner, *_]):
            return ast.unparse(owner).partition(".")[0] == "pl"
    return False


def offences(source):
    return [ast.unparse(n) for n in ast.walk(ast.parse(source)) if touches_polars_insides(n)]


def test_only_one_package_touches_polars_private_or_unstable_parts():
    found = {
        str(path.relative_to(ROOT)): offences(path.read_text())
        for path in ROOT.glob("polars_gpu_udf/**/*.py")
        if "polars_compat" not in path.parts
    }
    assert {path: uses for path, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from polars._plr import PySeries",
        "from polars import _plr",
        "import polars.plugins",
        "from polars._typing import IntoExpr",
        "from polars.datatypes import DataTypeClass, parse_into_dtype",
        "from polars.series.string import StringNameSpace",
        "pl.series.struct.StructNameSpace",
        "pl.datatypes.DataTypeClass",
        "series._s.clone()",
        "getattr(series, '_s')",
        "pl.Series._from_pyseries(inner)",
        "expr.map_elements(f, _disable_inefficient_map_warning=True)",
        "pl.dtype_of('a')",
        "pl.pipe_with_dtype(inputs, resolver)",
        "pl.Expr.map_elements = faster",
        "setattr(pl.Expr, name, faster)",
    ],
)
def test_such_a_touch_is_noticed(source):
    assert offences(source)
