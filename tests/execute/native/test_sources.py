"""The shape of the runner's C, as docs/runner.md describes it. A module is a file and its header."""

import collections
import graphlib
import re

from polars_gpu_udf.execute.native.interface import FUNCTIONS
from tests.helpers import ROOT

SOURCES = ROOT / "csrc"
LAYERS = ["system", "columns", "memory", "jobs", "execution", ""]  # the lowest first
CODE = {
    path.relative_to(SOURCES).as_posix(): re.sub(r"(?s)/\*.*?\*/", "", path.read_text())
    for path in SOURCES.rglob("*.[ch]")
}


def functions(file, ending):
    """The names of those that other files can call: defined with "{", or declared with ";"."""
    pattern = r"(?m)^(?!static|typedef|EXPORT)\w[\w *]*[ *](\w+)\([^;{]*\)\s*" + ending
    return set(re.findall(pattern, CODE.get(file, "")))


def test_each_header_declares_what_its_own_file_defines():
    for module in {file[:-2] for file in CODE}:
        defined = functions(f"{module}.c", "{") - set(FUNCTIONS)
        assert functions(f"{module}.h", ";") == defined, module
        assert not functions(f"{module}.c", ";"), module


def test_dependencies_point_one_way():
    # `interface.h` declares what Python calls, so for those a call needs no include.
    homes = {name: file[:-2] for file in CODE for name in functions(file, "{")}
    assert set(FUNCTIONS) <= set(homes)
    needs = collections.defaultdict(set)
    for file, code in CODE.items():
        included = re.findall(r'#include "(.+)\.h"', code)
        called = (homes[name] for name in re.findall(r"\bgu_\w+", code) if name in homes)
        needs[file[:-2]] |= {*included, *called} - {file[:-2], "interface"}
    graphlib.TopologicalSorter(needs).prepare()  # it raises for a circle

    def layer(module):
        return LAYERS.index(module.rpartition("/")[0])

    assert [(a, b) for a in needs for b in needs[a] if layer(b) > layer(a)] == []
