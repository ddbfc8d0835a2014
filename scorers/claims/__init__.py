"""Reads the actions that an answer claims, and compares them with the calls."""
