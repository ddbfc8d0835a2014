"""Which traces are a person's. Search and erasure share this definition."""
