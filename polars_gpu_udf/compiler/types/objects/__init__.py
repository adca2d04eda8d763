"""None, classes, instances, functions and exceptions."""
