"""Compares tool calls by meaning: SQL by its syntax tree, commands by their words, searches by their terms."""
