"""Explains a failure: what changed between two versions, and what failing runs share that passing ones do not."""
