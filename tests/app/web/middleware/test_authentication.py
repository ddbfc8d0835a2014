"""Tokens, sessions, proxy authentication and TLS, on a real server."""

import base64
import re
import shutil
import signal
import ssl
import subprocess
from types import SimpleNamespace

import grpc
import httpx
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.support.otlp import GRPC_EXPORT_METHOD, build_agent_spans, build_export_request, make_hex_id
from tests.support.server import Server, run_cli, run_server
from tracesieve.collector.receivers.http import build_routes
from tracesieve.web.api import API_ROUTERS
from tracesieve.web.pages import PAGE_ROUTERS

ADMIN_TOKEN = "an-admin-token-for-these-tests"
PROXY_ADDRESS = "127.0.0.2"
NO_REDACTION_CONFIG = {"redaction": {"enabled": False}}

PUBLIC_ROUTES = {
    "GET /healthz",
    "GET /readyz",
    "GET /sign-in",
    "POST /sign-in",
    "POST /sign-out",
    "GET /static/base.css",
}
REVIEWER_POST_PATHS = {
    "/api/v1/search",
    "/api/v1/fixtures/draft",
    "/api/v1/fixtures/check",
    "/api/v1/fixtures/fold",
    "/api/v1/traces/{trace_id}/decisions",
    "/api/v1/alerts/{alert_id}/resolve",
    "/traces/search",
    "/traces/{trace_id}/decision",
    "/traces/{trace_id}/fixture",
    "/alerts/{alert_id}/resolve",
    "/api/v1/decisions",
    "/api/v1/topics/match",
    "/api/v1/fixtures/drafts",
    "/api/v1/fixtures/coverage",
    "/api/v1/alerts/{alert_id}/reopen",
    "/api/v1/issues/{issue_id}/status",
    "/api/v1/issues/{issue_id}/fixtures",
    "/alerts/{alert_id}/reopen",
    "/issues/{issue_id}/status",
    "/issues/{issue_id}/fixtures",
}


def build_bearer_header(token):
    return {"authorization": f"Bearer {token}"}


def create_client(server, source_address="127.0.0.1", **options):
    """Return a client that trusts the server's certificate and has no credentials unless `options` adds them."""
    ssl_context = ssl.create_default_context(cafile=server.certificate_path)
    transport = httpx.HTTPTransport(verify=ssl_context, local_address=source_address)
    return httpx.Client(base_url=server.url, transport=transport, timeout=120, **options)


def create_token(server, name, role):
    return server.http.post("/api/v1/admin/tokens", json={"name": name, "role": role}).json()["token"]


