"""Digests and checksums."""
