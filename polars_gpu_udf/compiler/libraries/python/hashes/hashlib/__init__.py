"""`hashlib`: MD5, SHA-1, SHA-2 and BLAKE2."""

from polars_gpu_udf.compiler.libraries.python.hashes.hashlib import constructors  # noqa: F401
