"""Backup and restore, in a format that embedded and remote stores can both write and read."""
