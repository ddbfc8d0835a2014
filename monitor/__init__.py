"""Monitoring of scored runs: alerts, the review queue and judge calibration."""
