"""Connections to ClickHouse: embedded in this process, or on a server."""
