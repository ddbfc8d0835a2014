"""Trains a failure predictor for each service and family from a team's own labels, and applies it."""
