"""Renders HTML, CSV and display text for the pages, the reports and the terminal. It does not use the store."""
