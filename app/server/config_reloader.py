"""The background jobs that apply an edited config file, and share the result with the other processes."""

import logging
import time
from contextlib import closing, suppress
from dataclasses import replace

from tracesieve.common.errors import StoreUnavailableError, UserError
from tracesieve.common.imports import reimport_modules
from tracesieve.common.jobs import Job, describe_failure
from tracesieve.monitor.alerts.webhooks import load_url_and_secret
from tracesieve.schemas.config import Config
from tracesieve.scorers import JudgeClient
from tracesieve.server.config_watcher import ConfigWatcher
from tracesieve.services.config_loader import ConfigSource
from tracesieve.services.container import Services
from tracesieve.services.live_config import ActiveConfig, build_active_config

logger = logging.getLogger(__name__)

RELOADABLE_SECTIONS = ("tools", "scorers", "default_scorers", "judging", "sampling", "alerts", "review")
POLL_INTERVAL_SECONDS = 0.25
STATUS_SYNC_INTERVAL_SECONDS = 5.0


class ConfigReloader(Job):
    """Applies all reloadable sections of an edit, or none of them. Ingestion and checks are never interrupted."""

    def __init__(self, services: Services, watcher: ConfigWatcher) -> None:
        self._services = services
        self._live_config = services.live_config
        self._watcher = watcher

    def run_iteration(self) -> float:
        try:
            if edit := self._watcher.poll_file():
                self._apply_edit(*edit)
        except Exception as error:
            cause = str(error) if isinstance(error, UserError) else describe_failure(error)
            self._live_config.status = replace(self._live_config.status, error=cause)
            logger.error("%s", self._live_config.status.error_message)
        return POLL_INTERVAL_SECONDS

    def _apply_edit(self, source: ConfigSource, is_requested: bool) -> None:
        """`is_requested` rebuilds an unchanged config too, which reads custom scorers and secret files again."""
        running_config = self._services.config
        changed_sections = _list_changed_sections(running_config, source.config)
        reloaded_sections = [name for name in changed_sections if name in RELOADABLE_SECTIONS]
        restart_sections = [name for name in changed_sections if name not in RELOADABLE_SECTIONS]
        status = replace(self._live_config.status, error=None, restart_required=restart_sections)
        if reloaded_sections or is_requested:
            updates = {name: getattr(source.config, name) for name in RELOADABLE_SECTIONS}
            self._activate_config(self._build_config(replace(source, config=running_config.model_copy(update=updates))))
            status = replace(status, loaded_ns=time.time_ns())
        self._live_config.status = status
        logger.info("reloaded %s; sections applied: %s", source.name, ", ".join(reloaded_sections) or "none changed")
        if status.restart_message:
            logger.warning("%s", status.restart_message)

    def _build_config(self, source: ConfigSource) -> ActiveConfig:
        """Raise `UserError` for everything that this process would reject at startup."""
        services, config = self._services, source.config
        with reimport_modules(source.custom_module_names):
            active = build_active_config(source, services.store, services.redactor, services.workers.scoring)
            if services.role.is_worker:
                with closing(JudgeClient(config.judging)) as client:
                    client.validate_judges(active.scorers.judges)
            if services.role.is_leader:
                for webhook in config.alerts.webhooks:
                    load_url_and_secret(webhook)
        return active

    def _activate_config(self, active: ActiveConfig) -> None:
        if active.scorers.judges:  # Otherwise no `BudgetPacer` runs, and the factor would never return to 1.
            active.sampler.budget_factor = self._services.sampler.budget_factor
        # Scoring switches first, so that a trace sent after the API shows the new config is scored with it.
        self._services.completion_detector.trace_scorer = active.trace_scorer
        self._live_config.active = active


class ConfigStatusSync(Job):
    """On a shared store, publishes this process's config problems and reads those of the other processes."""

    def __init__(self, services: Services) -> None:
        self._live_config = services.live_config
        self._repository = services.store.config_statuses
        self._is_published = False

    def run_iteration(self) -> float:
        status = self._live_config.status
        if status.has_problem:
            self._is_published = True
            self._repository.save_status(status)
        else:
            self._delete_status()
        statuses = self._repository.list_statuses()
        self._live_config.other_statuses = [other for other in statuses if other.process != status.process]
        return STATUS_SYNC_INTERVAL_SECONDS

    def close(self) -> None:
        with suppress(StoreUnavailableError):  # The status then expires.
            self._delete_status()

    def _delete_status(self) -> None:
        if self._is_published:
            self._repository.delete_status(self._live_config.status.process)
            self._is_published = False


def _list_changed_sections(running: Config, edited: Config) -> list[str]:
    return [name for name in Config.model_fields if getattr(running, name) != getattr(edited, name)]
