"""Constructs the components of a server process and wires them together."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tracesieve.collector.evaluation.completion_detector import CompletionDetector
from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.collector.ingest import IngestPipeline
from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor, load_key
from tracesieve.services.config_loader import ConfigSource
from tracesieve.services.container import Services
from tracesieve.services.job_coordinator import JobCoordinator
from tracesieve.services.live_config import LiveConfig, build_active_config
from tracesieve.services.process_role import STANDALONE_ROLE, ProcessRole
from tracesieve.services.storage import open_store, register_key_id
from tracesieve.services.tokens import TokenService
from tracesieve.services.worker_processes import start_workers
from tracesieve.store.change_feed import WorkerPartition


@contextmanager
def open_services(source: ConfigSource, data_dir: Path, role: ProcessRole = STANDALONE_ROLE) -> Iterator[Services]:
    """Open the store, load the redaction model, and yield the components. No job is started.

    Args:
        source: The config.
        data_dir: The directory of the embedded store and of the pseudonym key file.
        role: This process's role. Any role but the default requires `storage.url`.
    """
    config = source.config
    source.build_scorers()  # Report an invalid scorer before the slow model load.
    if role != STANDALONE_ROLE and not config.storage.url:
        raise UserError("--role and --workers need storage.url: only one process can open an embedded store")
    pseudonym_key = load_key(data_dir)
    redactor = Redactor(config.redaction, pseudonym_key)
    # The workers are forked before the store starts its threads and takes its lock.
    with start_workers(config, redactor, role) as workers, open_store(config.storage, data_dir) as store:
        register_key_id(store, config.storage, redactor.key_id)
        store.records.scrubber_factory = redactor.build_scrubber
        live_config = LiveConfig(build_active_config(source, store, redactor, workers.scoring), source.path, role)
        partition = WorkerPartition(role.worker_index, role.worker_count)
        with closing(IngestPipeline(store, redactor, pseudonym_key, config.limits, workers.ingest)) as ingest:
            completion_detector = CompletionDetector(store, live_config.active.trace_scorer, config.settling, partition)
            yield Services(
                live_config=live_config,
                role=role,
                partition=partition,
                store=store,
                redactor=redactor,
                workers=workers,
                ingest=ingest,
                run_loader=RunLoader(store, config.attributes),
                completion_detector=completion_detector,
                tokens=TokenService(store, pseudonym_key),
                job_coordinator=JobCoordinator(store, role),
            )
