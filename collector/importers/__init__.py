"""Reads trace files of several formats, and converts them to OTLP requests.

To add a format, create a module with a `convert_record` function and list it in `file_reader.py`.
"""
