"""The checks of `tracesieve doctor`, which verify each component that a server would use with a given config."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tracesieve.cli.options import DEFAULT_URL
from tracesieve.client import Client
from tracesieve.collector.forwarding import build_sender
from tracesieve.collector.forwarding.senders import BackendUnavailableError, SendResult
from tracesieve.common.errors import StoreUnavailableError, UserError
from tracesieve.monitor.alerts.webhooks import load_url_and_secret
from tracesieve.redaction import RedactionError, Redactor, load_key
from tracesieve.redaction.key import KEY_FILE_NAME, read_environment_key
from tracesieve.schemas.config.forward import DestinationConfig
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.config_status import ConfigStatus
from tracesieve.schemas.run import Message, Run
from tracesieve.schemas.span import INVALID_TRACE_ID
from tracesieve.scorers import JudgeClient
from tracesieve.server.lifecycle import validate_tls_config
from tracesieve.services.config_loader import ConfigSource, load_config
from tracesieve.services.sender_problems import SenderProblem, find_sender_problems
from tracesieve.services.storage import DataDirectoryInUseError, describe_store, open_store, validate_key_id
from tracesieve.services.unknown_tools import UnknownTool, find_unknown_tools
from tracesieve.store import Store

ItemT = TypeVar("ItemT")

_SAMPLE_TEXT = "Please write to Margaret Okonkwo at margaret@okonkwo-farms.net."


@dataclass(frozen=True)
class DiagnosticResult:
    component: str
    is_healthy: bool
    message: str
    is_warning: bool = False


def run_diagnostics(config_file: Path | None, data_dir: Path, url: str) -> Iterator[DiagnosticResult]:
    """Yield the result for each component. If the config is invalid, the other components are not checked.

    Args:
        config_file: The config file, or None for the default location.
        data_dir: The server's data directory.
        url: The server to query about the embedded store, if a running server has locked `data_dir`.
    """
    config_result = _run_check("config", lambda: _check_config(load_config(config_file)))
    yield config_result
    if not config_result.is_healthy:
        return
    source = load_config(config_file)
    yield _run_check("store", lambda: _check_store(source, data_dir, url))
    yield from _check_reload(source, data_dir, url)
    yield from _check_senders(source, data_dir, url)
    yield from _check_tool_names(source, data_dir, url)
    yield _run_check("model", lambda: _check_name_model(source.config.redaction))
    yield _run_check("judge", lambda: _check_judges(source))
    if destinations := source.config.forward.to:
        yield _run_check("forward", lambda: "; ".join(map(_check_destination, destinations)))


def _run_check(component: str, check: Callable[[], str]) -> DiagnosticResult:
    """Call `check`, which returns a status message on success and raises on failure."""
    try:
        return DiagnosticResult(component, True, check())
    except (UserError, StoreUnavailableError, RedactionError) as error:
        return DiagnosticResult(component, False, str(error))


def _check_config(source: ConfigSource) -> str:
    scorers = source.build_scorers()
    validate_tls_config(source.config.access.tls)
    for webhook in source.config.alerts.webhooks:
        load_url_and_secret(webhook)
    name = source.name if source.content else "the defaults"
    return f"{name}: {len(scorers.checks)} checks, {len(scorers.judges)} judges"


def _check_store(source: ConfigSource, data_dir: Path, url: str) -> str:
    config = source.config.storage
    if not config.url and not data_dir.exists():
        return f"there is none yet; `tracesieve serve` creates one in {data_dir}"
    try:
        with open_store(config, data_dir) as store:
            # load_key would create a missing key file, which a diagnostic must not do.
            has_key = read_environment_key() or (data_dir / KEY_FILE_NAME).exists()
            key = load_key(data_dir) if has_key else None
            redactor = Redactor(RedactionConfig.model_validate({"enabled": False}), key)
            validate_key_id(store, config, redactor.key_id)
            return describe_store(store)
    except DataDirectoryInUseError:
        return str(Client(url).get("/api/v1/admin/store")["found"])


def _check_reload(source: ConfigSource, data_dir: Path, url: str) -> Iterator[DiagnosticResult]:
    """Report each running process that has rejected its config file, or needs a restart to apply it."""
    with suppress(UserError, StoreUnavailableError):  # The check of the store reports the cause.
        for status in _load_config_statuses(source, data_dir, url):
            if status.error_message:
                yield DiagnosticResult("reload", False, f"{status.process}: {status.error_message}")
            if status.restart_message:
                yield DiagnosticResult("reload", True, f"{status.process}: {status.restart_message}", is_warning=True)


def _load_config_statuses(source: ConfigSource, data_dir: Path, url: str) -> list[ConfigStatus]:
    if url == DEFAULT_URL:
        if not source.config.storage.url and not data_dir.exists():
            return []
        with suppress(DataDirectoryInUseError), open_store(source.config.storage, data_dir) as store:
            return store.config_statuses.list_statuses()
    report = Client(url).get("/api/v1/admin/config")
    other_statuses = report.pop("other_processes")
    return [ConfigStatus(**status) for status in [report, *other_statuses]]


def _check_senders(source: ConfigSource, data_dir: Path, url: str) -> Iterator[DiagnosticResult]:
    """Warn about each service whose records are not understood. Its content capture may be off on purpose."""

    def fetch_problems(client: Client) -> list[SenderProblem]:
        return [SenderProblem(**problem) for problem in client.get("/api/v1/senders")["problems"]]

    for problem in _query_store_or_server(source, data_dir, url, find_sender_problems, fetch_problems):
        yield DiagnosticResult("senders", True, f"{problem.service}: {problem.message}. {problem.fix}", is_warning=True)


def _check_tool_names(source: ConfigSource, data_dir: Path, url: str) -> Iterator[DiagnosticResult]:
    """Warn about each rule that names an unknown tool. The tool may also be one that the agent has yet to use."""

    def find_tools(store: Store) -> list[UnknownTool]:
        return find_unknown_tools(store, source.config, source.build_scorers())

    def fetch_tools(client: Client) -> list[UnknownTool]:
        return [UnknownTool(**tool) for tool in client.get("/api/v1/scorers")["unknown_tools"]]

    for tool in _query_store_or_server(source, data_dir, url, find_tools, fetch_tools):
        yield DiagnosticResult("tools", True, tool.message, is_warning=True)


def _query_store_or_server(
    source: ConfigSource,
    data_dir: Path,
    url: str,
    query_store: Callable[[Store], list[ItemT]],
    query_server: Callable[[Client], list[ItemT]],
) -> list[ItemT]:
    """Query the store if it can be opened, and otherwise the server. Return nothing if that fails."""
    with suppress(UserError, StoreUnavailableError):  # The check of the store reports the cause.
        if source.config.storage.url or data_dir.exists():
            with suppress(DataDirectoryInUseError), open_store(source.config.storage, data_dir) as store:
                return query_store(store)
        elif url == DEFAULT_URL:
            return []
        return query_server(Client(url))
    return []


def _check_name_model(config: RedactionConfig) -> str:
    if not config.enabled:
        raise UserError("redaction is off (redaction.enabled=false), so personal data is stored unchanged")
    detector_name = config.model or "the built-in name detector"
    detected_types = sorted({finding.type for finding in Redactor(config).find(_SAMPLE_TEXT)})
    if config.types.get("PERSON", True) and "PERSON" not in detected_types:
        raise UserError(f"{detector_name} did not detect the name in a sample sentence")
    return f"{detector_name} detected {' and '.join(detected_types) or 'nothing'} in a sample sentence"


def _check_judges(source: ConfigSource) -> str:
    """Make one real model call for each judge, on a synthetic run."""
    judges = source.build_scorers().judges
    if not judges:
        return "none is configured"
    question, answer = "When do you open?", "We open at nine."
    messages = [Message("user", question), Message("assistant", answer)]
    run = Run(INVALID_TRACE_ID, input=question, output=answer, messages=messages)
    with closing(JudgeClient(source.config.judging)) as client:
        client.validate_judges(judges)
        scores = [client.submit(judge, run).result() for judge in judges]
    for score in scores:
        if score.verdict == "error":
            raise UserError(f"{score.scorer}: {score.reason}")
    return f"{', '.join(judge.name for judge in judges)} gave a verdict on a sample run"


def _check_destination(destination: DestinationConfig) -> str:
    """Send an empty export request to a forwarding destination."""
    try:
        with closing(build_sender(destination)) as sender:
            if sender.send("traces", b"").result is not SendResult.ACCEPTED:
                raise BackendUnavailableError("no OTLP endpoint at this address")
    except BackendUnavailableError as error:
        raise UserError(f"cannot send to {destination.name}: {error}") from None
    return f"{destination.name} answers"
