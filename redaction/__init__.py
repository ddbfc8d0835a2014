"""Detect personal data and secrets in text, and replace them with keyed pseudonyms.

Each layer imports only from the layers after it: `exporter`, `redactor`, `pipeline`, `recognizers`, `names`, `core`.
"""

from tracesieve.redaction.core.matches import Finding, RedactionError
from tracesieve.redaction.key import load_key
from tracesieve.redaction.redactor import Redactor

__all__ = ["Finding", "RedactionError", "Redactor", "load_key"]
