"""The program of a process that builds kernels for its parent, and the messages between the two.

It ends the moment that its input closes, so it cannot outlive a parent that is killed.
"""

from __future__ import annotations

import importlib.util
import marshal
import os
import queue
import sys
import threading
from typing import IO, Any

BUILT, FAILED, FOREIGN = "built", "failed", "foreign"


def send(stream: IO[bytes], message: Any) -> None:
    """The streams have no buffers, whose locks a fork could leave held."""
    data = marshal.dumps(message)
    rest = memoryview(len(data).to_bytes(8, "little") + data)
    while rest:
        rest = rest[stream.write(rest) :]


def _read(stream: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (more := stream.read(size - len(data))):
            raise EOFError
        data += more
    return data


def receive(stream: IO[bytes]) -> Any:
    return marshal.loads(_read(stream, int.from_bytes(_read(stream, 8), "little")))


def _listen(stream: IO[bytes], orders: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            orders.put(receive(stream))
    finally:
        os._exit(0)


def _enter_package() -> None:
    """Make its modules importable without running its `__init__`, which imports Polars."""
    start = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
    spec = importlib.util.spec_from_file_location("polars_gpu_udf", start)
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def _answer(
    key: str, digest: str, listing: Any, target: str, folder: str
) -> tuple[str, bytes | str]:
    from polars_gpu_udf import config
    from polars_gpu_udf.cache import building, listings

    try:
        kernel = listings.restored(listing)
        if building.key_of(digest, building.routines_digest(kernel), target) != key:
            return FOREIGN, "the installation has changed since this process began"
        with config.Config(cache=True, cache_dir=folder):
            return BUILT, building.build(kernel, target).packed()
    except Exception as error:
        return FAILED, f"{type(error).__name__}: {error}"


def main() -> None:
    with open(0, "rb", 0) as incoming, open(os.dup(1), "wb", 0) as outgoing:
        os.dup2(2, 1)  # nothing that a compiler prints may pass for a message
        orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(incoming, orders), daemon=True).start()
        sys.path[:] = orders.get()
        _enter_package()
        for module in (
            "cache.routines",
            "cache.listings",
            "compiler.backend.cpu",
        ):  # while the parent translates
            importlib.import_module(f"polars_gpu_udf.{module}")
        send(outgoing, None)
        while True:
            send(outgoing, _answer(*orders.get()))


if __name__ == "__main__":
    main()
