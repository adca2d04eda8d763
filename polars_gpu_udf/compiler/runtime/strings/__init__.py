"""Text, bytes and regular expressions."""
