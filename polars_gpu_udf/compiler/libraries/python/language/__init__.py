"""Built-in functions, and the modules that extend the language."""