@pytest.fixture(scope="module")
def tls_server(tmp_path_factory):
    """A server with TLS and a trusted proxy. `tokens` has one token per role, and `http` is an admin's client."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    directory = tmp_path_factory.mktemp("tls_server")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem"
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    (directory / "token").write_bytes(f"\ufeff{ADMIN_TOKEN}\r\n".encode())
    access_config = {
        "tls": {"certificate": str(directory / "cert.pem"), "key": str(directory / "key.pem")},
        "proxy": {"addresses": [PROXY_ADDRESS], "admins": ["Root@example.com"]},
    }
    env = {"TRACESIEVE_ADMIN_TOKEN_FILE": str(directory / "token")}
    with run_server(directory, NO_REDACTION_CONFIG | {"access": access_config}, env=env) as server:
        server.certificate_path = access_config["tls"]["certificate"]
        server.grpc_credentials = grpc.ssl_channel_credentials((directory / "cert.pem").read_bytes())
        server.http = create_client(server, headers=build_bearer_header(ADMIN_TOKEN))
        server.tokens = {role: create_token(server, role, role) for role in ("ingest", "review", "admin")}
        yield server


@pytest.fixture
def browser_client(tls_server):
    return create_client(tls_server, headers={"accept": "text/html"})


def list_all_routes(server):
    """Return the method and path template of every route."""
    routes = [route for router in (*API_ROUTERS, *PAGE_ROUTERS) for route in router.routes] + build_routes(None)
    registered_routes = {(method, route.path_format) for route in routes for method in route.methods}
    openapi_paths = server.get("/openapi.json")["paths"]
    documented_routes = {(method.upper(), path) for path, methods in openapi_paths.items() for method in methods}
    assert documented_routes <= registered_routes
    return sorted(registered_routes | {("GET", "/openapi.json"), ("GET", "/static/base.css")})


def get_permitted_callers(method, path):
    if f"{method} {path}" in PUBLIC_ROUTES:
        return {"anonymous", "unknown", "ingest", "review", "admin"}
    if path == "/api/v1/scores" or re.fullmatch("(/.*otel)?/v1/(traces|logs|metrics)", path):
        return {"ingest", "admin"}
    if (method == "GET" and "/admin/" not in path) or path in REVIEWER_POST_PATHS:
        return {"review", "admin"}
    return {"admin"}


def test_every_route_admits_only_permitted_roles(tls_server):
    headers_by_caller = {"anonymous": {}, "unknown": build_bearer_header("tsv_" + "x" * 43)}
    headers_by_caller |= {role: build_bearer_header(token) for role, token in tls_server.tokens.items()}
    client, routes, mismatches = create_client(tls_server), list_all_routes(tls_server), []
    for method, path in routes:
        for caller, headers in headers_by_caller.items():
            status = client.request(method, re.sub(r"\{\w+\}", make_hex_id("none"), path), headers=headers).status_code
            if caller in get_permitted_callers(method, path):
                is_expected = status not in (401, 403, 500) or (method, path) == ("POST", "/sign-in")
            else:
                is_expected = status == (403 if caller in tls_server.tokens else 401)
            if not is_expected:
                mismatches.append((method, path, caller, status))
    assert len(routes) > 60
    assert mismatches == []


@pytest.mark.parametrize(
    ("role", "expected_grpc_status", "expected_read_status"),
    [(None, "UNAUTHENTICATED", 404), ("review", "PERMISSION_DENIED", 404), ("ingest", "OK", 200), ("admin", "OK", 200)],
)
def test_grpc_export_requires_ingest_permission(tls_server, trace_id, role, expected_grpc_status, expected_read_status):
    metadata = list(build_bearer_header(tls_server.tokens[role]).items()) if role else []
    body = build_export_request(build_agent_spans(trace_id)).SerializeToString()
    with grpc.secure_channel(tls_server.grpc_address, tls_server.grpc_credentials) as channel:
        try:
            channel.unary_unary(GRPC_EXPORT_METHOD)(body, timeout=120, metadata=metadata)
            grpc_status = "OK"
        except grpc.RpcError as error:
            grpc_status = error.code().name
    assert grpc_status == expected_grpc_status
    assert tls_server.http.get(f"/api/v1/traces/{trace_id}").status_code == expected_read_status


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_sdk_export_over_tls_is_stored(tls_server, transport, monkeypatch):
    # If this variable is set, it takes precedence over the exporter's certificate option.
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls_server.certificate_path)
    options = {"headers": build_bearer_header(tls_server.tokens["ingest"]), "timeout": 60}
    if transport == "http":
        exporter = HttpExporter(f"{tls_server.url}/v1/traces", **options)
    else:
        exporter = GrpcExporter(
            f"https://{tls_server.grpc_address}", credentials=tls_server.grpc_credentials, **options
        )
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with provider.get_tracer("test").start_as_current_span(transport) as span:
        trace_id = f"{span.get_span_context().trace_id:032x}"
    provider.shutdown()
    assert [span["name"] for span in tls_server.get(f"/api/v1/traces/{trace_id}")["spans"]] == [transport]


def test_http_port_with_tls_rejects_plaintext(tls_server):
    with pytest.raises(httpx.TransportError):
        httpx.get(tls_server.url.replace("https:", "http:") + "/healthz", trust_env=False)


def test_grpc_port_with_tls_rejects_plaintext(tls_server):
    metadata = list(build_bearer_header(ADMIN_TOKEN).items())
    with grpc.insecure_channel(tls_server.grpc_address) as channel, pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
        channel.unary_unary(GRPC_EXPORT_METHOD)(b"", timeout=60, metadata=metadata)


def test_token_in_vendor_sdk_header_is_verified(tls_server):
    token = tls_server.tokens["ingest"]
    client = create_client(tls_server, headers={"content-type": "application/x-protobuf"})
    basic_credentials = base64.b64encode(f"public:{token}".encode()).decode()
    header_sets = [
        {"authorization": f"Basic {basic_credentials}"},
        {"x-api-key": token},
        {"authorization": "Basic ?"},
        {"x-api-key": b"\xff"},
    ]
    assert [client.post("/v1/traces", headers=headers).status_code for headers in header_sets] == [200, 200, 401, 401]


def test_page_without_session_redirects_to_sign_in(browser_client):
    assert browser_client.get("/traces?flagged=true").headers["location"] == "/sign-in?next=%2Ftraces%3Fflagged%3Dtrue"


def test_sign_in_unknown_or_ingest_token_is_rejected(tls_server, browser_client):
    assert browser_client.post("/sign-in", data={"token": "wrong"}).status_code == 401
    assert browser_client.post("/sign-in", data={"token": tls_server.tokens["ingest"]}).status_code == 403


def test_sign_in_external_next_url_redirects_to_home(tls_server, browser_client):
    form = {"token": tls_server.tokens["review"], "next": "//other.example"}
    assert browser_client.post("/sign-in", data=form).headers["location"] == "/"


def test_sign_in_valid_token_sets_secure_cookie(tls_server, browser_client):
    token = tls_server.tokens["review"]
    response = browser_client.post("/sign-in", data={"token": f" {token}\n", "next": "/traces"})
    cookie = response.headers["set-cookie"]
    assert response.headers["location"] == "/traces"
    assert "HttpOnly" in cookie
    assert "Secure" in cookie
    assert token not in cookie


def test_session_has_identity_of_its_token(tls_server, browser_client):
    browser_client.post("/sign-in", data={"token": create_token(tls_server, "session-owner", "review")})
    assert "session-owner" in browser_client.get("/traces").text
    assert browser_client.get("/api/v1/admin/tokens").status_code == 403


def test_session_modified_expiry_is_rejected(tls_server, browser_client):
    browser_client.post("/sign-in", data={"token": tls_server.tokens["review"]})
    digest, expiry_time, signature = browser_client.cookies["tracesieve_session"].split(".")
    headers = {"cookie": f"tracesieve_session={digest}.{int(expiry_time) + 1}.{signature}"}
    assert create_client(tls_server, headers=headers).get("/api/v1/stats").status_code == 401


def test_revoke_token_ends_all_access(tls_server, browser_client):
    token = create_token(tls_server, "short-lived", "review")
    browser_client.post("/sign-in", data={"token": token})
    assert browser_client.get("/traces").status_code == 200
    tls_server.http.post("/api/v1/admin/tokens/revoke", json={"name": "short-lived"})
    assert browser_client.get("/traces").status_code == 303
    assert create_client(tls_server, headers=build_bearer_header(token)).get("/api/v1/stats").status_code == 401


@pytest.mark.parametrize(
    ("source_address", "user_names", "expected_statuses"),
    [
        (PROXY_ADDRESS, ["first@example.com"], [200, 403]),
        (PROXY_ADDRESS, ["root@example.com"], [200, 200]),
        (PROXY_ADDRESS, [], [401, 401]),
        (PROXY_ADDRESS, ["root@example.com", "first@example.com"], [401, 401]),
        ("127.0.0.1", ["root@example.com"], [401, 401]),
    ],
)
def test_user_header_is_trusted_only_once_from_proxy(tls_server, source_address, user_names, expected_statuses):
    client = create_client(tls_server, source_address, headers=[("x-forwarded-user", name) for name in user_names])
    assert [client.get(path).status_code for path in ("/api/v1/stats", "/api/v1/admin/tokens")] == expected_statuses


def test_decision_by_proxy_user_is_recorded_under_that_name(tls_server, trace_id):
    tls_server.send(build_export_request(build_agent_spans(trace_id)))
    tls_server.wait_for_trace(trace_id)
    client = create_client(tls_server, PROXY_ADDRESS, headers={"x-forwarded-user": "first@example.com"})
    response = client.post(f"/api/v1/traces/{trace_id}/decisions", json={"reviewer": "someone else", "fault": "agent"})
    assert response.json()["reviewer"] == "first@example.com"


def test_command_private_certificate_requires_ssl_cert_file(tls_server):
    env = {"TRACESIEVE_URL": tls_server.url, "TRACESIEVE_TOKEN": ADMIN_TOKEN}
    assert "SSL_CERT_FILE" in run_cli("token", "list", env=env).stderr
    env["SSL_CERT_FILE"] = tls_server.certificate_path
    assert "admin (environment)" in run_cli("token", "list", env=env).stdout


@pytest.fixture(scope="module")
def token_lifecycle(tmp_path_factory):
    """Observations from creating a server's first token, killing the server, and then revoking the token."""
    with run_server(tmp_path_factory.mktemp("token_lifecycle"), NO_REDACTION_CONFIG) as server:

        def get_export_statuses(*header_sets):
            return [server.post(b"", **headers).status_code for headers in header_sets]

        ingest_token_error = server.run_cli("token", "create", "agents", "--role", "ingest").stderr
        token = server.run_cli("token", "create", "operations", "--role", "admin").stdout.strip()
        server.stop(signal.SIGKILL)
        server.start()
        statuses_after_restart = get_export_statuses({}, build_bearer_header(token + "x"), build_bearer_header(token))
        process = run_cli("token", "revoke", "operations", "--url", server.url, env={"TRACESIEVE_TOKEN": token})
        assert process.returncode == 0
        statuses_after_revocation = get_export_statuses({}, build_bearer_header(token))
    return SimpleNamespace(
        server=server,
        token=token,
        ingest_token_error=ingest_token_error,
        statuses_after_restart=statuses_after_restart,
        statuses_after_revocation=statuses_after_revocation,
    )


