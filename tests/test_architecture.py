"""The shape of the package that docs/architecture.md describes. import-linter checks the layers."""

import re

import pytest

from tests.helpers import ROOT, output_of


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


def test_the_examples_are_from_the_source():
    source = "\n".join(path.read_text() for path in ROOT.glob("polars_gpu_udf/**/*.py"))
    examples = re.findall("```py\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)
    assert examples and [example for example in examples if example not in source] == []


_PRIVATE = r"""^ *(from polars\.|import polars\.)|\bpl\.(datatypes|plugins|_\w+|pipe_with_dtype|dtype_of)\b[.(]
    |\._(s|df|ldf|pyexpr|from_pyseries|from_pydf)\b|setattr\(pl\."""


def test_only_one_package_touches_polars_private_or_unstable_parts():
    private = re.compile(_PRIVATE.replace("\n    ", ""), re.MULTILINE)
    touching = {
        path.relative_to(ROOT / "polars_gpu_udf").parts[0]
        for path in ROOT.glob("polars_gpu_udf/**/*.py")
        if private.search(path.read_text())
    }
    assert touching == {"polars_compat"}
