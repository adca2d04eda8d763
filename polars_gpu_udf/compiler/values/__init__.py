"""What the compiler knows about a Python value."""
