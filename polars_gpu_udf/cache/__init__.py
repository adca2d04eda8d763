"""The caches: translations in memory, then machine code in memory and on disk."""
