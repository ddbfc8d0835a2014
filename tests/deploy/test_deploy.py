"""Validates each file in deploy/ with its own tool, and parses the commands that it would run with the real CLI."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tomllib
from functools import cache
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from tests.support.otlp import build_agent_spans, build_export_request
from tracesieve.cli.main import build_cli
from tracesieve.common.yaml_loader import parse_yaml
from tracesieve.schemas.config import Config
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.server.config_reloader import RELOADABLE_SECTIONS

DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"
CHART_DIRECTORY = DEPLOY_DIRECTORY / "helm"
COLLECTOR_CONFIG_PATH = DEPLOY_DIRECTORY / "otel-collector.yaml"
PYPROJECT = tomllib.loads((DEPLOY_DIRECTORY.parent / "pyproject.toml").read_text())
DOCKERFILE = (DEPLOY_DIRECTORY / "Dockerfile").read_text()
IMAGE_ENV = dict(re.findall(r"(TRACESIEVE_\w+)=(\S+)", DOCKERFILE))
SECRETS = dict.fromkeys(["TRACESIEVE_ADMIN_TOKEN", "TRACESIEVE_PSEUDONYM_KEY", "TRACESIEVE_STORAGE_PASSWORD"], "x")
REQUIRED_HELM_VALUES = ["--set", "image=tracesieve:test,config.storage.url=http://clickhouse:8123"]
WORKLOAD_KINDS = {"collector": "Deployment", "worker": "StatefulSet", "web": "Deployment"}

parametrize_tls = pytest.mark.parametrize("tls_secret", ["", "certificate"])
parametrize_roles = pytest.mark.parametrize("role", WORKLOAD_KINDS)


def run_tool(name, *arguments, env=None):
    """Run an external program without the inherited `SECRETS`. Skips the test if it is not installed."""
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    environment = {key: value for key, value in os.environ.items() if key not in SECRETS} | (env or {})
    return subprocess.run([name, *arguments], capture_output=True, text=True, env=environment, timeout=120)


def parse_command(command_line, env=None):
    """Return the parameters that `tracesieve` would run with. An unknown command or option raises an exception."""
    name, *arguments = command_line
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in (env or {}).items():
            patch.setenv(variable, value)
        return typer.main.get_command(build_cli()).commands[name].make_context(name, arguments).params


def render_compose_file(name, env=None):
    path = DEPLOY_DIRECTORY / "compose" / f"{name}.yaml"
    return run_tool("docker-compose", "-f", path, "config", "--format", "json", env=env)


@cache
def list_tracesieve_services(compose_name):
    process = render_compose_file(compose_name, SECRETS)
    assert (process.returncode, process.stderr) == (0, "")
    return [service for service in json.loads(process.stdout)["services"].values() if "build" in service]


@cache
def render_chart(tls_secret, *extra_values):
    """Return the chart's manifests by `(kind, name)`."""
    values = [
        "worker.replicas=3",
        "worker.nodeSelector.pool=scoring",
        f"tlsSecret={tls_secret}",
        "config.limits.spans_per_trace=2000000",
        *extra_values,
    ]
    process = run_tool("helm", "template", "test", CHART_DIRECTORY, *REQUIRED_HELM_VALUES, "--set", ",".join(values))
    assert process.returncode == 0, process.stderr
    manifests = filter(None, YAML(typ="safe").load_all(process.stdout))
    return {(manifest["kind"], manifest["metadata"]["name"]): manifest for manifest in manifests}


def get_pod_template(tls_secret, role):
    return render_chart(tls_secret)[WORKLOAD_KINDS[role], f"test-{role}"]["spec"]["template"]


def get_container(tls_secret, role):
    (container,) = get_pod_template(tls_secret, role)["spec"]["containers"]
    return container


def test_image_default_command_uses_container_settings():
    options = parse_command(json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1]), IMAGE_ENV)
    assert (options["host"], str(options["data_dir"]), options["log_format"]) == ("0.0.0.0", "/data", "json")


def test_image_includes_name_model():
    parse_command(re.search(r"^RUN \S+/tracesieve (.*)", DOCKERFILE, re.M)[1].split())
    copied_directory = re.search(r"^COPY --from=build (\S+)", DOCKERFILE, re.M)[1]
    assert IMAGE_ENV["TRACESIEVE_CACHE_DIR"].startswith(copied_directory)


def test_image_runs_as_non_root_user():
    assert int(re.findall(r"^USER (\d+)", DOCKERFILE, re.M)[-1]) > 0


def test_image_build_context_includes_every_package():
    included_paths = re.findall(r"^!(.*)", (DEPLOY_DIRECTORY / "Dockerfile.dockerignore").read_text(), re.M)
    assert set(PYPROJECT["tool"]["setuptools"]["package-dir"].values()) < set(included_paths)


@pytest.mark.parametrize("name", ["single", "clickhouse"])
def test_compose_without_secrets_fails(name):
    assert "is missing a value" in render_compose_file(name).stderr


@pytest.mark.parametrize(("name", "roles"), [("single", ["all"]), ("clickhouse", ["collector", "web", "worker"])])
def test_compose_starts_expected_roles(name, roles):
    commands = [service.get("command") or ["serve"] for service in list_tracesieve_services(name)]
    assert sorted(parse_command(command)["role"] for command in commands) == roles


