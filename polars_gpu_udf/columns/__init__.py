"""Arrow buffers in and out. This package knows layouts, and nothing about engines."""
