"""`str`, and turning other values into text and back."""
