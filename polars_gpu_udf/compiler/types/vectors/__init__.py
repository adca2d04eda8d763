"""Typed one-dimensional vectors, which Polars' Series and NumPy's arrays both are.

This is the machinery. The libraries' own rules are in `libraries.polars` and `libraries.numpy`,
which import it when a function first needs them.
"""
