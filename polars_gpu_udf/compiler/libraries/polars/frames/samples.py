"""Polars' own expression for one of ours, with a sample in place of each value that varies.

Polars then says what its name and dtype are, and whether it would raise for any rows.
"""

from __future__ import annotations

import functools
import operator as op
import warnings
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.libraries.polars import conversions, dtypes
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import is_expression, parts_of
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Table
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_ROWS = 2  # one would be broadcast
_NAMING = "alias", "exclude", "pl.col", "pl.exclude"  # no sample will do for a name
_POLARS_ERRORS = Exception, pl.exceptions.PanicException


def _of_argument(t: Translator, value: Value) -> Any:
    if is_expression(value):
        return of_expression(t, value)
    if (dtype := dtypes.if_known(t, value)) is not None:
        return dtype
    if value.cls is tuple and isinstance(value.kind, kinds.Unrolled):
        return [_of_argument(t, item) for item in value.items]
    if value.cls is dict:
        keys = map(kinds.known, containers.known_keys(value))
        return {key: _of_argument(t, item) for key, item in zip(keys, value.items, strict=True)}
    if value.cls is pl.Series or core.is_vector(value):
        series = series_of(t, value)
        name = core.kind_of(series).name if value.cls is pl.Series else "literal"
        dtype = values.polars_dtype(t, core.dtype_of(series))
        return pl.Series(conversions.UNKNOWN_NAME if name is None else name, dtype=dtype).clear(
            _ROWS
        )
    if value.cls in (list, set, frozenset):
        return []
    return conversions.sample_of(value.kind)


def _require_constants(t: Translator, value: Value) -> None:
    if isinstance(value.kind, kinds.Unrolled):
        for item in value.items:
            _require_constants(t, item)
    elif value.cls is str:
        arguments.name_in(t, value)
    elif value.cls in (list, tuple, set, frozenset):
        t.want_names()
        raise Unsupported("a list of names that are not constants", Reason.NOT_CONSTANT)


def of_expression(t: Translator, expression: Value) -> Any:
    call, args, named = parts_of(expression)
    if call in _NAMING or call.startswith(("name.", "struct.")):
        for value in (*args, *named.values()):
            _require_constants(t, value)
    given = [_of_argument(t, value) for value in args]
    options = {name: _of_argument(t, value) for name, value in named.items()}
    if call == "get":  # whatever row it asks for, the sample may lack
        given[1:] = [0]
    try:
        if call.startswith("__"):
            return getattr(op, call)(*given)
        owner: Any = pl if call.startswith("pl.") else given.pop(0)
        path = call.removeprefix("pl.").split(".")
        with warnings.catch_warnings(action="error"):
            return functools.reduce(getattr, path, owner)(*given, **options)
    except _POLARS_ERRORS as error:
        raise Unsupported(f"an expression that Polars refuses ({_first_line(error)})") from None


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def nulls_like(t: Translator, table: Table) -> pl.DataFrame:
    """Nulls fit any dtype and any cast."""
    schema = {name: table.dtype(t, name) or pl.Object for name in table.columns}
    return pl.DataFrame(schema=schema).clear(_ROWS)


def outcome(t: Translator, table: Table, sample: pl.Expr) -> pl.Schema:
    try:
        with warnings.catch_warnings(action="error"):
            return pl.Schema(nulls_like(t, table).select(sample).schema)
    except _POLARS_ERRORS as error:
        for name in table.columns.keys() & sample.meta.root_names():
            table.series(t, name)  # if it is unreadable, that is the reason
        raise Unsupported(f"an expression that Polars refuses ({_first_line(error)})") from None
