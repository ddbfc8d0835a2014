from tests.support import redaction_leaks, workloads
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import decode_request
from tracesieve.schemas.config.ingest import LimitsConfig


def test_redact_customer_service_messages_individually_meets_targets(shared_data, redactor):
    runs = workloads.read_runs("customer_service")[::8]
    messages = [message["content"] for run in runs for message in run["messages"] if message.get("content")]
    removal_rate, id_preservation_rate = redaction_leaks.measure_redaction_rates(
        messages, [redactor.redact(text) for text in messages]
    )
    assert removal_rate >= 0.999
    assert id_preservation_rate >= 0.999


def test_redact_batches_on_captures_removes_planted_values(shared_data, redactor):
    raw_payloads, record_bodies = [], []
    for path in sorted((shared_data / "captures").glob("*/*.*.*")):
        encoding = "json" if path.suffix == ".json" else "protobuf"
        batch = decode_request(path.suffixes[-2][1:], path.read_bytes(), encoding, LimitsConfig())
        raw_payloads.append(path.read_bytes().decode(errors="replace"))
        record_bodies += [
            record.body for records in redact_batches([batch], redactor, b"key")[0].values() for record in records
        ]
    planted_values = redaction_leaks.read_planted_values()
    assert redaction_leaks.find_leaked_values(planted_values, "\n".join(raw_payloads)) == sorted(planted_values)
    assert redaction_leaks.find_leaked_values(planted_values, "\n".join(record_bodies)) == []
