"""Data types and text utilities shared by all redaction layers."""
