"""The runner as an expression plugin, whose side in C is `csrc/plugin.c`.

This relies on Polars' optimiser, and `tests/polars_compat/test_optimiser.py` pins it.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from polars.plugins import register_plugin_function

from polars_gpu_udf.polars_compat.callbacks import Callback

_ELEMENT = pl.element()
_VALUE, _FAILED = _ELEMENT.struct.field("value"), _ELEMENT.struct.field("failed")
_WHEN_FAILED = pl.when(_FAILED)
_LIST_IF_FAILED = _WHEN_FAILED.then(pl.concat_list(_FAILED))  # `list.eval` skips a null


def _call(library: Path, name: str, args: Sequence[pl.Expr], **options: str) -> pl.Expr:
    return register_plugin_function(
        plugin_path=str(library),
        function_name=name,
        args=args,
        kwargs=options,
        is_elementwise=True,
        use_abs_path=True,
    )


def serial(library: Path, column: pl.Expr) -> pl.Expr:
    """A new number each time that it is computed."""
    return _call(library, "serial", [column])


def run(library: Path, args: Sequence[pl.Expr], token: int, use: int, raises: Callback) -> pl.Expr:
    """Polars calls Python only for a batch that has failed, to raise its error.

    `arr.eval` is there to name the plugin's result, so that it can be used twice and run once.
    `struct.with_fields` would do that too, but would stop `when` from holding rows back. The
    callback goes through `reduce`, since for a `map_batches` anywhere in an expression, streaming
    hands every batch to another thread. `list.get` has the effect of the guard in `callbacks`.
    """
    raiser = pl.reduce(raises, [_ELEMENT, _ELEMENT], return_dtype=pl.Null)
    raised = _LIST_IF_FAILED.list.eval(raiser).list.get(0)
    pairs = _call(library, "run", args, job=f"token={token},{use};")
    return _call(library, "unwrap", [pairs.arr.eval(_WHEN_FAILED.then(raised).otherwise(_VALUE))])
