"""Recognizers for values with a known format. `base` defines the interface, and `registry` lists them in order."""
