"""The replacement of a group's jobs."""

import time

from tests.support.server import wait_until
from tracesieve.common import jobs
from tracesieve.common.job_group import ReloadingJobGroup


class SlowJob(jobs.Job):
    def __init__(self, name, events):
        self._name, self._events = name, events

    def run_iteration(self):
        self._events.append(f"start {self._name}")
        time.sleep(0.3)
        return 60

    def close(self):
        self._events.append(f"close {self._name}")


def test_job_group_job_slower_than_stop_timeout_never_overlaps_its_replacement(monkeypatch):
    monkeypatch.setattr(jobs, "STOP_TIMEOUT_SECONDS", 0.01)
    events, names = [], []
    group = ReloadingJobGroup(lambda: names[-1] if names else "old", lambda name: [SlowJob(name, events)])
    group.run_iteration()
    wait_until(lambda: events)
    names.append("new")
    group.run_iteration()
    wait_until(lambda: "start new" in events)
    group.close()
    assert events == ["start old", "close old", "start new", "close new"]
