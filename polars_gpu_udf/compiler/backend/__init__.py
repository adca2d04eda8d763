"""Kernels to machine code. Only this package imports the compilers, and only on a miss.

`lowering` turns a kernel into LLVM IR, and `routines` does the same for a runtime routine. `cpu`
makes an object file of the two, and `cubin` a cubin, by way of `gpu`, `cpp` and `linker`.
Import any of those only with `first_use.lock` held.
"""
