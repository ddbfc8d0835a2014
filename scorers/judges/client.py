"""Runs judges with bounded concurrency and a reply cache. Every failure becomes an `error` score."""

import asyncio
import hashlib
import importlib.util
import logging
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace

from cachetools import LRUCache

from tracesieve.common.distribution import format_missing_extra
from tracesieve.common.errors import UserError
from tracesieve.common.secrets import read_secret_headers
from tracesieve.common.text import replace_lone_surrogates
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Criterion, Judgement, Score
from tracesieve.scorers.judges.endpoints import ModelEndpoint, ModelReply, read_api_key
from tracesieve.scorers.judges.prompt import JudgePrompt, build_prompt, format_example, parse_verdicts
from tracesieve.scorers.judges.rubric import Judge
from tracesieve.scorers.judges.transcript import TranscriptEntry, build_entries, render_transcript
from tracesieve.scorers.judges.usage import ASSUMED_PRICE, TokenUsage, compute_charge
from tracesieve.scorers.matching import RedactFunction, skip_redaction
from tracesieve.scorers.result import Result, build_error_result, failed, not_applicable, passed
from tracesieve.scorers.run_accessors import get_final_reply_span_ids

logger = logging.getLogger(__name__)

MAX_CACHED_REPLIES = 4096
MAX_TRANSCRIPT_HALVINGS = 4
MAX_REPLY_CHARACTERS = 100_000
MAX_CRITERION_REASON_CHARACTERS = 500


