"""Lists, tuples, ranges, dicts, sets and iterators."""
