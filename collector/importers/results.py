"""What reading a file produces."""

from dataclasses import dataclass

from tracesieve.collector.otlp import Encoding, Signal


@dataclass(slots=True)
class FileRequest:
    """An OTLP request from a file. `location` is the line that it starts on, such as `line 3`, or empty."""

    signal: Signal
    encoding: Encoding
    body: bytes
    location: str = ""


@dataclass(slots=True)
class FileProblem:
    """A part of a file that could not be read. `message` contains no trace content."""

    message: str
    location: str = ""


class UnknownFormatError(Exception):
    """No part of the file is in a supported format."""


class InvalidRecordError(Exception):
    """A record of a supported format lacks a required field. The message contains no trace content."""
