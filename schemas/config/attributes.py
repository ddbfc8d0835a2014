"""The `attributes` section, which maps custom attribute names."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from tracesieve.schemas.base import StrictModel

AttributeNames = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class SpanRule(StrictModel):
    """Classifies custom spans. A span matches if it meets all of the rule's conditions."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["agent", "model", "tool", "retrieval", "guardrail", "other"]
    """The kind of the matching spans. `other` excludes them from the run."""
    name: str = "*"
    """A glob pattern for the span's name."""
    attribute: str | None = None
    """An attribute that the span must have."""
    value: str = "*"
    """A glob pattern for that attribute's value."""

    @model_validator(mode="after")
    def _validate_has_condition(self) -> Self:
        if self.name == "*" and self.attribute is None:
            raise ValueError("this rule would match every span. Give it a name or an attribute.")
        return self


class AttributesConfig(StrictModel):
    """Each key takes one or more attribute names, tried before the built-in ones. `name#a.b` reads a JSON path."""

    model_config = ConfigDict(frozen=True)

    spans: tuple[SpanRule, ...] = ()
    """Rules for spans that no dialect recognizes. The first matching rule applies."""
    version: AttributeNames = ()
    """The version that alerts compare, instead of `service.version`."""
    family: AttributeNames = ()
    """The task family, instead of the agent's name."""
    agent: AttributeNames = ()
    """The agent's name."""
    session_id: AttributeNames = ()
    """The conversation that the run belongs to."""
    user_id: AttributeNames = ()
    """The user for whom the agent acts."""
    permissions: AttributeNames = ()
    """The user's permissions: a list, or names separated by commas or spaces."""
    initial_state: AttributeNames = ()
    """The state of the environment before the run, as JSON."""
    model_version: AttributeNames = ()
    """The version of the model, instead of the requested model name."""
    prompt_version: AttributeNames = ()
    """The version of the prompt."""
    tools_version: AttributeNames = ()
    """The version of the tools, instead of a hash of the available tools."""
    policy_version: AttributeNames = ()
    """The version of the application's guardrails or authorization rules."""
    input: AttributeNames = ()
    """The input of a span: the user's question, a model's prompt or a search query."""
    output: AttributeNames = ()
    """The output of a span: the final answer or a model's reply."""
    model: AttributeNames = ()
    """The model's name."""
    provider: AttributeNames = ()
    """The provider of the model."""
    input_tokens: AttributeNames = ()
    """The number of input tokens, including cached tokens."""
    output_tokens: AttributeNames = ()
    """The number of output tokens, including reasoning tokens."""
    cost: AttributeNames = ()
    """A model call's cost in US dollars, for a model with no public price."""
    tool_name: AttributeNames = ()
    """The tool's name, instead of the span's name."""
    tool_call_id: AttributeNames = ()
    """The id that the model assigned to the tool call."""
    arguments: AttributeNames = ()
    """A tool call's arguments."""
    result: AttributeNames = ()
    """A tool call's result."""
    documents: AttributeNames = ()
    """The documents that a retrieval returned."""