class JudgeClient:
    """Calls the judges' model on a dedicated event loop thread, so any thread or event loop can share the client.

    Args:
        config: The `judging` config section.
        redact: Applied to the transcript before it is sent, and to the reply before it is stored.
    """

    def __init__(self, config: JudgingConfig, redact: RedactFunction = skip_redaction) -> None:
        self._config = config
        self._redact = redact
        self._semaphore = asyncio.Semaphore(config.concurrency)
        self._reply_cache: LRUCache[bytes, asyncio.Task[ModelReply]] = LRUCache(MAX_CACHED_REPLIES)
        self._endpoint: ModelEndpoint | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._loop_lock = threading.Lock()

    def validate_judges(self, judges: Iterable[Judge]) -> None:
        """Fail early on a configuration that would fail every call or leave the budget unenforced.

        Raises:
            UserError: If the API key or a judge's model is missing, or `daily_budget` is set and a price is unknown.
        """
        config = self._config
        for judge in judges:
            if not importlib.util.find_spec(config.provider):
                raise UserError(format_missing_extra(f"the judge '{judge.name}'", "judges"))
            read_api_key(config)
            read_secret_headers(config.headers_env, "judging")
            model = self._get_model_name(judge)
            if compute_charge([TokenUsage(1, 1)], model, config).cost is not None:
                continue
            message = f"judging.daily_budget needs the price of '{model}', which is not listed. Set judging.price."
            if "daily_budget" in config.model_fields_set:
                raise UserError(message)
            logger.warning("%s Until then, the budget assumes %s dollars per million tokens.", message, ASSUMED_PRICE)

    def submit(self, judge: Judge, run: Run) -> Future[Score]:
        """Start scoring `run` with `judge`. A failure gives a score with the verdict `error`, not an exception."""
        with self._loop_lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._run_event_loop, args=(self._loop,), name="judges", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(self._score_run(judge, run), self._loop)

    def close(self) -> None:
        """Stop the event loop and cancel the calls in flight."""
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _run_event_loop(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop):  # On exit, it cancels the tasks and closes the loop.
            loop.run_forever()
            if self._endpoint:
                for task in asyncio.all_tasks(loop):
                    task.cancel()
                loop.run_until_complete(self._endpoint.close())

    async def _score_run(self, judge: Judge, run: Run) -> Score:
        judgement = Judgement()
        try:
            async with self._semaphore:
                result = await self._evaluate_run(judge, run, judgement)
        except UserError as error:
            result = Result("error", str(error))
        except Exception as error:
            result = Result("error", f"Judging raised {type(error).__name__}.")
        if result.verdict == "fail":
            result.span_ids = get_final_reply_span_ids(run)
        if run.trace_id in judge.example_ids:
            result.details["is_example"] = True  # The prompt gives its label away, so calibration omits it.
        return replace(judge.build_score(result, run), judgement=judgement)

    async def _evaluate_run(self, judge: Judge, run: Run, judgement: Judgement) -> Result:
        """Update `judgement` in place, so that an `error` score also records its prompt and cost."""
        judgement.model = self._get_model_name(judge)
        entries = self._redact_entries(build_entries(run, judge.evidence))
        max_characters = self._config.max_transcript_characters
        usages: list[TokenUsage] = []
        for _ in range(1 + MAX_TRANSCRIPT_HALVINGS):
            transcript, judgement.shortened = render_transcript(entries, max_characters)
            examples = self._format_examples(judge, max_characters)
            prompt = build_prompt(judge.statements, transcript, examples)
            # Another run's text must not be stored with this one, where its erasure would not reach it.
            placeholders = ["[A labelled example, which is not stored here.]"] * len(examples)
            judgement.prompt = str(build_prompt(judge.statements, transcript, placeholders) if examples else prompt)
            reply, judgement.cached = await self._get_or_request_reply(judgement.model, prompt)
            if not judgement.cached:
                usages += reply.usages
            if not reply.is_prompt_too_long:
                break
            max_characters = len(transcript) // 2
        judgement.cost, judgement.assumed_cost = compute_charge(usages, judgement.model, self._config)
        criteria = None if reply.error else parse_verdicts(reply.text, prompt.criterion_names)
        judgement.reply, *reasons = self._redact([reply.text, *(criterion.reason for criterion in criteria or [])])
        if criteria is None:
            reason = reply.error or "The reply holds no readable verdict."
            return build_error_result(reason, is_retryable=reply.is_retryable)
        judgement.criteria = [
            replace(criterion, reason=reason) for criterion, reason in zip(criteria, reasons, strict=True)
        ]
        return _aggregate_criteria(judgement.criteria, judgement.shortened)

    def _format_examples(self, judge: Judge, max_characters: int) -> list[str]:
        """Format the judge's examples, which together get as many characters as the run that is graded."""
        texts = []
        for example in judge.examples:
            entries = self._redact_entries(build_entries(example.run, judge.evidence))
            transcript, _ = render_transcript(entries, max_characters // len(judge.examples))
            texts.append(format_example(transcript, example.label, example.note))
        return texts

    def _redact_entries(self, entries: list[TranscriptEntry]) -> list[TranscriptEntry]:
        texts = self._redact([replace_lone_surrogates(entry.text) for entry in entries])
        return [TranscriptEntry(entry.label, text) for entry, text in zip(entries, texts, strict=True)]

    async def _get_or_request_reply(self, model: str, prompt: JudgePrompt) -> tuple[ModelReply, bool]:
        """Return the reply and whether it was a cache hit. Only replies with a verdict stay in the cache."""
        cache_key = hashlib.sha256(f"{model}\n{prompt}".encode(errors="replace")).digest()
        if task := self._reply_cache.get(cache_key):
            return await asyncio.shield(task), True
        self._endpoint = self._endpoint or ModelEndpoint(self._config)
        task = self._reply_cache[cache_key] = asyncio.create_task(self._request_reply(self._endpoint, model, prompt))
        has_verdict = False
        try:
            reply = await asyncio.shield(task)
            has_verdict = not reply.error and parse_verdicts(reply.text, prompt.criterion_names) is not None
        finally:
            if not has_verdict:
                self._reply_cache.pop(cache_key, None)
        return reply, False

    async def _request_reply(self, endpoint: ModelEndpoint, model: str, prompt: JudgePrompt) -> ModelReply:
        reply = await endpoint.request_reply(model, prompt)
        if len(reply.text) > MAX_REPLY_CHARACTERS:
            reply.error = f"The reply has {len(reply.text):,} characters, over the maximum of {MAX_REPLY_CHARACTERS:,}."
        reply.text = replace_lone_surrogates(reply.text[:MAX_REPLY_CHARACTERS])
        return reply

    def _get_model_name(self, judge: Judge) -> str:
        if model := judge.model or self._config.model:
            return model
        raise UserError(f"the judge '{judge.name}' needs a model. Set judging.model.")


def _aggregate_criteria(criteria: list[Criterion], is_shortened: bool) -> Result:
    """Fail if any criterion failed. The value is the fraction of applicable criteria that passed."""
    failed_criteria = [criterion for criterion in criteria if criterion.verdict == "fail"]
    passed_criteria = [criterion for criterion in criteria if criterion.verdict == "pass"]
    reason = " ".join(
        f"{criterion.name}: {criterion.reason[:MAX_CRITERION_REASON_CHARACTERS]}"
        for criterion in failed_criteria or passed_criteria or criteria
    )
    if is_shortened:
        reason += " (The transcript was shortened.)"
    if failed_criteria:
        return failed(reason, value=len(passed_criteria) / (len(passed_criteria) + len(failed_criteria)))
    return passed(reason, value=1.0) if passed_criteria else not_applicable(reason)
