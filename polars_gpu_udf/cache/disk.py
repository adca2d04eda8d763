"""The disk tier: a file for each kernel or translation, which processes may share.

An entry is a SHA-256 of its key and content, then the content. Whatever fails that check is a miss.
`cuda.core` has a file cache, but the CPU engine needs one where no CUDA package is installed.
"""

import contextlib
import errno
import hashlib
import json
import logging
import os
import stat
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

KERNEL, NOTE, _PARTIAL = ".kernel", ".note", ".kernel-partial"  # a note is any other entry
_ABANDONED_AFTER = 3600  # seconds, for the file of a writer that was killed
_COUNT_AFTER = 10  # seconds, since other processes add to a folder too
_sizes: dict[Path, tuple[int, float]] = {}  # at most, and when the files were last counted
_warned: set[Path] = set()
_log = logging.getLogger("polars_gpu_udf")


def key_of(*facts: str) -> str:
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _distrust(status: os.stat_result) -> str | None:
    """An entry is machine code, so only this user or root may have been able to write it."""
    if not hasattr(os, "geteuid"):
        return None
    if status.st_uid not in (0, os.geteuid()):
        return f"it belongs to user {status.st_uid}, who is neither root nor this user"
    return "others can write to it" if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) else None


def _warn_once(folder: Path, message: str) -> None:
    if folder not in _warned:
        _warned.add(folder)
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def load(folder: Path, key: str, suffix: str = KERNEL) -> bytes:
    """An entry's content. The reason for a miss is the `strerror` of an `OSError`."""
    path = folder / f"{key}{suffix}"
    with path.open("rb") as file:
        if reason := _distrust(os.fstat(file.fileno())):
            raise PermissionError(errno.EPERM, reason)
        data = file.read()
    if data[:32] != _checksum(key, data[32:]):
        raise OSError(errno.EBADMSG, "it is damaged")
    with contextlib.suppress(OSError):
        os.utime(path)  # so that eviction spares what is in use
    return data[32:]


def read(folder: Path, key: str) -> bytes | None:
    """As `load`, but a miss is None, and the user hears of one that they could have avoided."""
    try:
        return load(folder, key)
    except PermissionError as error:
        _log.info("the entry in %s is refused: %s", folder, error.strerror)
        _warn_once(
            folder,
            f"gpu_udf cannot use an entry of its disk cache in {folder} ({error.strerror}), so it "
            "compiles afresh. To share one, build it as root and run `chmod -R a+rX,go-w` on it",
        )
    except OSError as error:
        new = "the function, its dtypes, the target or the compilers are new to it"
        reason = new if isinstance(error, FileNotFoundError) else error.strerror
        _log.info("a miss in the disk cache in %s: %s", folder, reason)
    return None


def store(
    folder: Path,
    key: str,
    content: bytes,
    limit: int,
    suffix: str = KERNEL,
    *,
    private: bool = True,
) -> None:
    """Add an entry, whole or not at all, and keep the folder within `limit`."""
    folder.mkdir(mode=0o700 if private else 0o755, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(_checksum(key, content) + content)
        if not private:
            os.chmod(partial, 0o644)
        os.replace(partial, folder / f"{key}{suffix}")
    finally:
        Path(partial).unlink(missing_ok=True)
    size, counted = _sizes.get(folder, (limit, 0.0))
    _sizes[folder] = size + len(content) + 32, counted
    if _sizes[folder][0] > limit or time.monotonic() > counted + _COUNT_AFTER:
        shrink(folder, limit)


def load_note(folder: Path, key: str) -> Any:
    """A small entry of JSON, or None."""
    with contextlib.suppress(OSError):
        return json.loads(load(folder, key, NOTE))
    return None


def store_note(folder: Path, key: str, note: Any, limit: int) -> None:
    """A failure is silent, since the kernel's own entry will tell of it."""
    with contextlib.suppress(OSError):
        store(folder, key, json.dumps(note).encode(), limit, NOTE)


def write(folder: Path, key: str, content: bytes, limit: int) -> None:
    """As `store`, but a failure is a warning."""
    try:
        store(folder, key, content, limit)
    except OSError as error:
        _warn_once(
            folder,
            f"gpu_udf cannot write to its disk cache in {folder} ({error.strerror}), so each "
            "process will compile afresh. Choose another with `Config(cache_dir=...)`",
        )


def entries(folder: Path, *suffixes: str) -> list[tuple[float, int, str]]:
    """The time of last use, the size and the path of each, newest first."""
    found = []
    with contextlib.suppress(OSError), os.scandir(folder) as files:
        for file in files:
            if file.name.endswith(suffixes) and (
                _PARTIAL in suffixes or file.name[64:] in suffixes
            ):
                with contextlib.suppress(OSError):  # another process may have removed it
                    found.append((file.stat().st_mtime, file.stat().st_size, file.path))
    return sorted(found, reverse=True)


def shrink(folder: Path, limit: int) -> None:
    """Remove the entries used longest ago, until the rest fit. Other files are left alone."""
    doomed = [
        p for used, _, p in entries(folder, _PARTIAL) if used < time.time() - _ABANDONED_AFTER
    ]
    total = 0
    for _, size, path in entries(folder, KERNEL, NOTE):
        total += max(size, 1)
        doomed += [path] * (total > limit)
    for path in doomed:
        with contextlib.suppress(OSError):
            os.unlink(path)
    _sizes[folder] = total, time.monotonic()
