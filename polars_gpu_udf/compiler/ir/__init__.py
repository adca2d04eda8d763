"""Kernels as the back end receives them, and the ABI through which the runner feeds them."""
