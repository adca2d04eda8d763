"""The functions of `os.path` that only work on text."""

from __future__ import annotations

import functools
import os
import posixpath
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.runtime.formatting import locations as rt
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_stands_for = functools.partial(function, inlined=True)


@function(os.fspath)
def fspath(t: Translator, /, path: Value) -> Value:
    if path.cls is str:
        return path
    t.throw_if(path.actual in (bool, int, float), TypeError)
    text = dispatch.special(t, path, "__fspath__", "a path as text")
    return t.cases(lambda variant: variant if variant.cls is str else t.give_up(), text)


@operation()
def path_text(t: Translator, path: Value, /) -> Value:
    return fspath(t, path)


@operation()
def normal_path(t: Translator, path: Value, climbs: Value, /) -> Value:
    at, size = strings.text(t, path).span
    out = t.allocate(size + 1)
    end = t.call(rt.normalise_path, out, at, size, kinds.known(climbs))
    return strings.make(t, *binary.written(t, out, end).parts)


@_stands_for(posixpath.normpath)
def normpath(path: Any) -> Any:
    if "\0" in (path := path_text(path)):  # some versions stop there
        kernel.give_up()
    return normal_path(path, True)


@_stands_for(posixpath.isabs)
def isabs(s: Any) -> Any:
    return path_text(s).startswith("/")


@_stands_for(posixpath.join)
def join(a: Any, /, *others: Any) -> Any:
    path = path_text(a)
    for other in others:
        if (part := path_text(other)).startswith("/"):
            path = part
        else:
            path = path + ("/" if path and not path.endswith("/") else "") + part
    return path


@_stands_for(posixpath.basename)
def basename(p: Any) -> Any:
    return path_text(p).rpartition("/")[2]


@_stands_for(posixpath.dirname)
def dirname(p: Any) -> Any:
    folder = path_text(p).removesuffix(basename(p))
    return folder.rstrip("/") or folder


@_stands_for(posixpath.split)
def split(p: Any) -> Any:
    return dirname(p), basename(p)


@_stands_for(posixpath.splitext)
def splitext(p: Any) -> Any:
    path = path_text(p)
    stem, dot, ending = basename(path).lstrip(".").rpartition(".")
    extension = dot + ending if stem else ""
    return path.removesuffix(extension), extension


@_stands_for(posixpath.commonprefix)
def commonprefix(m: Any, /) -> Any:
    if not m:
        return ""
    kernel.reversible(m)
    paths = [path_text(path) for path in m]
    first, size = min(paths), 0
    for ours, theirs in zip(first, max(paths)):  # noqa: B905
        if ours != theirs:
            break
        size += 1
    return first[:size]
