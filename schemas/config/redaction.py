"""The `redaction` section."""

from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from tracesieve.schemas.base import StrictModel

PINNED_NER_MODEL = "dslim/distilbert-NER"

EntityTypeName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]{0,63}$")]
StrippedString = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class CustomPattern(StrictModel):
    type: EntityTypeName
    """The entity type in the pseudonyms, in upper case, such as EMPLOYEE_ID."""
    regex: str = Field(min_length=1)
    """An RE2 expression. If it has a group named `value`, only that group is replaced."""

    @field_validator("regex")
    @classmethod
    def _validate_regex(cls, regex: str) -> str:
        import re2

        options = re2.Options()
        options.log_errors = False
        try:
            re2.compile(regex, options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace")
            raise ValueError(f"not an RE2 expression ({reason}); RE2 has no lookaround or backreferences") from None
        return regex


class RedactionConfig(StrictModel):
    enabled: bool = True
    """False stores all data unredacted. Use it only for synthetic traffic and benchmarks."""
    types: dict[EntityTypeName, bool] = Field(default_factory=dict)
    """Disables built-in entity types, or enables additional Presidio types such as UK_NHS."""
    keep_values: list[StrippedString] = Field(default_factory=list)
    """Case-insensitive values that are never replaced, such as your support address."""
    drop_values: list[StrippedString] = Field(default_factory=list)
    """Case-insensitive values that are always replaced where they occur as whole words."""
    keep_keys: list[StrippedString] = Field(default_factory=list)
    """Glob patterns: attributes and JSON keys whose values are not inspected."""
    drop_keys: list[StrippedString] = Field(default_factory=list)
    """Glob patterns: attributes and JSON keys whose values are always replaced. They override `keep_keys`."""
    patterns: list[CustomPattern] = Field(default_factory=list)
    """Custom regular expressions."""
    recognizers: list[Annotated[str, StringConstraints(pattern=r"^[\w.]+:\w+$")]] = Field(default_factory=list)
    """Custom Presidio recognizers, each as the `module:name` of an instance, a class or a factory function."""
    model: StrippedString | None = None
    """A NER model that gives a second opinion on ambiguous English names: a Hugging Face hub name, or a directory."""
    model_revision: StrippedString | None = None
    """The hub revision of `model`. That of dslim/distilbert-NER is pinned, and any other defaults to `main`."""
