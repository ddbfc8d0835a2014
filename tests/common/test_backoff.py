from tracesieve.common.backoff import ExponentialBackoff


def test_backoff_doubles_up_to_maximum():
    backoff = ExponentialBackoff(initial_seconds=1, max_seconds=5)
    assert [backoff.record_failure() for _ in range(5)] == [1, 2, 4, 5, 5]


def test_backoff_reset_restores_initial_delay():
    backoff = ExponentialBackoff(initial_seconds=1, max_seconds=5)
    backoff.record_failure()
    backoff.reset()
    assert backoff.record_failure() == 1
