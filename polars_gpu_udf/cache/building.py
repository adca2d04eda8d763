"""From a kernel to machine code. A worker process does this too, so it must not import Polars."""

from __future__ import annotations

from typing import Any, NamedTuple

from polars_gpu_udf.cache import disk, routines, toolchain
from polars_gpu_udf.compiler.backend import first_use
from polars_gpu_udf.compiler.ir.code import Kernel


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


def key_of(digest: str, kernel: Kernel, target: str) -> str:
    called = map(routines.fingerprint, routines.used_by(kernel))
    return disk.key_of(digest, target, toolchain.of_kernels(gpu=is_gpu(target)), *called)


def build(program: Any, target: str) -> Binary:
    if not is_gpu(target):
        with first_use.lock:
            from polars_gpu_udf.compiler.backend import cpu

        library = routines.modules_for(program.kernel, gpu=False)
        return Binary(cpu.compile_kernel(program.kernel, library))
    with first_use.lock:
        from polars_gpu_udf.compiler.backend import toolkit

        toolkit.load()
        from polars_gpu_udf.compiler.backend import cubin

    return Binary(*cubin.build(program, routines.modules_for(program.kernel, gpu=True), target))
