"""The runner: C that feeds columns to a kernel, on a GPU or the host, without taking the GIL."""
