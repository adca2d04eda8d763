"""Calling the function itself: for one that does not compile, and for flagged rows."""
