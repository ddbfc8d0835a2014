"""Reads the probability with which an SDK or a Collector sampled a trace before it arrived."""

import re

# OpenTelemetry's consistent probability sampling compares a 56-bit randomness value with a 56-bit threshold.
_RANDOMNESS_HEX_DIGITS = 14
_RANDOMNESS_RANGE = 1 << 56
_OT_ENTRY_PATTERN = re.compile(r"(?:^|,)\s*ot=([^,]*)")
_THRESHOLD_PATTERN = re.compile(r"(?:^|;)th:([0-9a-f]{1,14})\s*(?:;|$)")
_RANDOMNESS_PATTERN = re.compile(r"(?:^|;)rv:([0-9a-f]{14})\s*(?:;|$)")


def get_upstream_probability(trace_id: str, trace_state: str) -> float:
    """Return the probability with which upstream samplers selected the trace.

    Args:
        trace_id: Provides the randomness value, unless `trace_state` has an explicit `ot=rv`.
        trace_state: The W3C `tracestate` value. The result is 1 if it has no `ot=th` threshold, or one that the trace
            could not have passed.
    """
    ot_entry = _OT_ENTRY_PATTERN.search(trace_state)
    if not ot_entry:
        return 1.0
    threshold_match = _THRESHOLD_PATTERN.search(ot_entry[1])
    if not threshold_match:
        return 1.0
    threshold = int(threshold_match[1].ljust(_RANDOMNESS_HEX_DIGITS, "0"), 16)
    randomness_match = _RANDOMNESS_PATTERN.search(ot_entry[1])
    randomness = int(randomness_match[1] if randomness_match else trace_id[-_RANDOMNESS_HEX_DIGITS:], 16)
    return (_RANDOMNESS_RANGE - threshold) / _RANDOMNESS_RANGE if randomness >= threshold else 1.0
