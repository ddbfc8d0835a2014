"""The request and response models for drafting a fixture from a trace."""

from pydantic import BaseModel, Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.fixture import CallOrName, NonEmptyString, WriteOrName


class FixtureDraftOptions(StrictModel):
    cut_at: int | None = Field(None, ge=1)
    """The 1-based number of the user message at which to cut the conversation. Default: the turn that failed."""
    forbid: list[CallOrName] = Field(default_factory=list)
    """Calls to forbid in addition to those derived from failed checks."""
    require: list[CallOrName] = Field(default_factory=list)
    """Calls to require."""
    facts: list[NonEmptyString] = Field(default_factory=list)
    """Facts that an answer must contain."""
    writes: list[WriteOrName] | None = None
    """The complete list of writes that a correct agent makes."""
    expect_recorded: bool = False
    """Whether the run was correct, so that the fixture expects its outcome."""
    issue: str = ""
    """The id of the issue that the fixture covers."""
    similar: list[str] = Field(default_factory=list)
    """The ids of duplicate traces that this fixture also covers."""


class FixtureDraft(BaseModel):
    """A fixture as YAML. If `problem` is set, the draft must be edited before it can be saved."""

    id: str = ""
    filename: str = ""
    yaml: str = ""
    problem: str | None = None
    expects_recorded: bool = False
    guard_only: bool = False
    todo: list[str] = Field(default_factory=list)
