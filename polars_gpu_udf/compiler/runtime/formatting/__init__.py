"""Writing and reading numbers, JSON, URLs and addresses."""
