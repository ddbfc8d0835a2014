"""Measures redaction's recall, precision and CPU time, against its targets and against stock Presidio.

python -m benchmarks.redaction [--spacy-model NAME_OR_DIRECTORY]

Stock Presidio needs spaCy's en_core_web_lg. It is too slow for all of `customer_service`, so it runs on a sample, and
its time is extrapolated to all distinct messages. Results on the labelled sets are for their odd-numbered lines.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from benchmarks.redaction_sets import ADDRESS_TYPES, NAME_TYPES, STRUCTURED_TYPES, evaluate_detector, read_labelled_set
from tests.support import workloads
from tests.support.redaction_leaks import find_leaked_values, measure_redaction_rates, read_planted_values
from tests.support.server import run_server
from tracesieve.cli.output import format_table
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import decode_request
from tracesieve.common.memory import configure_gc
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig

PRESIDIO_SAMPLE_INTERVAL = 16
SENDER_COUNT = 8
# Row label: (data set, whether to lower-case it, target recall / precision for names, maximum over-redaction).
LABELLED_SETS = {
    "presidio_synth": ("presidio_synth", False, ".96 / .90", "3%"),
    "presidio_synth, lower-cased": ("presidio_synth", True, ".90 / .85", "5%"),
    "wnut17": ("wnut17", False, ".70 / .65", ""),
    "stockmark_ja": ("stockmark_ja", False, ".90 / .80", "5%"),
}


class TimedRedactor:
    """Wraps a `Redactor` and accumulates the CPU time spent in it."""

    def __init__(self, redactor):
        self._redactor = redactor
        self.cpu_seconds = 0.0

    def redact_groups(self, groups):
        return self._measure_call(self._redactor.redact_groups, groups)

    def may_have_streams(self, fields):
        return self._measure_call(self._redactor.may_have_streams, fields)

    def redact_streams(self, *arguments):
        return self._measure_call(self._redactor.redact_streams, *arguments)

    def _measure_call(self, method, *arguments):
        start_time = time.process_time()
        result = method(*arguments)
        self.cpu_seconds += time.process_time() - start_time
        return result


def build_presidio_detector(spacy_model):
    """Return a function from text to the `(start, end, type)` spans that stock Presidio finds in it."""
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NlpEngineProvider

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # Do not download the public suffix list.
    provider = NlpEngineProvider()
    provider.nlp_configuration["models"] = [{"lang_code": "en", "model_name": spacy_model}]
    analyzer = AnalyzerEngine(nlp_engine=provider.create_engine())

    @cache
    def detect_spans(text):
        # Ascending by score, so that the most confident result wins where results overlap.
        results = sorted(analyzer.analyze(text, "en"), key=lambda result: result.score)
        return [(result.start, result.end, result.entity_type) for result in results]

    return detect_spans


def mask_spans(text, detector):
    characters = list(text)
    for start, end, _ in detector(text):
        characters[start:end] = "*" * (end - start)
    return "".join(characters)


def extract_texts(runs):
    """Return the content of every message and the arguments of every tool call."""
    messages = [message for run in runs for message in run["messages"]]
    arguments = [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or ()]
    return [message["content"] for message in messages if message.get("content")] + arguments


def measure_cpu_seconds(workload):
    """Return the CPU time that a new redactor spends on `workload`, under the server's garbage collector settings."""
    redactor = TimedRedactor(Redactor())
    configure_gc()
    for request in workloads.build_requests(workloads.read_runs(workload)):
        redact_batches(
            [decode_request("traces", request.SerializeToString(), "protobuf", LimitsConfig())], redactor, b"key"
        )
    return redactor.cpu_seconds


def measure_presidio(presidio):
    """Return Presidio's redaction rates on a sample of `customer_service`, and its extrapolated CPU time."""
    runs = workloads.read_runs("customer_service")
    sample = extract_texts(runs[::PRESIDIO_SAMPLE_INTERVAL])
    start_time = time.process_time()
    masked_texts = [mask_spans(text, presidio) for text in sample]
    scale = sum(map(len, set(extract_texts(runs)))) / sum(map(len, set(sample)))
    cpu_seconds = (time.process_time() - start_time) * scale
    return measure_redaction_rates(sample, masked_texts), cpu_seconds


def split_messages(text):
    """Split an attribute value at message boundaries, so that a repeated message is searched only once."""
    return [sys.intern(message) for message in text.split('{"role": ')]


