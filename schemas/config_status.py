"""Whether a server process runs with the current content of its config file."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ConfigStatus:
    """The result of a process's latest attempt to load its config file.

    Attributes:
        process: The process's role, id and host name.
        file: The watched file, or None if the config did not come from a regular file.
        loaded_ns: The time at which the running config was applied.
        error: Why the file's current content was rejected, or None if it was not.
        restart_required: The sections that differ from the running config and are read only at startup.
    """

    process: str
    file: str | None
    loaded_ns: int
    error: str | None = None
    restart_required: list[str] = field(default_factory=list)

    @property
    def error_message(self) -> str | None:
        return self.error and f"The config was not reloaded, and the previous one stays in force: {self.error}"

    @property
    def restart_message(self) -> str | None:
        sections = ", ".join(self.restart_required)
        return f"Restart the server to apply these sections of {self.file}: {sections}." if sections else None

    @property
    def has_problem(self) -> bool:
        return bool(self.error or self.restart_required)
