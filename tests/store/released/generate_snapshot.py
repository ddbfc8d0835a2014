"""Generates this release's sample store from the example agent's traffic.

Run `python -m tests.store.released.generate_snapshot` once for each release that changes the schema. Never regenerate
the archive of an earlier release.
"""

import gzip
import hashlib
import json
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.server import run_server, wait_until
from tracesieve.example import run_conversations

PSEUDONYM_KEY_ENV = {"TRACESIEVE_PSEUDONYM_KEY": "the sample store's public key"}
CONFIG = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]}
CONVERSATIONS_BY_VERSION = {1: 4, 2: 16}


def read_contents(server):
    """Return the data that every later release must read unchanged."""

    def describe_trace(trace):
        spans = sorted((span["span_id"], span["name"], span["attributes"]) for span in trace["spans"])
        return {
            "spans": hashlib.sha256(json.dumps(spans, sort_keys=True).encode()).hexdigest()[:16],
            "verdicts": {score["scorer"]: score["verdict"] for score in trace["scores"]},
            **{field: trace[field] for field in ("input", "output", "flagged")},
        }

    summaries = server.get("/api/v1/traces", limit=100)["traces"]
    return {
        "stats": server.get("/api/v1/stats"),
        "traces": {row["trace_id"]: describe_trace(server.wait_for_trace(row["trace_id"])) for row in summaries},
        "alerts": sorted(alert["id"] for alert in server.get("/api/v1/alerts")["alerts"]),
        "decided": [item["id"] for item in server.get("/api/v1/review", status="decided")["items"]],
    }


def _populate_store(server):
    for agent_version, count in CONVERSATIONS_BY_VERSION.items():
        resource = Resource({"service.name": "order-support", "service.version": str(agent_version)})
        provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces", timeout=120)))
        run_conversations(agent_version, count, provider)
        provider.shutdown()
    server.wait_until_scored()
    wait_until(lambda: server.get("/api/v1/alerts")["alerts"])
    trace_id = wait_until(lambda: server.get("/api/v1/review")["items"])[0]["trace_ids"][0]
    decision = {"reviewer": "sample", "fault": "agent"}
    server.http.post(f"/api/v1/traces/{trace_id}/decisions", json=decision).raise_for_status()


def main():
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        with run_server(directory, CONFIG, env=PSEUDONYM_KEY_ENV) as server:
            _populate_store(server)
            (directory / "contents.json").write_text(json.dumps(read_contents(server)))
            (directory / "backup.jsonl").write_bytes(gzip.decompress(server.http.get("/api/v1/admin/backup").content))
        with tarfile.open(Path(__file__).with_name(f"{version('tracesieve')}.tar.xz"), "w:xz") as archive:
            for member in ("contents.json", "backup.jsonl", "data/clickhouse"):
                archive.add(directory / member, member)


if __name__ == "__main__":
    main()
