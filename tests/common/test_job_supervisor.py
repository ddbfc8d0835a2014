import threading

from tracesieve.common.jobs import Job, JobSupervisor


class FailOnceJob(Job):
    """Raises `SystemExit` with an e-mail address in its first iteration."""

    def __init__(self):
        self.iteration_count = 0
        self.recovered = threading.Event()

    def run_iteration(self):
        self.iteration_count += 1
        if self.iteration_count == 1:
            raise SystemExit("kim@example.org")
        self.recovered.set()
        return 60


def test_supervisor_job_raises_retries_without_logging_the_message(caplog):
    job = FailOnceJob()
    supervisor = JobSupervisor([job])
    supervisor.start()
    assert job.recovered.wait(60)
    supervisor.stop()
    assert "SystemExit" in caplog.text
    assert "kim@" not in caplog.text
