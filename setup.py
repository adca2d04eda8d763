"""Builds the runner. It is plain C with no use of Python's API, so one wheel serves all Pythons."""

import ctypes
import enum
import hashlib
import os
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

SOURCES = Path("csrc")
ABI = Path("polars_gpu_udf/compiler/ir/abi.py")
INTERFACE = Path("polars_gpu_udf/execute/native/interface.py")
GLIBC = "2.17"
# `RUNNER_TARGET` is a target of zig's, and `RUNNER_FLAGS` more for the compiler.
TARGET = os.environ.get("RUNNER_TARGET")

C_TYPES = {None: "void", ctypes.c_void_p: "void *", ctypes.c_double: "double"}
C_TYPES |= {ctypes.c_int: "int", ctypes.c_uint: "unsigned"}
C_TYPES |= {ctypes.c_int64: "int64_t", ctypes.c_size_t: "size_t"}


def c_type(type_):
    if type_ in C_TYPES:
        return C_TYPES[type_]
    return type_.__name__ if issubclass(type_, ctypes.Structure) else f"{c_type(type_._type_)} *"


def prototype(name, result, *parameters):
    return f"{c_type(result)} {name}({', '.join(map(c_type, parameters)) or 'void'})"


def member(name, type_):
    if hasattr(type_, "_argtypes_"):
        return prototype(f"(*{name})", type_._restype_, *type_._argtypes_)
    return f"{c_type(type_)} {name}"


def header():
    """`interface.h`, from the two modules that Python itself reads."""
    names = runpy.run_path(str(ABI)) | runpy.run_path(str(INTERFACE))
    digest = hashlib.sha256((ABI.read_text("utf-8") + INTERFACE.read_text("utf-8")).encode())
    yield f'#define INTERFACE_DIGEST "{digest.hexdigest()}"'
    for name, value in names.items():
        if type(value) is int:
            yield f"enum {{ ABI_{name} = {value} }};"
        elif isinstance(value, enum.EnumType):
            yield from (f"enum {{ {name.upper()}_{m.name} = {m.value} }};" for m in value)
        elif isinstance(value, type) and hasattr(value, "_fields_"):
            members = "".join(f"    {member(*field)};\n" for field in value._fields_)
            yield f"typedef struct {{\n{members}}} {name};"
    yield from (f"EXPORT {prototype(name, *types)};" for name, types in names["FUNCTIONS"].items())


def system_compiler():
    """The command for a C compiler of this machine, or None. MSVC lacks what the runner uses."""
    command = shlex.split(os.environ.get("CC", "cc"))
    if sys.platform == "win32" or not shutil.which(command[0]):
        return None
    works = subprocess.run([*command, "--version"], capture_output=True).returncode == 0
    return command if works else None


def zig(target):
    return [sys.executable, "-m", "ziglang", "cc", *(["-target", target] if target else [])]


class BuildRunner(build_ext):
    def get_ext_filename(self, name):
        windows = "windows" in TARGET if TARGET else sys.platform == "win32"
        return os.path.join(*name.split(".")) + (".dll" if windows else ".so")

    def build_extensions(self):
        (runner,) = self.extensions
        generated, library = Path(self.build_temp), Path(self.get_ext_fullpath(runner.name))
        generated.mkdir(parents=True, exist_ok=True)
        library.parent.mkdir(parents=True, exist_ok=True)
        (generated / "interface.h").write_text("\n".join([*header(), ""]))
        arrow = Path(find_spec("pyarrow").origin).with_name("include")  # for `arrow/c/abi.h`
        compiler = (not TARGET and system_compiler()) or zig(TARGET)
        flags = "-std=gnu11 -O3 -Wall -Wextra -fvisibility=hidden -fPIC -shared -pthread"
        flags += " " + os.environ.get("RUNNER_FLAGS", "")
        includes = [f"-I{SOURCES}", f"-I{generated}", "-isystem", str(arrow)]
        self.spawn([*compiler, *flags.split(), *includes, *runner.sources, "-o", str(library)])


class Wheel(bdist_wheel):
    def get_tag(self):
        """Only a build against an old glibc, as `make wheel` does it, may claim manylinux."""
        if TARGET and TARGET.endswith(f"-linux-gnu.{GLIBC}"):
            return "py3", "none", f"manylinux_{GLIBC.replace('.', '_')}_{TARGET.partition('-')[0]}"
        return "py3", "none", super().get_tag()[2]


setup(
    ext_modules=[
        Extension(
            "polars_gpu_udf.execute.native._runner",
            sources=sorted(path.as_posix() for path in SOURCES.rglob("*.c")),
            depends=sorted(path.as_posix() for path in SOURCES.rglob("*.h")),
        )
    ],
    cmdclass={"build_ext": BuildRunner, "bdist_wheel": Wheel},
    setup_requires=["ziglang"]
    if (TARGET or not system_compiler()) and not find_spec("ziglang")
    else [],
)
