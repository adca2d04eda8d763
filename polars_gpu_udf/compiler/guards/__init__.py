"""What a kernel assumes of the world outside its function, and checking that again."""
