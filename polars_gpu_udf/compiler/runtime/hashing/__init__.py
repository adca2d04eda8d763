"""Hash tables and digests."""
