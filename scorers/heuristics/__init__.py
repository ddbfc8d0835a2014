"""Heuristics that classify messages and tool results, in English and Japanese."""
