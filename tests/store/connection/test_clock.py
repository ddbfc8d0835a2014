"""The store's clock under jumps of its reference, with a simulated elapsed time."""

import pytest

from tracesieve.common.time_units import NS_PER_DAY, NS_PER_HOUR, NS_PER_MINUTE, NS_PER_SECOND
from tracesieve.store.connection.clock import ClockStep, StoreClock, subtract_duration

START_NS = 20_000 * NS_PER_DAY
YEAR_NS = 365 * NS_PER_DAY


class Simulation:
    """A clock whose true time is `START_NS` at the start. `error_ns` is the error of the reference clock."""

    def __init__(self, last_write_ns=0, error_ns=0):
        self.elapsed_ns = 0
        self.clock = StoreClock(lambda: self.elapsed_ns)
        self.clock.start(last_write_ns, START_NS + error_ns)

    def run_for(self, duration_ns, error_ns=0):
        for _ in range(5):
            self.elapsed_ns += duration_ns // 5
            self.clock.follow_reference(START_NS + self.elapsed_ns + error_ns)

    def get_error_seconds(self):
        return round((self.clock.get_time_ns() - START_NS - self.elapsed_ns) / NS_PER_SECOND)

    def compute_cutoff_ns(self, age_ns):
        return subtract_duration(self.clock.get_time_ns(), age_ns, self.clock.list_steps(include_unconfirmed=True))


@pytest.mark.parametrize("error_ns", [YEAR_NS, NS_PER_HOUR, -YEAR_NS])
def test_clock_brief_jump_is_ignored(error_ns):
    simulation = Simulation()
    simulation.run_for(5 * NS_PER_SECOND, error_ns)
    assert simulation.get_error_seconds() == 0


def test_clock_repeated_brief_jumps_are_ignored():
    simulation = Simulation()
    for _ in range(3):
        simulation.run_for(10 * NS_PER_MINUTE, YEAR_NS)
        simulation.run_for(NS_PER_SECOND)
    assert simulation.get_error_seconds() == 0


def test_clock_small_correction_is_followed_immediately():
    simulation = Simulation()
    simulation.run_for(NS_PER_SECOND, 20 * NS_PER_SECOND)
    assert simulation.get_error_seconds() == 20


def test_clock_lasting_jump_is_followed_but_adds_no_age():
    simulation = Simulation()
    simulation.run_for(NS_PER_HOUR, YEAR_NS)
    assert simulation.get_error_seconds() == YEAR_NS // NS_PER_SECOND
    assert simulation.compute_cutoff_ns(NS_PER_DAY) == pytest.approx(START_NS - 23 * NS_PER_HOUR, abs=NS_PER_SECOND)


def test_clock_start_a_year_ahead_is_ignored():
    simulation = Simulation(last_write_ns=START_NS, error_ns=YEAR_NS)
    assert simulation.get_error_seconds() == 0


def test_clock_start_during_shorter_jump_adds_no_age():
    simulation = Simulation(last_write_ns=START_NS, error_ns=30 * NS_PER_DAY)
    assert simulation.compute_cutoff_ns(NS_PER_DAY) < START_NS
    simulation.run_for(NS_PER_HOUR)
    assert simulation.compute_cutoff_ns(NS_PER_DAY) < START_NS


def test_clock_confirmed_downtime_counts_as_age():
    simulation = Simulation(last_write_ns=START_NS - 30 * NS_PER_DAY)
    assert simulation.get_error_seconds() == 0
    simulation.run_for(NS_PER_HOUR)
    assert simulation.compute_cutoff_ns(NS_PER_DAY) > START_NS - NS_PER_DAY


@pytest.mark.parametrize(
    ("steps", "expected_ns"),
    [([], 70), ([(10, 20)], 70), ([(50, 90)], 30), ([(50, 90), (40, 80)], 20), ([(85, 95), (60, 70)], 50)],
)
def test_subtract_duration_skips_steps(steps, expected_ns):
    assert subtract_duration(100, 30, [ClockStep(*step) for step in steps]) == expected_ns
