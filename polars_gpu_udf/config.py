"""Settings: their defaults, their environment variables, and `Config`."""

from __future__ import annotations

import functools
import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, get_args

from polars_gpu_udf import limits
from polars_gpu_udf.errors import UsageError

Engine = Literal["auto", "gpu", "cpu", "python"]
Lists = Literal["series", "list"]


@dataclass(frozen=True)
class Settings:
    """The settings as one query sees them. `Config` describes them."""

    engine: Engine = "auto"
    device: int | None = None
    cache: bool = True
    cache_dir: Path | None = None
    cache_limit: int = 256 * 2**20
    pinned_limit: int = limits.memory() // 4
    loop_limit: int = 2**32
    native: bool = True
    progress: bool = True
    lists: Lists = "series"

    @property
    def cache_folder(self) -> Path:
        if self.cache_dir is not None:
            return self.cache_dir
        import platformdirs

        folder = platformdirs.user_cache_path("polars-gpu-udf", appauthor=False)
        if folder.is_absolute():
            return folder
        return Path(tempfile.gettempdir(), f"polars-gpu-udf-{os.getuid()}")  # there is no home


def choice(name: str, value: Any, allowed: tuple[str, ...]) -> Any:
    if not isinstance(value, str) or value not in allowed:
        raise UsageError(f"`{name}` must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def _flag(name: str, value: Any) -> bool:
    words = {"1": True, "true": True, "0": False, "false": False}
    if (parsed := words.get(str(value).lower())) is None:
        raise UsageError(f"`{name}` must be True or False (1 or 0), not {value!r}")
    return parsed


def _count(name: str, value: Any) -> int:
    if not str(value).isdecimal() or int(value) > 2**62:
        raise UsageError(f"`{name}` must be a whole number from 0 to 2**62, not {value!r}")
    return int(value)


def _folder(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"`{name}` must be the path of a folder, not {value!r}")
    return Path(value).expanduser().absolute()


_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "engine": lambda name, value: choice(name, value, get_args(Engine)),
    "lists": lambda name, value: choice(name, value, get_args(Lists)),
    "cache_dir": _folder,
    **dict.fromkeys(("cache", "native", "progress"), _flag),
    **dict.fromkeys(("device", "cache_limit", "pinned_limit", "loop_limit"), _count),
}
_VARIABLES = {field.name: f"POLARS_GPU_UDF_{field.name.upper()}" for field in fields(Settings)}
# Through `os.environ` itself, finding these unset would take a third of a hot call's planning.
_ENVIRONMENT, _KEYS = vars(os.environ)["_data"], [*map(os.environ.encodekey, _VARIABLES.values())]


@dataclass(eq=False)
class _Layer:
    """What one `Config` set. None stands for a setting that it gave back to the environment."""

    values: dict[str, Any]
    config: weakref.ref[Config]
    block: _Layer | None  # whose end takes it away: itself once entered, else the one around it


_lock = threading.RLock()
_layers: tuple[_Layer, ...] = ()  # oldest first; replaced, never changed, so readers need no lock
_blocks: ContextVar[tuple[_Layer, ...]] = ContextVar("blocks", default=())  # of this thread or task


def current() -> Settings:
    return _settle(_layers, _blocks.get(), *map(_ENVIRONMENT.get, _KEYS))


@functools.lru_cache(maxsize=16)
def _settle(layers: tuple[_Layer, ...], blocks: tuple[_Layer, ...], *variables: Any) -> Settings:
    """The variables' values are here only as part of the cache's key."""
    chosen: dict[str, Any] = {}
    for layer in sorted(layers, key=lambda layer: layer.block in blocks):
        chosen |= layer.values
    for name, variable in _VARIABLES.items():
        if chosen.get(name) is None and (text := os.environ.get(variable)):
            chosen[name] = _PARSERS[name](variable, text)
    return Settings(**{name: value for name, value in chosen.items() if value is not None})


def _push(layer: _Layer) -> None:
    """Neighbours that can only end together are merged, so that plain calls do not pile up."""
    global _layers
    with _lock:
        kept: list[_Layer] = []
        for old in _layers:
            if kept and kept[-1].block is old.block and kept[-1].config() is old.config() is None:
                old = _Layer(kept.pop().values | old.values, old.config, old.block)
            kept.append(old)
        _layers = (*kept, layer)


class _Options(TypedDict, total=False):
    engine: Engine | None
    device: int | None
    cache: bool | None
    cache_dir: str | os.PathLike[str] | None
    cache_limit: int | None
    pinned_limit: int | None
    loop_limit: int | None
    native: bool | None
    progress: bool | None
    lists: Lists | None


class Config:
    """Change settings for the whole process: from now on, or for a `with` block.

    A query reads them when it is planned. `None` returns a setting to its environment variable,
    `POLARS_GPU_UDF_<NAME>`, or else to its default. Where blocks overlap, each thread or task sees
    its own first, and the end of one leaves the others in force.

    Parameters
    ----------
    engine
        For calls that name none: "auto" (the default), "gpu", "cpu" or "python".
    device
        The GPU's number. By default the caller's current CUDA context serves, else GPU 0.
    cache
        With False, every query compiles afresh, and no cache is read, written or emptied.
    cache_dir
        The disk cache's folder. The default is `polars-gpu-udf` in the user's cache folder.
    cache_limit
        The disk cache's size in bytes. The default is 256 MiB.
    pinned_limit
        The bytes of pooled memory for results. Past it they go to ordinary memory, which is
        slower. The default is a quarter of RAM, or of the cgroup's limit.
    loop_limit
        The loop iterations that compiled code may spend on one row. The default is 2**32.
    native
        With False, Polars calls compiled code through Python, not as a plugin.
    progress
        With False, long calls show no progress in a terminal or notebook.
    lists
        For calls that name none: what a List value is, "series" (the default) or "list".

    Examples
    --------
    >>> with gu.Config(engine="cpu"):
    ...     pl.Series([1, 2]).gpu_udf.map(lambda x: x + 1).to_list()
    [2, 3]
    """

    def __init__(self, **options: Unpack[_Options]) -> None:
        if unknown := set(options) - set(_PARSERS):
            raise UsageError(f"no setting `{min(unknown)}`; there are {', '.join(_VARIABLES)}")
        values = {k: None if v is None else _PARSERS[k](k, v) for k, v in options.items()}
        around = next((block for block in reversed(_blocks.get()) if block in _layers), None)
        self._layer = _Layer(values, weakref.ref(self), around)
        _push(self._layer)

    def __enter__(self) -> Config:
        self._layer.block = self._layer
        if self._layer not in _layers:  # it is used a second time
            _push(self._layer)
        _blocks.set((*_blocks.get(), self._layer))
        return self

    def __exit__(self, *exception: object) -> None:
        global _layers
        _blocks.set(tuple(block for block in _blocks.get() if block is not self._layer))
        with _lock:
            _layers = tuple(layer for layer in _layers if layer.block is not self._layer)

    def __repr__(self) -> str:
        return repr(current()).replace("Settings", "Config", 1)
