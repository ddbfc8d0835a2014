import threading

import pytest

from tracesieve.common import jobs
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.services import job_coordinator
from tracesieve.services.process_role import STANDALONE_ROLE
from tracesieve.services.storage import open_store


class BlockedJob(jobs.Job):
    def __init__(self):
        self.started, self.released = threading.Event(), threading.Event()

    def run_iteration(self):
        self.started.set()
        self.released.wait()
        return 60


def test_pause_jobs_job_stuck_in_iteration_is_not_treated_as_paused(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "STOP_TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(job_coordinator, "PAUSE_TIMEOUT_SECONDS", 0.1)
    job = BlockedJob()
    with open_store(StorageConfig(), tmp_path) as store:
        coordinator = job_coordinator.JobCoordinator(store, STANDALONE_ROLE)
        with coordinator.run_jobs(lambda: [job]):
            job.started.wait()
            with pytest.raises(StoreUnavailableError, match="did not pause"), coordinator.pause_jobs():
                pytest.fail("the block ran while a job could still write")
            job.released.set()
