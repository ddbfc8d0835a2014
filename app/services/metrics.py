"""Prometheus metrics."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from cachetools import TTLCache, cached
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tracesieve.collector.forwarding.outbound_queue import SKIPPED_RECORDS_COUNTER
from tracesieve.collector.otlp import Signal
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.time_units import NS_PER_HOUR, NS_PER_SECOND
from tracesieve.services.container import Services
from tracesieve.store.queries.verdicts import count_recent_verdicts

VERDICT_WINDOW_NS = NS_PER_HOUR
STORE_METRICS_CACHE_SECONDS = 5
SIGNALS: tuple[Signal, ...] = ("traces", "logs")
# The `reason` attributes of the `RequestRejectedError` subclasses. Each is exported even while its count is 0.
REJECTION_REASONS = (
    "malformed",
    "too_large",
    "unsupported",
    "try_later",
    "unauthenticated",
    "forbidden",
    "wrong_process",
)

SUMMED_PROCESS_METRICS = ("process_cpu_seconds", "process_resident_memory_bytes")

Samples = Mapping[tuple[str, ...], float]
"""A metric's values, keyed by the tuple of label values."""


def build_metrics_registry(services: Services) -> CollectorRegistry:
    """Return a registry with tracesieve's metrics and the standard process metrics."""
    registry = CollectorRegistry()
    registry.register(MetricsCollector(services))
    registry.register(SKIPPED_RECORDS_COUNTER)
    registry.register(ProcessTreeCollector(services))
    return registry


class ProcessTreeCollector(Collector):
    """The standard process metrics, in which CPU time and resident memory include the worker processes."""

    def __init__(self, services: Services) -> None:
        self._workers = [*services.workers.ingest, *services.workers.scoring]
        self._main_collector = ProcessCollector(registry=None)

    def collect(self) -> Iterable[Metric]:
        metrics = {metric.name: metric for metric in self._main_collector.collect()}
        for worker in self._workers:
            for metric in ProcessCollector(pid=partial(str, worker.pid), registry=None).collect():
                if metric.name in SUMMED_PROCESS_METRICS:
                    samples = metrics[metric.name].samples
                    samples[0] = samples[0]._replace(value=samples[0].value + metric.samples[0].value)
        return metrics.values()


class MetricsCollector(Collector):
    """Only the leader exports store-wide metrics, so that sums over all processes count them once."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._get_cached_store_metrics = cached(TTLCache(1, STORE_METRICS_CACHE_SECONDS))(self._query_store_metrics)

    def collect(self) -> Iterable[Metric]:
        role = self._services.role
        status = self._services.live_config.status
        yield _build_gauge("config_valid", "0 while the config file is rejected.", (), {(): not status.error})
        description = "The changed config sections that need a restart."
        yield _build_gauge("config_restart_required", description, (), {(): len(status.restart_required)})
        if role.is_collector:
            yield from self._collect_ingest_metrics()
        if role.is_worker:
            lag_seconds = self._services.completion_detector.get_lag_seconds()
            description = "The age of the oldest trace that is waiting to be scored."
            yield _build_gauge("scoring_lag_seconds", description, (), {(): lag_seconds})
        if role.is_leader:
            with suppress(StoreUnavailableError):  # The other metrics matter most while the store is down.
                yield from self._get_cached_store_metrics()

    def _collect_ingest_metrics(self) -> Iterator[Metric]:
        ingest = self._services.ingest
        counts = dict(ingest.outcome_counts)
        for outcome, description in (
            ("accepted", "Spans and log records that were redacted and stored."),
            ("rejected", "Spans and log records that were rejected from an otherwise accepted request."),
        ):
            record_counts: Samples = {(signal,): counts.get((signal, outcome), 0) for signal in SIGNALS}
            yield _build_counter(f"{outcome}_records", description, ("signal",), record_counts)
        request_counts: Samples = {
            (signal, reason): counts.get((signal, reason), 0) for signal in SIGNALS for reason in REJECTION_REASONS
        }
        yield _build_counter("refused_requests", "Requests rejected entirely.", ("signal", "reason"), request_counts)
        is_writable = not ingest.committer.write_error
        yield _build_gauge("store_writable", "0 while writes to the store fail.", (), {(): is_writable})

    def _query_store_metrics(self) -> list[Metric]:
        return [
            self._query_redaction_counts(),
            *self._query_judge_spend(),
            *self._query_recent_verdicts(),
            self._query_forwarding_lag(),
            self._query_store_problems(),
        ]

    def _query_store_problems(self) -> Metric:
        problem_count = len(self._services.store.integrity.list_problems())
        return _build_gauge("store_problems", "Above 0 while the store is incomplete.", (), {(): problem_count})

    def _query_redaction_counts(self) -> Metric:
        totals = self._services.store.redaction_counts.get_totals()
        samples: Samples = {(entity_type,): count for entity_type, count in totals.items()}
        return _build_counter("redactions", "Values replaced by pseudonyms.", ("type",), samples)

    def _query_judge_spend(self) -> Iterator[Metric]:
        daily_spends = self._services.store.judge_spend.get_spend_by_day().values()
        total_cost = sum(spend.cost for spend in daily_spends)
        call_count = sum(spend.calls for spend in daily_spends)
        yield _build_counter("judge_spend_dollars", "The total cost of judge calls.", (), {(): total_cost})
        yield _build_counter("judge_calls", "Paid calls to judges.", (), {(): call_count})

    def _query_recent_verdicts(self) -> Iterator[Metric]:
        database = self._services.store.database
        rows = count_recent_verdicts(database, self._services.judge_names, database.get_time_ns() - VERDICT_WINDOW_NS)
        counts: Samples = {
            (row.service, row.scorer, verdict): count
            for row in rows
            for verdict, count in (("pass", row.passes), ("fail", row.failures), ("error", row.errors))
        }
        labels = ("service", "scorer")
        yield _build_gauge("recent_verdicts", "Verdicts on the last hour's runs.", (*labels, "verdict"), counts)
        pass_rates: Samples = {(row.service, row.scorer): row.pass_rate for row in rows if row.pass_rate is not None}
        yield _build_gauge("pass_rate", "The last hour's pass rate, weighted for sampling.", labels, pass_rates)

    def _query_forwarding_lag(self) -> Metric:
        store = self._services.store
        lag_seconds: dict[tuple[str, ...], float] = {}
        for destination in self._services.config.forward.to:
            checkpoint = store.checkpoints.open_forwarding_checkpoint(destination.name, "records")
            if position_ns := checkpoint.read_global_position_ns():
                lag_seconds[destination.name,] = (store.database.get_time_ns() - position_ns) / NS_PER_SECOND
        description = "The forwarding lag, accurate to one minute."
        return _build_gauge("forward_lag_seconds", description, ("destination",), lag_seconds)


def _build_counter(name: str, description: str, labels: tuple[str, ...], samples: Samples) -> Metric:
    return _add_samples(CounterMetricFamily(f"tracesieve_{name}", description, labels=labels), samples)


def _build_gauge(name: str, description: str, labels: tuple[str, ...], samples: Samples) -> Metric:
    return _add_samples(GaugeMetricFamily(f"tracesieve_{name}", description, labels=labels), samples)


def _add_samples(metric: CounterMetricFamily | GaugeMetricFamily, samples: Samples) -> Metric:
    for label_values, value in samples.items():
        metric.add_metric(label_values, float(value))
    return metric
