"""The background jobs of a server process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tracesieve.collector.evaluation.judge_budget import BudgetPacer
from tracesieve.collector.evaluation.judge_worker import JudgeWorker
from tracesieve.collector.forwarding import Forwarder, build_sender
from tracesieve.common.job_group import ReloadingJobGroup
from tracesieve.common.jobs import Job, JobSupervisor
from tracesieve.learning.predictor.job import PredictorJob
from tracesieve.learning.topics.job import TopicJob
from tracesieve.monitor.alerts.webhooks import WebhookSender
from tracesieve.monitor.worker import MonitorWorker
from tracesieve.scorers import JudgeClient
from tracesieve.server.config_reloader import ConfigReloader, ConfigStatusSync
from tracesieve.server.config_watcher import ConfigWatcher
from tracesieve.services.alerts import explain_for_webhook
from tracesieve.services.container import Services
from tracesieve.services.live_config import ActiveConfig
from tracesieve.services.maintenance import MaintenanceJob
from tracesieve.services.redaction_counts import RedactionCountWriter
from tracesieve.services.retention import RetentionJob
from tracesieve.services.scrub_purge import ScrubPurgeJob
from tracesieve.services.session_scores import SessionScoreJob


@contextmanager
def run_background_jobs(services: Services, watcher: ConfigWatcher | None) -> Iterator[None]:
    """Run all of this process's jobs for the duration of the block. Without a `watcher`, the config never reloads."""
    with services.job_coordinator.run_jobs(lambda: build_jobs(services)):
        supervisor = JobSupervisor(_prepare_unpausable_jobs(services, watcher))
        supervisor.start()
        try:
            yield
        finally:
            supervisor.stop()


def build_jobs(services: Services) -> list[Job]:
    """Build the jobs that apply to this process's role and config. They are paused during an erasure or restore."""
    jobs: list[Job] = [RedactionCountWriter(services.store, services.redactor)]
    if services.role.is_worker:
        jobs += _build_worker_jobs(services)
        jobs.append(ReloadingJobGroup(lambda: services.live_config.active, partial(_build_reloadable_jobs, services)))
    if services.role.is_leader:
        jobs += _build_leader_jobs(services)
    return jobs


def _prepare_unpausable_jobs(services: Services, watcher: ConfigWatcher | None) -> list[Job]:
    jobs: list[Job] = [services.ingest.committer]
    if watcher:
        jobs.append(ConfigReloader(services, watcher))
    if services.store.database.is_shared:
        jobs += [services.job_coordinator, services.tokens, ConfigStatusSync(services)]
    if services.role.is_leader:
        maintenance = MaintenanceJob(services)
        maintenance.run_startup_checks()
        jobs.append(maintenance)
    return jobs


def _build_worker_jobs(services: Services) -> list[Job]:
    """Build the jobs that every scoring worker runs on its own partition of the traces."""
    store = services.store
    jobs: list[Job] = [services.completion_detector]
    for destination in services.config.forward.to:
        sender = build_sender(destination)
        jobs.append(Forwarder(store, destination, sender, services.partition, services.config.settling))
    return jobs


def _build_leader_jobs(services: Services) -> list[Job]:
    """Build the jobs that must run in exactly one process."""
    store, config = services.store, services.config
    jobs: list[Job] = [ScrubPurgeJob(store)]
    load_runs = services.run_loader.load_runs
    jobs += [PredictorJob(store, config.learning, load_runs), SessionScoreJob(store)]
    if config.learning.embedding_models:
        jobs.append(TopicJob(store, config.learning, load_runs))
    if config.retention.kept_days or config.retention.other_days:
        jobs.append(RetentionJob(store, config.retention))
    return jobs


def _build_reloadable_jobs(services: Services, active: ActiveConfig) -> list[Job]:
    """Build a worker's jobs that use a reloadable section. They resume from the store after each reload."""
    store, config = services.store, active.config
    client = JudgeClient(config.judging, services.redactor.redact_value)
    client.validate_judges(active.scorers.judges)
    jobs: list[Job] = [
        JudgeWorker(store, services.run_loader, active.scorers, client, config.judging, services.partition)
    ]
    if active.scorers.judges:
        jobs.append(BudgetPacer(store, active.sampler, config.judging.daily_budget))
    if services.role.is_leader:
        jobs.append(MonitorWorker(store, config, active.sampler))
        explain_alert = partial(explain_for_webhook, services)
        jobs += [WebhookSender(store, config.alerts, webhook, explain_alert) for webhook in config.alerts.webhooks]
    return jobs
