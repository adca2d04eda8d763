"""Which library a thing is from, and which stand-in serves it."""
