"""Settings: their defaults, their environment variables, and `Config`."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, get_args

from polars_gpu_udf.errors import UsageError

Engine = Literal["auto", "gpu", "cpu", "python"]


@functools.cache
def _memory() -> int:
    """The bytes of RAM that this process may use."""
    sizes = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes, default=8 * 2**30)


@dataclass(frozen=True)
class Settings:
    """The settings as one query sees them. `Config` describes them."""

    engine: Engine = "auto"
    device: int | None = None
    cache: bool = True
    cache_dir: Path | None = None
    cache_limit: int = 256 * 2**20
    pinned_limit: int = _memory() // 4
    loop_limit: int = 2**32
    native: bool = True
    progress: bool = True

    @property
    def cache_folder(self) -> Path:
        if self.cache_dir is not None:
            return self.cache_dir
        usual = {"darwin": "Library/Caches", "win32": "AppData/Local"}.get(sys.platform, ".cache")
        home = os.path.expanduser("~")
        return Path(os.environ.get("XDG_CACHE_HOME") or Path(home, usual), "polars-gpu-udf")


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
    "cache_dir": _folder,
    **dict.fromkeys(("cache", "native", "progress"), _flag),
    **dict.fromkeys(("device", "cache_limit", "pinned_limit", "loop_limit"), _count),
}
_VARIABLES = {field.name: f"POLARS_GPU_UDF_{field.name.upper()}" for field in fields(Settings)}
_chosen: dict[str, Any] = {}  # replaced, never changed, so that readers need no lock


def current() -> Settings:
    values = dict(_chosen)
    for name, variable in _VARIABLES.items():
        if name not in values and (text := os.environ.get(variable)):
            values[name] = _PARSERS[name](variable, text)
    return Settings(**values)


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


class Config:
    """Change settings for the whole process: from now on, or for a `with` block.

    A query reads them when it is planned. `None` returns a setting to its environment variable,
    `POLARS_GPU_UDF_<NAME>`, or else to its default.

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
        The bytes of pooled memory for results. The default is a quarter of RAM.
    loop_limit
        The loop iterations that compiled code may spend on one row. The default is 2**32.
    native
        With False, the Python runner serves even where the native one was built.
    progress
        With False, long calls show no progress in a terminal or notebook.

    Examples
    --------
    >>> with gu.Config(engine="cpu"):
    ...     pl.Series([1, 2]).gpu_udf.map(lambda x: x + 1).to_list()
    [2, 3]
    """

    def __init__(self, **options: Unpack[_Options]) -> None:
        global _chosen
        if unknown := set(options) - set(_PARSERS):
            raise UsageError(f"no setting `{min(unknown)}`; there are {', '.join(_VARIABLES)}")
        given = {k: _PARSERS[k](k, v) for k, v in options.items() if v is not None}
        self._previous = _chosen
        _chosen = {name: value for name, value in _chosen.items() if name not in options} | given

    def __enter__(self) -> Config:
        return self

    def __exit__(self, *exception: object) -> None:
        global _chosen
        _chosen = self._previous

    def __repr__(self) -> str:
        return repr(current()).replace("Settings", "Config", 1)
