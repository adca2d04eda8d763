"""How much memory this process may use."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def _limit_files(root: Path) -> Iterator[Path]:
    """A cgroup's limit may be on the process's own group or on any of its parents."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            mount, name = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        own = PurePosixPath(group.lstrip("/"))
        yield from (root / mount / folder / name for folder in (own, *own.parents))


def memory(root: Path = Path("/")) -> int:
    """The bytes of RAM, or the tightest limit of the process's cgroups."""
    sizes = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(ValueError, OSError):
        for file in _limit_files(root):
            with contextlib.suppress(ValueError, OSError):  # it says "max", or is not mounted
                sizes.append(int(file.read_text()))
    return min(sizes, default=8 * 2**30)
