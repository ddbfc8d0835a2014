"""The sampling policy."""

from tracesieve.collector.sampling.description import describe_policy
from tracesieve.collector.sampling.sampler import Sampler, hash_to_unit_interval
from tracesieve.collector.sampling.upstream import get_upstream_probability

__all__ = ["Sampler", "describe_policy", "get_upstream_probability", "hash_to_unit_interval"]
