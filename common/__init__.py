"""Utilities that every package may use. This package imports no other project package."""
