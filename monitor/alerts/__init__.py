"""Alerts in the store: queries, resolution, critical-check alerts and webhook delivery."""
