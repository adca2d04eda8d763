"""What POSIX paths say about their own text. Nothing here looks at a file."""

from __future__ import annotations

import functools
import operator as op
import os
import pathlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    special_method,
)
from polars_gpu_udf.compiler.libraries.python.addresses import posixpath
from polars_gpu_udf.compiler.libraries.python.addresses.posixpath import normal_path, path_text
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value, const, describe

# What calling each class makes
_CLASSES: dict[type, type] = {pathlib.PurePosixPath: pathlib.PurePosixPath}
if os.name == "posix":
    _CLASSES[pathlib.PurePath] = pathlib.PurePosixPath
    _CLASSES |= dict.fromkeys((pathlib.Path, pathlib.PosixPath), pathlib.PosixPath)
_PATHS = list(dict.fromkeys(_CLASSES.values()))
_EMPTY = const("")


@dataclass(frozen=True)
class Path(Kind):
    """The parts of the string that `str` gives."""

    cls: type
    layout = strings.Str.layout


def _path(t: Translator, cls: type, text: Value) -> Value:
    return Value(Path(cls), t.materialise(text).parts)


@special_method(_PATHS, "__str__", "__fspath__")
@method(_PATHS, "as_posix")
def _text(t: Translator, path: Value, /) -> Value:
    if not isinstance(path.kind, Path):
        raise Unsupported(f"this {describe(path)}")
    return Value(strings.Str(), path.parts)


def _construct(cls: type, t: Translator, /, *segments: Value) -> Value:
    if others := [value for value in segments if value.actual not in (str, type(None), *_PATHS)]:
        raise Unsupported(f"a path from {describe(others[0])}")
    joined = dispatch.invoke(t, posixpath.join, *segments or [_EMPTY])
    return _path(t, cls, posixpath.normal_path(t, joined, kinds.FALSE))


for _called, _made in _CLASSES.items():
    function(_called, folds=False)(functools.partial(_construct, _made))
hooks.captured.register(_PATHS)(lambda t, path: _path(t, path.cls, t.capture(str, path.kind)))
method(_PATHS, "joinpath")(lambda t, path, /, *others: _construct(path.cls, t, path, *others))


@registration.binary(_PATHS, op.truediv)
def _divide(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    return _construct(a.cls if a.cls in _PATHS else b.cls, t, a, b)


@registration.comparisons(_PATHS)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if not issubclass(b.cls, pathlib.PurePath):
        return None
    if relation not in (op.eq, op.ne):
        raise Unsupported("ordering paths")
    return operators.compare(t, relation, _text(t, a), _text(t, b))


# These take a path's text, and those in `_GIVE_PATHS` give another's.


def _root(path: Any) -> Any:
    return "//" if path.startswith("//") else "/" if path.startswith("/") else ""


def _name(path: Any) -> Any:
    return "" if path == "." else path.rpartition("/")[2]


def _parent(path: Any) -> Any:
    return path.rpartition("/")[0].rstrip("/") or _root(path) or "."


def _parts(path: Any) -> Any:
    parts = [_root(path)] if path.startswith("/") else []
    if _name(path):
        parts.extend(path.lstrip("/").split("/"))
    return tuple(parts)


def _usual_name(path: Any) -> Any:
    """Python 3.14 changed what the dots at either end of a name mean."""
    name = _name(path)
    if name != ".." and (name.endswith(".") or name.startswith("..")):
        kernel.give_up()
    return name


def _suffix(path: Any) -> Any:
    stem, dot, ending = _usual_name(path).rpartition(".")
    return dot + ending if stem and ending else ""


def _stem(path: Any) -> Any:
    return _name(path).removesuffix(_suffix(path))


def _suffixes(path: Any) -> Any:
    return ["." + ending for ending in _usual_name(path).lstrip(".").split(".")[1:]]


def _with_name(path: Any, name: Any) -> Any:
    if not isinstance(name, str) or name == "." or "/" in name:
        kernel.give_up()
    if not name or not _name(path):
        raise ValueError
    return path.removesuffix(_name(path)) + name


def _with_suffix(path: Any, suffix: Any) -> Any:
    if not isinstance(suffix, str) or suffix == ".":
        kernel.give_up()
    if suffix and not suffix.startswith("."):
        raise ValueError
    return _with_name(path, _stem(path) + suffix)


def _with_stem(path: Any, stem: Any) -> Any:
    if not stem:
        kernel.give_up()
    return _with_name(path, stem + _suffix(path))


def _relative_to(path: Any, other: Any, /) -> Any:
    base = normal_path(path_text(other), False)
    if _root(path) != _root(base):
        raise ValueError
    if base == "." or path == base:
        return "." if path == base else path
    prefix = base if base.endswith("/") else base + "/"
    if not path.startswith(prefix):
        raise ValueError
    return path.removeprefix(prefix)


def _is_absolute(path: Any) -> Any:
    return path.startswith("/")


_GIVE_PATHS = (_parent, _with_name, _with_suffix, _with_stem, _relative_to)


def _on_text(compute: Callable[..., Any]) -> Callable[..., Value]:
    def serve(t: Translator, path: Value, /, *args: Value, **named: Value) -> Value:
        result = dispatch.apply(t, const(compute), [_text(t, path), *args], named)
        return _path(t, path.cls, result) if compute in _GIVE_PATHS else result

    return serve


for _reader in _root, _name, _parent, _parts, _suffix, _stem, _suffixes:
    attribute(_PATHS, _reader.__name__[1:], _on_text(_reader))
attribute(_PATHS, "anchor", _on_text(_root))
for _method in _with_name, _with_suffix, _with_stem, _relative_to, _is_absolute:
    method(_PATHS, _method.__name__[1:])(_on_text(_method))
