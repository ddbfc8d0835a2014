"""Finds the values in answers and writes that nothing in the conversation supports."""
