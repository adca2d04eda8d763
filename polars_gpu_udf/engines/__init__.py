"""Running a function over a batch: on the GPU, compiled on the CPU, or in the interpreter."""
