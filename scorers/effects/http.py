"""Classifies HTTP requests by their method."""

from tracesieve.scorers.effects.model import EffectKind, Operation
from tracesieve.scorers.effects.shell_rules import Invocation

KINDS_BY_METHOD: dict[str, EffectKind] = {
    "get": "read",
    "head": "read",
    "options": "read",
    "post": "write",
    "put": "write",
    "patch": "write",
    "delete": "destructive",
}
_BODY_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json", "-F", "--form", "-T")
_OUTPUT_OPTIONS = ("-o", "--output", "-c", "--cookie-jar", "-D", "--dump-header")


def classify_request(method: str, urls: tuple[str, ...]) -> Operation:
    """Return the operation of a request with the HTTP `method`, in any case, to `urls`."""
    return Operation(KINDS_BY_METHOD.get(method.lower(), "unknown"), f"http {method.lower()}", urls)


def classify_curl(invocation: Invocation) -> Operation:
    """Return the operation of a `curl` command."""
    options = invocation.options
    has_body = any(option in _BODY_OPTIONS or option.startswith(("--data", "--form", "--upload")) for option in options)
    default_method = "post" if has_body and "-G" not in options and "--get" not in options else "get"
    methods = invocation.get_values("-X", "--request") or [default_method]
    operation = classify_request(methods[-1], tuple(invocation.operands))
    if operation.kind != "read":
        return operation
    output_paths = tuple(path for path in invocation.get_values(*_OUTPUT_OPTIONS) if path not in ("-", "/dev/null"))
    if output_paths or "-O" in options or "--remote-name" in options:
        return Operation("write", "download", output_paths)
    return Operation("unknown", "curl") if "-K" in options or "--config" in options else operation
