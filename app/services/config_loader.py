"""Locates and parses the config file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tracesieve.common.errors import UserError
from tracesieve.common.yaml_loader import format_source_location, parse_yaml
from tracesieve.schemas.config import Config

if TYPE_CHECKING:
    from tracesieve.redaction import Redactor
    from tracesieve.scorers import ScorerSet

DEFAULT_CONFIG_FILE = Path("tracesieve.yaml")


@dataclass(frozen=True)
class ConfigSource:
    """A parsed config with its source text, so that errors detected after parsing can report a line number.

    `path` is the file that a server watches for edits. It is None if the config was built in code or read from a pipe.
    """

    config: Config = field(default_factory=Config)
    content: bytes = b""
    name: str = "the config"
    path: Path | None = None

    @property
    def custom_module_names(self) -> list[str]:
        """The modules that define the config's custom scorers."""
        return [spec.type.partition(":")[0] for spec in self.config.scorers if ":" in spec.type]

    def build_scorers(self, redactor: "Redactor | None" = None) -> "ScorerSet":
        """Build the configured scorers.

        Args:
            redactor: Redacts the scorers' options so that they match redacted runs. If None, they are used unchanged.

        Raises:
            UserError: A scorer's configuration is invalid. The message gives its location in the file.
        """
        from tracesieve.scorers import ScorerConfigError, build_scorers

        config = self.config
        try:
            return build_scorers(
                config.scorers,
                tools=config.tools,
                defaults=config.default_scorers,
                judging=config.judging,
                redact=redactor.redact_value if redactor else lambda value: value,
            )
        except ScorerConfigError as error:
            location = format_source_location(self.content, self.name, ("scorers", *error.location))
            raise UserError(f"{location}: {error}") from None


def load_config(path: Path | None) -> ConfigSource:
    """Read and validate a config file.

    Args:
        path: The file to read. If None, `tracesieve.yaml` in the working directory is read if it exists, and
            otherwise the defaults apply.
    """
    if path is None and not DEFAULT_CONFIG_FILE.exists():
        return ConfigSource(path=DEFAULT_CONFIG_FILE)
    path = path or DEFAULT_CONFIG_FILE
    return parse_config(read_config_file(path), path)


def read_config_file(path: Path) -> bytes:
    """Return the content of `path`, or raise `UserError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read the config file {path}: {error.strerror}") from None


def parse_config(content: bytes, path: Path) -> ConfigSource:
    """Validate `content`, which was read from `path`, or raise `UserError`."""
    return ConfigSource(parse_yaml(content, Config, str(path)), content, str(path), path if path.is_file() else None)
