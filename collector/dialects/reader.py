"""Extracts canonical fields from attributes, using the configured attribute names and all built-in dialects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, get_args

from tracesieve.collector.dialects.dialect import Dialect, FieldName, NodeKind, SpanFields
from tracesieve.collector.dialects.parsers.values import FlattenedAttributes, get_nested, parse_json, to_label, to_text
from tracesieve.collector.dialects.registry import BUILT_IN_DIALECTS
from tracesieve.schemas.config.attributes import AttributesConfig, SpanRule
from tracesieve.schemas.span import Attributes, Span

MAX_CACHED_KEY_COUNT = 256
# These describe a template, and are not among the flattened messages `gen_ai.prompt.*`.
_PROMPT_TEMPLATE_KEYS = ("gen_ai.prompt.name", "gen_ai.prompt.version", "gen_ai.prompt.variable")


@dataclass(slots=True)
class _ReadPlan:
    """The attributes to read from spans that have one particular sequence of attribute keys.

    Sources are in ascending order of precedence, so that a later one overwrites an earlier one.

    Attributes:
        direct_sources: Pairs of field name and attribute key.
        nested_sources: Triples of field name, attribute key and JSON path. If the path is None, the key is the prefix
            of flattened attributes.
        kind_sources: Pairs of attribute key and value-to-kind mapping, in descending order of precedence.
    """

    direct_sources: list[tuple[FieldName, str]] = field(default_factory=list)
    nested_sources: list[tuple[FieldName, str, list[str] | None]] = field(default_factory=list)
    kind_sources: list[tuple[str, Mapping[str, NodeKind]]] = field(default_factory=list)
    postprocessors: list[Callable[[Span, SpanFields], None]] = field(default_factory=list)


class SpanReader:
    """Reads canonical fields from spans, events and resources.

    A program emits few distinct sequences of attribute keys, so the dialects are searched once per sequence and the
    resulting plan is cached.
    """

    def __init__(self, config: AttributesConfig) -> None:
        custom_fields = {name: keys for name in get_args(FieldName) if (keys := getattr(config, name, ()))}
        # A configured `input` or `output` also takes precedence over a dialect's more specific message attributes.
        for name in ("input", "output"):
            if name in custom_fields:
                custom_fields[f"{name}_messages"] = custom_fields[name]
        self._dialects = [Dialect(fields=custom_fields), *sorted(BUILT_IN_DIALECTS, key=lambda dialect: dialect.rank)]
        self._postprocessors_by_operation = {
            operation: dialect.postprocess for dialect in self._dialects for operation in dialect.marker_operations
        }
        self._span_rules = config.spans
        self._get_cached_plan = lru_cache(maxsize=1024)(self._build_plan)

    def read_attributes(self, attributes: Attributes) -> SpanFields:
        """Return the fields in the attributes of a resource or an event."""
        return _extract_fields(self._get_plan(attributes), attributes)

    def read_span(self, span: Span) -> SpanFields:
        """Return the fields of a span, including `kind` if a dialect or a configured rule determines it."""
        attributes = span.attributes
        plan = self._get_plan(attributes)
        fields = _extract_fields(plan, attributes)
        for key, kinds_by_value in plan.kind_sources:
            value = attributes[key]
            if not isinstance(value, str):
                continue
            kind = kinds_by_value.get(value) or kinds_by_value.get(value.strip('"').lower()) or kinds_by_value.get("*")
            if kind:
                fields["kind"] = kind
                if kind != "step":  # `step` is generic, so another dialect may still supply a specific kind.
                    break
        for postprocess in plan.postprocessors:
            postprocess(span, fields)
        if fields.get("kind") == "step":  # An operation that the GenAI conventions do not define.
            operation = to_text(attributes.get("gen_ai.operation.name"))
            if postprocess_operation := self._postprocessors_by_operation.get(operation):
                postprocess_operation(span, fields)
        for rule in self._span_rules:
            if _matches_rule(span, rule):
                fields["kind"] = rule.kind
                break
        return fields

    def _get_plan(self, attributes: Attributes) -> _ReadPlan:
        keys = tuple(attributes)
        return self._get_cached_plan(keys) if len(keys) <= MAX_CACHED_KEY_COUNT else self._build_plan(keys)

    def _build_plan(self, keys: tuple[str, ...]) -> _ReadPlan:
        plan = _ReadPlan()
        key_set = set(keys)
        # Allows a prefix test over all keys with one substring search.
        joined_keys = "\n" + "\n".join(key for key in keys if not key.startswith(_PROMPT_TEMPLATE_KEYS))
        for dialect in self._dialects:
            plan.kind_sources += [(key, kinds) for key, kinds in dialect.kinds.items() if key in key_set]
            if dialect.postprocess and not key_set.isdisjoint(dialect.marker_attributes):
                plan.postprocessors.append(dialect.postprocess)
        for dialect in reversed(self._dialects):
            for field_name, selectors in dialect.fields.items():
                for selector in reversed(selectors):
                    key, _, path = selector.partition("#")
                    if selector in key_set:
                        plan.direct_sources.append((field_name, selector))
                        # Nested sources are read last, so those with lower precedence must be removed.
                        plan.nested_sources = [source for source in plan.nested_sources if source[0] != field_name]
                    elif selector.endswith(".*") and f"\n{selector[:-1]}" in joined_keys:
                        plan.nested_sources.append((field_name, selector[:-1], None))
                    elif path and key in key_set:
                        plan.nested_sources.append((field_name, key, path.split(".")))
        return plan


@lru_cache(maxsize=8)
def get_span_reader(config: AttributesConfig) -> SpanReader:
    """Return a shared reader for `config`, so that its cached plans are reused across traces."""
    return SpanReader(config)


def _matches_rule(span: Span, rule: SpanRule) -> bool:
    if not fnmatchcase(span.name, rule.name):
        return False
    if rule.attribute is None:
        return True
    return rule.attribute in span.attributes and fnmatchcase(to_text(span.attributes[rule.attribute]), rule.value)


def _extract_fields(plan: _ReadPlan, attributes: Attributes) -> SpanFields:
    fields: SpanFields = {}
    for field_name, key in plan.direct_sources:
        if (value := attributes[key]) is not None:
            fields[field_name] = value
    parsed_attributes: dict[str, Any] = {}
    for field_name, key, path in plan.nested_sources:
        if path is None:
            fields[field_name] = FlattenedAttributes(attributes, key)
            continue
        if key not in parsed_attributes:
            parsed_attributes[key] = parse_json(attributes[key])
        value = get_nested(parsed_attributes[key], *path)
        if value is not None and (not isinstance(value, str) or to_label(value)):
            fields[field_name] = value
    return fields
