"""Receives OTLP requests, stores their redacted records, and assembles, scores, samples and forwards the runs."""
