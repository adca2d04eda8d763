"""`bool`, `int` and `float`."""