def test_first_token_without_admin_role_is_rejected(token_lifecycle):
    assert "must have the role admin" in token_lifecycle.ingest_token_error


def test_token_after_kill_is_still_required(token_lifecycle):
    assert token_lifecycle.statuses_after_restart == [401, 401, 200]


def test_revoke_last_token_keeps_authentication_enabled(token_lifecycle):
    assert token_lifecycle.statuses_after_revocation == [401, 401]


def test_token_secret_is_not_in_store_or_log(token_lifecycle):
    store_dump = token_lifecycle.server.dump_store()
    assert "operations" in store_dump
    assert token_lifecycle.token not in store_dump + token_lifecycle.server.log


@pytest.mark.parametrize(
    ("host", "config", "env", "expected_message"),
    [
        ("0.0.0.0", {}, {}, "would let anyone read every trace"),
        ("127.0.0.1", {}, {"TRACESIEVE_ADMIN_TOKEN": "hunter2"}, "needs 20 ASCII characters"),
        ("127.0.0.1", {"access": {"tls": {"certificate": "config.yaml", "key": "config.yaml"}}}, {}, "not a PEM"),
    ],
)
def test_serve_insecure_settings_fail_to_start(tmp_path, host, config, env, expected_message):
    server = Server(tmp_path, NO_REDACTION_CONFIG | config, arguments=["--host", host], env=env)
    try:
        with pytest.raises(AssertionError, match=expected_message):
            server.start()
    finally:
        server.stop()
    assert "Traceback" not in server.log
    assert "hunter2" not in server.log
