"""Coding agents, which report their work as a stream of log events, and optionally as spans."""
