"""`localcontext`, with constants for its precision and its rounding.

Inside its block, the environment's `CONTEXT` holds the `Context` and those two.
"""

from __future__ import annotations

import decimal
from collections.abc import Hashable
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.translator import CONTEXT, Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.libraries.python.numbers.decimal.context import (
    ROUNDINGS,
    local_settings,
)
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Value, const, known
from polars_gpu_udf.compiler.values.objects import Internal


@dataclass(frozen=True)
class Manager(Internal):
    """It copies the context that there is when it is made."""

    outer: Value
    settings: dict[str, Value]
    unused: Hashable  # a key of the environment. A second block would get the first one's changes.


class Context(Internal):
    """What `as` names."""


def _checked(name: str, value: Value) -> Value:
    if name not in ("prec", "rounding"):
        raise Unsupported(f"setting `{name}` of a decimal context")
    setting = known(value, f"`{name}`")
    is_precision = type(setting) is int and 1 <= setting <= decimal.MAX_PREC
    if not (is_precision if name == "prec" else type(setting) is str and setting in ROUNDINGS):
        raise Unsupported(f"{setting!r} for `{name}`")
    return value


def _switch(t: Translator, context: Value) -> Value:
    t.effects.write([CONTEXT])
    t.env[CONTEXT] = context
    return NONE


@function(decimal.localcontext, folds=False, splits=False)
def localcontext(t: Translator, /, **changes: Value) -> Value:
    settings = local_settings(t) | {name: _checked(name, value) for name, value in changes.items()}
    t.env[unused := t.site("localcontext")] = TRUE
    return const(Manager(t.env[CONTEXT], settings, unused))


@method(Manager, "__enter__")
def _enter(t: Translator, manager: Value) -> Value:
    made, context = known(manager), const(Context())
    is_fresh, t.env[made.unused] = t.env.get(made.unused, NONE).is_(TRUE), FALSE
    if made.outer.parts or not (is_fresh and t.env[CONTEXT].is_(made.outer)):
        raise Unsupported("a `localcontext` that is kept for later")
    _switch(t, kinds.pack(context, *made.settings.values()))
    return context


method(Manager, "__exit__")(lambda t, manager, *error: _switch(t, known(manager).outer))


@hooks.set_attribute.register(Context)
def _set(t: Translator, context: Value, name: str, value: Value) -> Value:
    current = t.env[CONTEXT]
    if current.is_(NONE) or not current.items[0].is_(context):
        raise Unsupported("changing a decimal context outside its own block", Reason.CHANGE)
    settings = local_settings(t) | {name: _checked(name, value)}
    return _switch(t, kinds.pack(context, *settings.values()))
