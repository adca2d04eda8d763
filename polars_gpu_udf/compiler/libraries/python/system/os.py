"""The environment's variables, as they are when a query is planned."""

from __future__ import annotations

import os
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface.registration import method, special_method
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Value, const

FROM_BYTECODE = ("os:getenv",)

_ENVIRON = os._Environ


def _variable(environ: Any, name: Any) -> Any:
    try:
        return environ[name]
    except KeyError:
        return MISSING
    except (TypeError, ValueError):
        return NotImplemented


def _look_up(t: Translator, environ: Value, key: Value) -> Value | None:
    """For a name that is not a union."""
    name = kinds.known(key, "the name of an environment variable")
    if isinstance(environ.kind, Captured) and kinds.is_scalar(name):
        found = t.capture(_variable, environ.kind, name)
        if not found.is_(kinds.NOT_IMPLEMENTED):
            return None if found.is_(const(MISSING)) else found
    raise Unsupported(f"{kinds.describe(key)} as the name of an environment variable")


@method(_ENVIRON, splits=False)
def get(t: Translator, environ: Value, /, key: Value, default: Value = NONE) -> Value:
    return t.cases(lambda name: _look_up(t, environ, name) or default, key)


@special_method(_ENVIRON, "__getitem__")
def _item(t: Translator, environ: Value, key: Value) -> Value:
    return t.cases(lambda name: _look_up(t, environ, name) or t.throw(KeyError), key)


@special_method(_ENVIRON, "__contains__")
def _contains(t: Translator, environ: Value, key: Value) -> Value:
    return t.cases(lambda name: const(_look_up(t, environ, name) is not None), key)
