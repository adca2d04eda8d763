"""Emitting a kernel's code: its loop over rows, its control flow and its memory."""
