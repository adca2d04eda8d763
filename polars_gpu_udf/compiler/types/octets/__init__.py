"""`bytes`, and the encodings of text."""
