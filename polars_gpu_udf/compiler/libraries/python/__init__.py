"""Python's standard library, by subject."""
