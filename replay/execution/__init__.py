"""Runs one trial of a fixture: simulates the tools, drives the agent and grades the result."""
