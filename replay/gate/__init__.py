"""The release gate, which compares the results of a candidate with those of a baseline."""
