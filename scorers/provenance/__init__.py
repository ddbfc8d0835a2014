"""Taint analysis for the prompt injection check: finds the text that a tool call's values and motive came from."""
