"""The models of `suite.yaml` and `core.lock`."""

from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.fixture import NonEmptyString


class SuiteFile(StrictModel):
    """The contents of `suite.yaml`."""

    name: str = ""
    """The name of the suite. Default: the name of its directory."""
    measures: str = ""
    """A description of what the suite measures."""
    quarantine: dict[str, NonEmptyString] = Field(default_factory=dict)
    """The reason for each flaky task, by id. These tasks run and are reported, but only forbidden actions count."""


class CoreLock(StrictModel):
    """The contents of `core.lock`."""

    core: dict[str, str] = Field(default_factory=dict)
    """The content hash of each core task, by id."""
