"""Python's side of the runner: the C in `csrc/`, which feeds kernels without the GIL."""
