"""Containers, and searching them."""