@pytest.mark.parametrize("name", ["single", "clickhouse"])
def test_compose_references_valid_files(name):
    for service in list_tracesieve_services(name):
        assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
        for source in (volume["source"] for volume in service["volumes"] if volume["type"] == "bind"):
            assert parse_yaml(Path(source).read_bytes(), Config, source).storage.url == "http://clickhouse:8123"


def test_helm_chart_passes_strict_lint():
    process = run_tool("helm", "lint", "--strict", CHART_DIRECTORY, *REQUIRED_HELM_VALUES)
    assert process.returncode == 0, process.stdout


def test_helm_chart_without_storage_url_fails():
    assert "set config.storage.url" in run_tool("helm", "template", CHART_DIRECTORY, "--set", "image=a").stderr


def test_helm_pods_restart_only_for_sections_that_do_not_reload():
    def get_annotations(sections):
        manifests = render_chart("", *(f"config.{section}.changed=true" for section in sections))
        return manifests["Deployment", "test-web"]["spec"]["template"]["metadata"]["annotations"]

    assert get_annotations(RELOADABLE_SECTIONS) == get_annotations(())
    for section in Config.model_fields.keys() - RELOADABLE_SECTIONS:
        assert get_annotations([section]) != get_annotations(()), section


def test_helm_app_version_matches_project_version():
    assert YAML().load(CHART_DIRECTORY / "Chart.yaml")["appVersion"] == PYPROJECT["project"]["version"]


@parametrize_tls
def test_helm_config_map_holds_valid_config(tls_secret):
    content = render_chart(tls_secret)["ConfigMap", "test-config"]["data"]["tracesieve.yaml"]
    config = parse_yaml(content.encode(), Config, "the ConfigMap")
    assert (bool(config.access.tls), config.limits.spans_per_trace) == (bool(tls_secret), 2_000_000)


@parametrize_tls
@parametrize_roles
def test_helm_container_runs_its_role(tls_secret, role):
    container = get_container(tls_secret, role)
    # Kubernetes fills in the variables that have no literal value, such as the pod index.
    env = {variable["name"]: variable.get("value", "2") for variable in container["env"]}
    options = parse_command(container["args"], env)
    expected_partition = (2, 3) if role == "worker" else (0, 1)
    assert (options["role"], options["worker"], options["workers"]) == (role, *expected_partition)


@parametrize_tls
@parametrize_roles
def test_helm_service_selects_its_pods(tls_secret, role):
    selector = render_chart(tls_secret)["Service", f"test-{role}"]["spec"]["selector"]
    assert selector == get_pod_template(tls_secret, role)["metadata"]["labels"]


@parametrize_tls
@parametrize_roles
def test_helm_readiness_probe_scheme_matches_tls(tls_secret, role):
    scheme = get_container(tls_secret, role)["readinessProbe"]["httpGet"]["scheme"]
    assert scheme == ("HTTPS" if tls_secret else "HTTP")


@parametrize_tls
@parametrize_roles
def test_helm_container_mounts_every_volume(tls_secret, role):
    mounts = get_container(tls_secret, role)["volumeMounts"]
    volumes = get_pod_template(tls_secret, role)["spec"]["volumes"]
    assert [mount["name"] for mount in mounts] == [volume["name"] for volume in volumes]


@parametrize_tls
@parametrize_roles
def test_helm_node_selector_applies_only_to_its_role(tls_secret, role):
    assert ("nodeSelector" in get_pod_template(tls_secret, role)["spec"]) == (role == "worker")


def test_collector_config_passes_validation():
    env = {"TRACESIEVE_URL": "http://127.0.0.1:4318", "TRACESIEVE_INGEST_TOKEN": "x"}
    process = run_tool("otelcol", "validate", "--config", COLLECTOR_CONFIG_PATH, env=env)
    assert process.returncode == 0, process.stderr


def test_collector_pipelines_reference_defined_components():
    config = YAML(typ="safe").load(COLLECTOR_CONFIG_PATH)
    pipelines = config["service"]["pipelines"]
    assert list(pipelines) == ["traces", "logs"]
    for pipeline in pipelines.values():
        for component_kind, names in pipeline.items():
            assert set(names) <= set(config[component_kind])


def test_server_accepts_request_with_collector_exporter_settings(server, trace_id):
    (exporter,) = YAML(typ="safe").load(COLLECTOR_CONFIG_PATH)["exporters"].values()
    body = gzip.compress(build_export_request(build_agent_spans(trace_id)).SerializeToString())
    assert server.post(body, content_encoding=exporter["compression"], **exporter["headers"]).status_code == 200
    assert server.wait_for_trace(trace_id)["output"] == "It has shipped."


def test_collector_queue_blocks_instead_of_dropping():
    (exporter,) = YAML(typ="safe").load(COLLECTOR_CONFIG_PATH)["exporters"].values()
    assert exporter["sending_queue"]["block_on_overflow"]
    assert exporter["retry_on_failure"]["max_elapsed_time"] == "0s"


def test_collector_size_limits_equal_server_request_limit():
    config = YAML(typ="safe").load(COLLECTOR_CONFIG_PATH)
    protocols = config["receivers"]["otlp"]["protocols"]
    (exporter,) = config["exporters"].values()
    assert {
        protocols["http"]["max_request_body_size"],
        protocols["grpc"]["max_recv_msg_size_mib"] << 20,
        exporter["sending_queue"]["batch"]["max_size"],
    } == {LimitsConfig().request_mb << 20}
