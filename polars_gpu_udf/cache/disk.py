"""The disk tier: a file for each kernel, which processes may share.

An entry is a SHA-256 of its key and content, then the content. Whatever fails that check is a miss.
`cuda.core` has a file cache, but the CPU engine needs one where no CUDA package is installed.
"""

import contextlib
import hashlib
import os
import stat
import tempfile
import time
import warnings
from pathlib import Path

from polars_gpu_udf.errors import FallbackWarning

_SUFFIX, _PARTIAL = ".kernel", ".kernel-partial"
_ABANDONED_AFTER = 3600  # seconds, for the file of a writer that was killed
_warned: set[Path] = set()


def key_of(*facts: str) -> str:
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _is_trusted(status: os.stat_result) -> bool:
    """An entry is machine code, so it must be one that only this user could have written."""
    if not hasattr(os, "geteuid"):
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def read(folder: Path, key: str) -> bytes | None:
    path = folder / f"{key}{_SUFFIX}"
    try:
        with path.open("rb") as file:
            data = file.read() if _is_trusted(os.fstat(file.fileno())) else b""
    except OSError:
        return None
    if data[:32] != _checksum(key, data[32:]):
        return None
    with contextlib.suppress(OSError):
        path.touch()  # so that eviction spares what is in use
    return data[32:]


def store(folder: Path, key: str, content: bytes, limit: int, *, private: bool = True) -> None:
    """Add an entry, whole or not at all, and keep the folder within `limit`."""
    folder.mkdir(mode=0o700 if private else 0o755, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(_checksum(key, content) + content)
        if not private:
            os.chmod(partial, 0o644)
        os.replace(partial, folder / f"{key}{_SUFFIX}")
    finally:
        Path(partial).unlink(missing_ok=True)
    shrink(folder, limit)


def write(folder: Path, key: str, content: bytes, limit: int) -> None:
    try:
        store(folder, key, content, limit)
    except OSError as error:
        if folder not in _warned:
            _warned.add(folder)
            warnings.warn(
                f"gpu_udf cannot write to its disk cache in {folder} ({error.strerror}), so each "
                "process will compile afresh. Choose another with `Config(cache_dir=...)`",
                FallbackWarning,
                stacklevel=1,
            )


def entries(folder: Path, suffix: str = _SUFFIX) -> list[tuple[float, int, Path]]:
    """The time of last use, the size and the path of each, newest first."""
    found = []
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{'?' * 64 if suffix == _SUFFIX else '*'}{suffix}"):
            with contextlib.suppress(OSError):  # another process may have removed it
                found.append((path.stat().st_mtime, path.stat().st_size, path))
    return sorted(found, reverse=True)


def shrink(folder: Path, limit: int) -> None:
    """Remove the entries used longest ago, until the rest fit. Other files are left alone."""
    doomed = [
        p for used, _, p in entries(folder, _PARTIAL) if used < time.time() - _ABANDONED_AFTER
    ]
    for _, size, path in entries(folder):
        limit -= max(size, 1)
        doomed += [path] * (limit < 0)
    for path in doomed:
        with contextlib.suppress(OSError):
            path.unlink()
