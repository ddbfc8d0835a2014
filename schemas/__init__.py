"""The data models and config models that all other packages share. This package does no I/O."""
