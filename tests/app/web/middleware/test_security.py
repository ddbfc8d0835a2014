"""Security headers, host validation, cross-site requests and the body limit."""

import pytest

from tests.support.otlp import build_agent_spans, build_export_request
from tracesieve.web.middleware.body_limit import MAX_BODY_BYTES
from tracesieve.web.middleware.security import is_trusted_host

CROSS_SITE_HEADERS = [
    {"origin": "http://other.example"},
    {"origin": "null"},
    {"origin": "http://127.0.0.1:1", "sec-fetch-site": "same-site"},
]


@pytest.mark.parametrize("path", ["/traces", "/api/v1/stats", "/nowhere"])
def test_response_any_path_has_strict_security_headers(server, path):
    headers = server.http.get(path).headers
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert "*" not in policy
    assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("path", ["/", "/api/v1/traces", "/api/v1/traces.csv", "/metrics"])
def test_request_untrusted_host_is_rejected(server, path):
    response = server.http.get(path, headers={"host": "rebound.example:4318"})
    assert response.status_code == 403
    assert "allowed_hosts" in response.text
    assert server.http.get(path, headers={"host": "localhost:4318"}).status_code == 200


@pytest.mark.parametrize(
    ("host", "local_address", "expected"),
    [
        ("[::1]:4318", "::1", True),
        ("localhost.", "127.0.0.1", True),
        ("traces.corp.example", "127.0.0.1", True),
        ("localhost.rebound.example", "127.0.0.1", False),
        ("127.0.0.1.rebound.example", "127.0.0.1", False),
        ("rebound.example@localhost", "127.0.0.1", False),
        ("tracesieve", "127.0.0.1", False),
        ("tracesieve", "192.0.2.1", True),
    ],
)
def test_is_trusted_host_accepts_only_local_or_allowed_names(host, local_address, expected):
    assert is_trusted_host(host, local_address, ["*.corp.example"]) is expected


@pytest.mark.parametrize("headers", CROSS_SITE_HEADERS)
def test_otlp_cross_site_request_stores_nothing(server, trace_id, headers):
    assert server.post(build_export_request(build_agent_spans(trace_id)), **headers).status_code == 403
    assert server.http.get(f"/api/v1/traces/{trace_id}").status_code == 404


@pytest.mark.parametrize("headers", CROSS_SITE_HEADERS)
def test_api_cross_site_post_is_rejected(server, headers):
    assert server.http.post("/api/v1/search", json={"text": "a"}, headers=headers).status_code == 403


def test_api_same_origin_post_is_accepted(server):
    assert server.http.post("/api/v1/search", json={"text": "a"}, headers={"origin": server.url}).status_code == 200


@pytest.mark.parametrize("is_chunked", [False, True])
def test_request_body_over_limit_is_rejected(server, is_chunked):
    body = b'{"reason": "%b"}' % (b"a" * MAX_BODY_BYTES)
    headers = {"content-type": "application/json"}
    response = server.http.post("/api/v1/scores", content=iter([body]) if is_chunked else body, headers=headers)
    assert (response.status_code, response.json()) == (413, {"detail": "the request is over the limit of 16 MiB"})
