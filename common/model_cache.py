"""Downloads and verifies model checkpoints from the Hugging Face hub, and caches their converted form."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from tracesieve.common.errors import UserError
from tracesieve.common.time_units import SECONDS_PER_DAY

CACHE_VARIABLE = "TRACESIEVE_CACHE_DIR"


@dataclass(frozen=True)
class PinnedModel:
    """The hub revision of a default model, and the checksum of each of its files."""

    revision: str
    sha256: Mapping[str, str]


@dataclass(frozen=True)
class ModelCache:
    """The cache of one kind of model.

    Attributes:
        prefix: The start of each converted model's directory name.
        description: What messages call the model, such as "name model".
        setting: The config key that names the model.
        pinned_models: The default models, by hub name.
        file_names: The files to download, if the checkpoint has them.
        convert_checkpoint: Takes the checkpoint's directory and an empty output directory.
    """

    prefix: str
    description: str
    setting: str
    pinned_models: Mapping[str, PinnedModel]
    file_names: Sequence[str]
    convert_checkpoint: Callable[[Path, Path], None]

    def get_directory(self, name: str, revision: str | None) -> Path:
        """Return the directory of the converted model, which exists only if the model is cached.

        Args:
            name: A model name on the Hugging Face hub, or a local directory.
            revision: The hub revision. None selects the pinned revision of a default model, or `main` of any other.

        Raises:
            UserError: `name` is a path, and the directory does not exist.
        """
        local_directory = Path(name).expanduser()
        if local_directory.is_dir():
            paths = sorted(local_directory.iterdir())
            file_stats = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
            cache_key = json.dumps([str(local_directory.resolve()), file_stats])
        elif name.startswith((".", "/", "~")):
            raise UserError(f"{self.setting}: there is no directory {name}")
        else:
            cache_key = f"{name}@{self._resolve_revision(name, revision)}"
        cache_directory = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("tracesieve"))
        return cache_directory / f"{self.prefix}-{hashlib.sha256(cache_key.encode()).hexdigest()[:16]}"

    def ensure_model(self, name: str, revision: str | None) -> Path:
        """Return the result of `get_directory`, after downloading and converting the model if it is not cached.

        Raises:
            UserError: The directory does not exist, a checksum differs, or the model's architecture is not supported.
        """
        model_directory = self.get_directory(name, revision)
        if model_directory.is_dir():
            return model_directory
        model_directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(model_directory.with_suffix(".lock")):
            if not model_directory.is_dir():
                source_directory = Path(name).expanduser()
                if not source_directory.is_dir():
                    source_directory = self._download_checkpoint(name, self._resolve_revision(name, revision))
                self._convert_atomically(source_directory, model_directory)
        return model_directory

    def _resolve_revision(self, name: str, revision: str | None) -> str:
        return revision or (self.pinned_models[name].revision if name in self.pinned_models else "main")

    def _download_checkpoint(self, name: str, revision: str) -> Path:
        from huggingface_hub import constants, snapshot_download

        # Users disable this timeout with a very large value, but the hub's HTTP client overflows above 24 days.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, SECONDS_PER_DAY)
        print(f"Fetching the {self.description} {name}, once for this machine...", file=sys.stderr)
        directory = Path(snapshot_download(name, revision=revision, allow_patterns=list(self.file_names)))
        if (pinned_model := self.pinned_models.get(name)) and pinned_model.revision == revision:
            for file_name, expected_sha256 in pinned_model.sha256.items():
                path = directory / file_name
                with path.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() != expected_sha256:
                        raise UserError(f"{path} does not have the pinned checksum; delete it and start again")
        return directory

    def _convert_atomically(self, source_directory: Path, output_directory: Path) -> None:
        print(f"Converting the {self.description} to int8, once for this machine...", file=sys.stderr)
        temporary_directory = output_directory.with_suffix(".partial")
        shutil.rmtree(temporary_directory, ignore_errors=True)  # A process that was killed leaves it behind.
        temporary_directory.mkdir()
        try:
            self.convert_checkpoint(source_directory, temporary_directory)
            temporary_directory.chmod(0o755)
            temporary_directory.rename(output_directory)
        finally:
            shutil.rmtree(temporary_directory, ignore_errors=True)
