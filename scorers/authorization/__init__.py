"""Decides whether the user asked for, or agreed to, a deletion."""
