"""Where kernels run: CUDA contexts, the host, and their memory. Only `driver` talks to CUDA."""
