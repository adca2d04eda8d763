"""From a kernel to machine code. A worker process does this too, so it must not import Polars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from polars_gpu_udf.cache import disk, toolchain
from polars_gpu_udf.compiler.backend import first_use

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.ir.code import Kernel
    from polars_gpu_udf.compiler.ir.externals import DeviceCode


class Binary(NamedTuple):
    code: bytes  # a cubin, or an object file for the host
    ptx: str = ""

    def packed(self) -> bytes:
        return len(self.code).to_bytes(8, "little") + self.code + self.ptx.encode()

    @classmethod
    def unpacked(cls, data: bytes) -> Binary:
        end = 8 + int.from_bytes(data[:8], "little")
        return cls(data[8:end], data[end:].decode())


def is_gpu(target: str) -> bool:
    return target.startswith("sm_")


def routines_digest(kernel: Kernel) -> str:
    from polars_gpu_udf.cache import routines

    return disk.key_of(*map(routines.fingerprint, routines.used_by(kernel)))


def key_of(digest: str, routines: str, target: str) -> str:
    """From the digests of a program and of its routines."""
    return disk.key_of(digest, routines, target, toolchain.of_kernels(gpu=is_gpu(target)))


def build(kernel: Kernel, target: str, externals: Sequence[DeviceCode] = ()) -> Binary:
    from polars_gpu_udf.cache import routines

    if not is_gpu(target):
        with first_use.lock:
            from polars_gpu_udf.compiler.backend import cpu

        return Binary(cpu.compile_kernel(kernel, routines.modules_for(kernel, gpu=False)))
    with first_use.lock:
        from polars_gpu_udf.compiler.backend import toolkit

        toolkit.load()
        from polars_gpu_udf.compiler.backend import cubin

    return Binary(*cubin.build(kernel, externals, routines.modules_for(kernel, gpu=True), target))
