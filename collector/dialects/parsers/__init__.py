"""Parsers for attribute values. Their formats depend on the provider or framework, not on the dialect."""
