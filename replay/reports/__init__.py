"""Formats evaluation results and gate verdicts for the terminal, Markdown and JUnit XML."""
