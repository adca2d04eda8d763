"""Python's protocols, each asking its operands in the order that Python does."""