def ingest_customer_service(spans_per_request):
    """Send `customer_service` to a new server, and return its attribute texts as sent and as stored."""
    original_texts, stored_texts = [], []
    trace_ids = set()
    with tempfile.TemporaryDirectory() as directory, run_server(directory, {"settling": {}}) as server:

        def send_runs(runs):
            for request in workloads.build_requests(runs, spans_per_request):
                server.send(request)
                for span in workloads.list_spans(request):
                    trace_ids.add(span.trace_id.hex())
                    for attribute in span.attributes:
                        original_texts.extend(split_messages(attribute.value.string_value))

        runs = workloads.read_runs("customer_service")
        with ThreadPoolExecutor(SENDER_COUNT) as pool:  # One sender per trace, so its spans arrive in order.
            list(pool.map(send_runs, [runs[index::SENDER_COUNT] for index in range(SENDER_COUNT)]))
        for trace_id in trace_ids:
            for span in server.get(f"/api/v1/traces/{trace_id}")["spans"]:
                for value in span["attributes"].values():
                    stored_texts.extend(split_messages(str(value)))
    return original_texts, stored_texts


def ingest_captures():
    """Send every capture to a new server, and return the text of all its tables and its log."""
    with tempfile.TemporaryDirectory() as directory:
        with run_server(directory) as server:
            for capture_directory in sorted((workloads.get_data_directory() / "captures").iterdir()):
                server.send_directory(capture_directory)
            server.wait_until_scored()
        return server.dump_store() + server.log


def build_trace_rows(presidio, presidio_rates):
    """Yield the table rows for whole traces that are read back from a server."""
    presidio_removed, presidio_preserved = presidio_rates
    for suffix, spans_per_request in (("", workloads.SPANS_PER_REQUEST), (", one span per request", 1)):
        removed, preserved = measure_redaction_rates(*ingest_customer_service(spans_per_request))
        label = f"customer_service{suffix}"
        yield f"{label}: personal values removed", "99.9%", f"{removed:.3%}", f"{presidio_removed:.1%}"
        yield f"{label}: ids preserved", "99.9%", f"{preserved:.3%}", f"{presidio_preserved:.1%}"
    planted_values = read_planted_values()
    leaks = find_leaked_values(planted_values, ingest_captures())
    presidio_output = " ".join(mask_spans(value, presidio) for value in planted_values)
    presidio_leaks = find_leaked_values(planted_values, presidio_output)
    yield (
        f"captures: planted values leaked, of {len(planted_values)}",
        "0",
        len(leaks),
        f"{len(presidio_leaks)}, each without context",
    )


def build_labelled_set_rows(detectors):
    """Yield the table rows for the labelled sets, with one column for each of `detectors`."""
    for label, (name, lowercase, name_target, max_over_redaction) in LABELLED_SETS.items():
        records = read_labelled_set(workloads.get_data_directory(), name, lowercase=lowercase)
        matrices = [evaluate_detector(records, detector) for detector in detectors]
        cells = [format_recall_precision(matrix, NAME_TYPES, NAME_TYPES, NAME_TYPES) for matrix in matrices]
        yield f"{label}: names", name_target, *cells
        if label == "presidio_synth":
            accepted_labels = ADDRESS_TYPES | {"GPE"}  # The data set labels a town in an address as GPE.
            cells = [
                format_recall_precision(matrix, {"STREET_ADDRESS"}, accepted_labels, ADDRESS_TYPES)
                for matrix in matrices
            ]
            yield f"{label}: street addresses", ".75 / .90", *cells
            cells = [f"{matrix.compute_recall(STRUCTURED_TYPES, STRUCTURED_TYPES):.3f}" for matrix in matrices]
            yield f"{label}: structured types", ".99", *cells
        if max_over_redaction:
            cells = [f"{matrix.compute_over_redaction():.1%}" for matrix in matrices]
            yield f"{label}: unlabelled characters", max_over_redaction, *cells


def format_recall_precision(matrix, expected_labels, accepted_labels, detected_types):
    recall = matrix.compute_recall(expected_labels, detected_types)
    precision = matrix.compute_precision(accepted_labels, detected_types)
    return f"{recall:.3f} / {precision:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spacy-model", default="en_core_web_lg")
    arguments = parser.parse_args()
    # Measure CPU time first, while every cache is cold.
    cpu_seconds = {name: f"{measure_cpu_seconds(name):.1f}" for name in workloads.WORKLOAD_NAMES}
    presidio = build_presidio_detector(arguments.spacy_model)
    redactor = Redactor()
    presidio_rates, presidio_seconds = measure_presidio(presidio)

    def detect_spans(text):
        return [(finding.start, finding.end, finding.type) for finding in redactor.find(text)]

    rows = [
        *build_trace_rows(presidio, presidio_rates),
        *build_labelled_set_rows([detect_spans, presidio]),
        ("customer_service: CPU-seconds", "3", cpu_seconds["customer_service"], f"about {presidio_seconds:.0f}"),
        ("agentdojo: CPU-seconds", "", cpu_seconds["agentdojo"], ""),
    ]
    print("\n".join(format_table(["MEASURE (RECALL / PRECISION)", "TARGET", "TRACESIEVE", "STOCK PRESIDIO"], rows)))


if __name__ == "__main__":
    main()
