"""`logging`, where it does nothing: a message at a level that is disabled.

Its functions stay captured objects, so one that has something to say is refused like any other.
"""

from __future__ import annotations

import functools
import inspect
import logging
import types
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Value, const

_LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "exception": logging.ERROR,
    "critical": logging.CRITICAL,
}
_DECIDING = "isEnabledFor", "getEffectiveLevel", "log", *_LEVELS


def _is_genuine(function: Any, name: str) -> bool:
    is_python = type(function) is types.FunctionType
    return is_python and (origins.of(function), function.__code__.co_name) == ("logging", name)


def _is_enabled(logger: Any, level: int) -> Any:
    """`MISSING` if a subclass or a patch may have a say."""
    cls = type(logger)
    is_plain = cls in (logging.Logger, logging.RootLogger) and all(
        name not in vars(logger) and _is_genuine(getattr(cls, name), name) for name in _DECIDING
    )
    return bool(logger.isEnabledFor(level)) if is_plain else MISSING


def _enabled(t: Translator, logger: Value, level: Value) -> bool | None:
    if not isinstance(logger.kind, Captured) or (number := static(level, int)) is None:
        return None
    enabled = t.reads.get(_is_enabled, logger.kind, number)
    return None if enabled is MISSING else bool(enabled)


def _relied_on(t: Translator, result: Value) -> Value:
    """Keep a branch that runs in the interpreter from changing a level under the kernel."""
    if t.interference:
        t.interference.consulted.add("logging")
    return result


def _configured_root() -> Any:
    """Without a handler, the module's functions would add one. Its `exception` calls `error`."""
    is_ready = logging.root.handlers and _is_genuine(logging.error, "error")
    return logging.root if is_ready else MISSING


def _emit(name: str, t: Translator, given: Keywords) -> Value | None:
    logger = given.get("self") or t.capture(_configured_root)
    level = given.get("level") or const(_LEVELS[name])
    return _relied_on(t, NONE) if _enabled(t, logger, level) is False else None


def _test(t: Translator, given: Keywords) -> Value | None:
    enabled = _enabled(t, given["self"], given["level"])
    return None if enabled is None else _relied_on(t, const(enabled))


def _existing(name: str | None) -> Any:
    logger = logging.root.manager.loggerDict.get(name) if name else logging.root
    return logger if isinstance(logger, logging.Logger) and name != logging.root.name else MISSING


def _find(t: Translator, given: Keywords) -> Value | None:
    name = given.get("name", NONE)
    if not (name.is_(NONE) or static(name, str)):
        return None
    logger = t.capture(_existing, static(name, str))
    return None if logger.is_(const(MISSING)) else logger


def _register(owner: Any, name: str, serve: Callable[[Translator, Keywords], Value | None]) -> None:
    def call(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value | None:
        try:
            given = inspect.signature(function).bind(*args, **keywords).arguments
        except TypeError:
            return None
        return serve(t, given)

    if _is_genuine(function := getattr(owner, name), name):
        registration.generated(function)(call)


for _name in "log", *_LEVELS:
    for _owner in logging, logging.Logger:
        _register(_owner, _name, functools.partial(_emit, _name))
_register(logging.Logger, "isEnabledFor", _test)
_register(logging, "getLogger", _find)
